package lua

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
)

// A Host carries out a skill's ctx calls, one at a time. The script gets an error as `nil, message`,
// unless it wraps ErrMisuse.
type Host interface {
	// Tool is called only with one of the skill's Tools, and a JSON object.
	Tool(ctx context.Context, name string, args json.RawMessage) (ToolResult, error)
	// Model continues the run's one side conversation. check is nil unless the skill gave a schema;
	// it says what is wrong with a reply, and may be called only until Model returns.
	// tools, unless nil, narrows the skill's for the conversation that this call begins.
	Model(ctx context.Context, prompt string, tools []string, check func(text string) error) (string, error)
	// Ask returns an answer for each question, or ErrNobody.
	Ask(ctx context.Context, questions json.RawMessage) ([]string, error)
	// Goal returns the Goal, or null.
	Goal() json.RawMessage
	// Propose returns "approved", "declined" or "printed".
	Propose(ctx context.Context, p Proposal) (string, error)
	Print(text string)
}

// A ToolResult is what ctx.tool returns.
type ToolResult struct {
	Output   string `json:"output"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Truncated means that Output is not all that there was.
	Truncated bool `json:"truncated"`
}

// A Proposal is a Goal that a skill puts to the user.
type Proposal struct {
	Objective string   `json:"-"`
	Checks    []string `json:"checks"`
	Protect   []string `json:"protect"`
	// Op is "set" or "edit".
	Op string `json:"op"`
}

var (
	// ErrMisuse marks a mistake in the script, which is raised at its line.
	ErrMisuse = errors.New("bad call")
	// ErrNobody is Ask's error where no person is present.
	ErrNobody = errors.New("nobody can answer")
)

// The host does the work of a call, so the worker's own limits would not end a loop of them soon enough.
const (
	maxCalls   = 10_000
	maxPrinted = 1 << 20
)

// Run runs the skill as a command, and returns the prompt that it made, if any.
// If ctx ends, the skill is killed and the error is ctx's.
func (s *Skill) Run(ctx context.Context, h Host, args string) (prompt string, err error) {
	if s.broken == nil && s.markdown() {
		return s.expand(args)
	}
	argument, _ := json.Marshal(args) // A string always can be.
	return s.call(ctx, h, wire.Run, argument)
}

// OnComplete shows the skill a proposal to complete the Goal, and returns its reason to refuse, if any.
func (s *Skill) OnComplete(ctx context.Context, h Host, proposal json.RawMessage) (refusal string, err error) {
	return s.call(ctx, h, wire.OnComplete, proposal)
}

func (s *Skill) call(ctx context.Context, h Host, entry string, argument json.RawMessage) (string, error) {
	if s.broken != nil {
		return "", s.broken
	}
	p, err := start(ctx)
	if err != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	defer p.stop()
	order := wire.Order{Job: &wire.Job{Path: s.Path, Source: s.Source(), Entry: entry, Argument: argument}}
	for calls, printed := 1, 0; ; calls++ {
		r, err := p.exchange(order)
		if r.Call == "print" {
			printed += len(r.Text)
		}
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil:
			return "", fmt.Errorf("%s: %w", s.Path, err)
		case r.Fault != nil:
			return "", s.blame(r.Fault.Line, r.Fault.Reason)
		case r.Call == "":
			return r.Text, nil
		case calls > maxCalls:
			return "", s.blame(r.Line, "the skill went past its limit of 10,000 ctx calls")
		case printed > maxPrinted:
			return "", s.blame(r.Line, "the skill went past its limit of 1 MiB of printed text")
		}
		// ended is the worker's last word, if it came while a reply was being checked.
		var ended error
		value, err := s.serve(ctx, h, r, func(text string) error {
			if ended != nil {
				return ended
			}
			verdict, err := p.exchange(wire.Order{Check: &text})
			switch {
			case err != nil:
				ended = s.blame(r.Line, err.Error())
			case verdict.Fault != nil:
				ended = s.blame(r.Line, verdict.Fault.Reason)
			case verdict.Text != "":
				return errors.New(verdict.Text)
			}
			return ended
		})
		if err := cmp.Or(ctx.Err(), ended); err != nil {
			return "", err
		}
		order = wire.Order{}
		if err == nil {
			order.Value, err = json.Marshal(value)
		}
		if err != nil {
			order.Error, order.Misuse = new(err.Error()), errors.Is(err, ErrMisuse)
		}
	}
}

// serve carries out one call of ctx.
func (s *Skill) serve(ctx context.Context, h Host, r wire.Report, check func(string) error) (any, error) {
	switch r.Call {
	case "tool":
		if !slices.Contains(s.Tools, r.Text) {
			return nil, fmt.Errorf("%w: %.80q is not among this skill's tools {%s}", ErrMisuse, r.Text, strings.Join(s.Tools, ", "))
		}
		if !bytes.HasPrefix(r.Value, []byte("{")) {
			return nil, fmt.Errorf("%w: a tool's arguments are a table of named fields", ErrMisuse)
		}
		return h.Tool(ctx, r.Text, r.Value)
	case "model":
		if r.Value == nil {
			check = nil
		}
		return h.Model(ctx, r.Text, r.Tools, check)
	case "ask":
		if !bytes.HasPrefix(r.Value, []byte("[{")) {
			return nil, fmt.Errorf("%w: ctx.ask takes a list of questions, each a table", ErrMisuse)
		}
		return h.Ask(ctx, r.Value)
	case "goal":
		return h.Goal(), nil
	case "propose":
		p := Proposal{Objective: r.Text, Op: "set"}
		opts := json.NewDecoder(bytes.NewReader(r.Value))
		opts.DisallowUnknownFields()
		if opts.Decode(&p) != nil || p.Op != "set" && p.Op != "edit" {
			return nil, fmt.Errorf(`%w: the options of ctx.propose are checks and protect (lists of strings) and op ("set" or "edit")`, ErrMisuse)
		}
		return h.Propose(ctx, p)
	case "print":
		h.Print(r.Text)
		return nil, nil
	}
	return nil, fmt.Errorf("%w: there is no ctx.%s", ErrMisuse, r.Call)
}
