package lua

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
)

// The host does the work of a call, so the worker's own limits would not end a loop of them soon enough.
const (
	maxCalls   = 10_000
	maxPrinted = 1 << 20
)

// Run runs the skill as a command, and returns the prompt that it made, if any.
// If ctx ends, the skill is killed and the error is ctx's.
func (s *Skill) Run(ctx context.Context, h Host, args string) (prompt string, err error) {
	if s.broken == nil && s.IsMarkdown() {
		return s.expand(args)
	}
	argument, _ := json.Marshal(args) // A string always can be.
	c := &call{skill: s, host: h, entry: wire.Run}
	return c.alone(ctx, argument)
}

// A call is one call of one of a skill's functions.
type call struct {
	skill *Skill
	host  Host
	// entry and member are as in a [wire.Invocation].
	entry, member string
	findings      []string
}

// alone makes the call in a worker of its own.
func (c *call) alone(ctx context.Context, arguments ...json.RawMessage) (string, error) {
	if c.skill.broken != nil {
		return "", c.skill.broken
	}
	invocation := c.invocation()
	invocation.Script = c.skill.script()
	return c.conclude(doInNewWorker(ctx, c.skill, invocation, c.serve, arguments...))
}

func doInNewWorker(ctx context.Context, s *Skill, invocation wire.Invocation, serve server, arguments ...json.RawMessage) (wire.Report, error) {
	p, err := start(ctx)
	if err != nil {
		return wire.Report{}, cmp.Or(ctx.Err(), err)
	}
	defer p.stop()
	p.send(wire.Order{Invocations: []wire.Invocation{invocation}, Arguments: arguments})
	return attend(ctx, p, s, serve)
}

func (c *call) invocation() wire.Invocation {
	invocation := wire.Invocation{Path: c.skill.Path, Entry: c.entry, Member: c.member}
	if session, ok := c.host.(SessionHost); ok {
		invocation.State = session.State()
	}
	return invocation
}

// conclude takes the call's last report, stores what it changed in ctx.state, and returns its text.
func (c *call) conclude(r wire.Report, err error) (string, error) {
	if session, ok := c.host.(SessionHost); ok && len(r.State) > 0 {
		err = cmp.Or(err, session.Store(r.State))
	}
	if err != nil {
		return "", err
	}
	return r.Text, nil
}

// A server carries out one request of a script. check asks the worker whether a model's reply fits the request's schema.
type server func(ctx context.Context, r wire.Report, check func(text string) error) (any, error)

// attend serves an invocation's requests until it ends, and returns its last report.
// If it gives up on the invocation it stops p, so a worker that is still alive afterwards is ready for more.
func attend(ctx context.Context, p *process, s *Skill, serve server) (wire.Report, error) {
	giveUp := func(err error) (wire.Report, error) {
		p.stop()
		return wire.Report{}, err
	}
	for calls, printed := 1, 0; ; calls++ {
		r, err := p.receive()
		if r.Call == "print" {
			printed += len(r.Text)
		}
		switch {
		case ctx.Err() != nil:
			return giveUp(ctx.Err())
		case err != nil:
			return giveUp(fmt.Errorf("%s: %w", s.Path, err))
		case r.Fault != nil:
			return r, s.explain(r.Fault)
		case r.Call == "":
			return r, nil
		case calls > maxCalls:
			return giveUp(s.blame(r.Place, "the skill went past its limit of 10,000 ctx calls"))
		case printed > maxPrinted:
			return giveUp(s.blame(r.Place, "the skill went past its limit of 1 MiB of printed text"))
		}

		// died is the worker's last word, if it came while a reply was being checked.
		var died error
		value, err := serve(ctx, r, func(text string) error {
			if died != nil {
				return died
			}
			verdict, err := p.exchange(wire.Order{Check: &text})
			switch {
			case err != nil:
				died = s.blame(r.Place, err.Error())
			case verdict.Fault != nil:
				died = s.blame(r.Place, verdict.Fault.Reason)
			case verdict.Text != "":
				return errors.New(verdict.Text)
			}
			return died
		})
		if err := cmp.Or(ctx.Err(), died); err != nil {
			return giveUp(err)
		}
		p.send(answer(value, err))
	}
}

func answer(value any, err error) (order wire.Order) {
	if err == nil {
		order.Value, err = json.Marshal(value)
	}
	if err != nil {
		order.Error, order.Misuse = new(err.Error()), errors.Is(err, ErrMisuse)
	}
	return order
}

// explain turns a fault into an error. One that is no mistake in the script names the skill, and no line of it.
func (s *Skill) explain(fault *wire.Fault) error {
	if fault.Expected {
		return fmt.Errorf("%s: %s", s.Name, strings.TrimSpace(fault.Reason))
	}
	return s.blame(fault.Place, fault.Reason)
}

func (s *Skill) blame(place wire.Place, reason string) error {
	file := cmp.Or(place.File, s.Path)
	// An error begins with the skill's path even when a module raised it, since that path is how a skill is known.
	if file != s.Path {
		file = s.Path + ": in " + file
	}
	if place.Line > 0 {
		return fmt.Errorf("%s:%d: %s", file, place.Line, reason)
	}
	return fmt.Errorf("%s: %s", file, reason)
}

// fail is an error of the skill as a whole.
func (s *Skill) fail(reason string) error { return s.blame(wire.Place{}, reason) }
