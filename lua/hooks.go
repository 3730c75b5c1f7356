package lua

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/qed/qed/lua/internal/wire"
)

// A Runner calls the hooks of pinned skills. They share one worker, which starts with the first call and
// stays warm, so that a hook costs a message and not a process. It is safe for concurrent use.
type Runner struct {
	// turn is held by the call that is using the fields below.
	turn   chan struct{}
	worker keptWorker
	// loaded holds, by path, the skills that the worker has kept.
	loaded map[string]*Skill
}

// NewRunner returns a Runner, which must be closed.
func NewRunner() *Runner { return &Runner{turn: make(chan struct{}, 1)} }

// Close waits for the call under way, if any, and ends the worker.
func (r *Runner) Close() {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.worker.close()
}

// A Hook names a function of a skill that the host calls when something happens in a session.
type Hook string

// The hooks, with the arguments that [Runner.Call] takes for each.
const (
	OnStart    Hook = wire.OnStart    // none
	BeforeTool Hook = wire.BeforeTool // a ToolCall
	AfterTool  Hook = wire.AfterTool  // a ToolCall and a ToolResult
	OnStop     Hook = wire.OnStop     // the Goal
)

// An Outcome is what one skill's hook returned, or why it failed.
type Outcome struct {
	Skill *Skill
	Text  string
	Err   error
}

// Call calls a hook in each of skills, and returns the outcomes of those that returned text or failed.
// The first such outcome of BeforeTool ends the round. A hook must not cause another Call, which would wait for ever.
func (r *Runner) Call(ctx context.Context, hook Hook, skills []*Skill, host func(*Skill) Host, arguments ...any) []Outcome {
	if len(skills) == 0 {
		return nil
	}
	var encoded []json.RawMessage
	for _, argument := range arguments {
		data, err := json.Marshal(argument)
		if err != nil {
			return []Outcome{{Skill: skills[0], Err: err}}
		}
		encoded = append(encoded, data)
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return []Outcome{{Skill: skills[0], Err: ctx.Err()}}
	}

	calls := make([]*call, len(skills))
	for i, s := range skills {
		calls[i] = &call{skill: s, host: host(s), entry: string(hook)}
	}
	var outcomes []Outcome
	// ordered counts the calls that the worker has been told to make, from the present one on.
	ordered := 0
	for i, c := range calls {
		o := Outcome{Skill: c.skill, Err: c.skill.broken}
		if o.Err == nil && ordered == 0 {
			ordered, o.Err = r.order(calls[i:], encoded)
		}
		if o.Err == nil {
			o.Text, o.Err = r.finish(ctx, c)
			ordered--
			if r.worker.stopped() {
				ordered = 0 // The hooks after one that was killed get a new worker.
			}
		}
		if o.Text != "" || o.Err != nil {
			outcomes = append(outcomes, o)
		}
		if ctx.Err() != nil && o.Err != nil || wire.Refuses(c.entry, o.Text, o.Err != nil) {
			break
		}
	}
	return outcomes
}

// order tells the worker to make calls, up to that of the first broken skill, and returns how many those are.
func (r *Runner) order(calls []*call, arguments []json.RawMessage) (int, error) {
	if i := slices.IndexFunc(calls, func(c *call) bool { return c.skill.broken != nil }); i >= 0 {
		calls = calls[:i]
	}
	if isNew, err := r.worker.ready(); err != nil {
		return 0, err
	} else if isNew {
		r.loaded = map[string]*Skill{}
	}
	invocations := make([]wire.Invocation, len(calls))
	for i, c := range calls {
		invocations[i] = c.invocation()
		if r.loaded[c.skill.Path] != c.skill {
			invocations[i].Script, invocations[i].Keep = c.skill.script(), true
		}
	}
	r.worker.send(wire.Order{Invocations: invocations, Arguments: arguments})
	return len(invocations), nil
}

// finish serves a call that has been ordered. The end of ctx kills the worker, which is the only way to stop a script.
func (r *Runner) finish(ctx context.Context, c *call) (string, error) {
	spare := context.AfterFunc(ctx, r.worker.kill)
	text, err := c.conclude(attend(ctx, r.worker.process, c.skill, c.serve))
	if !spare() {
		r.worker.stop()
	}
	r.loaded[c.skill.Path] = c.skill
	return text, err
}
