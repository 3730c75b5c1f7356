package gate

import (
	"context"
	"encoding/json"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

// Hooks watch a caller's calls. They can refuse one, but they cannot allow one or change its result.
type Hooks interface {
	// Before returns why the call must not run, or "".
	Before(ctx context.Context, name string, args json.RawMessage) (refusal string)
	// After returns a note for the model, or "".
	After(ctx context.Context, name string, args json.RawMessage, result tool.Result) (note string)
}

// understood returns the arguments as the tool took them, so that no other spelling of one gets past a hook.
func understood(started event.ToolStarted, call tool.Call) json.RawMessage {
	if call.Args == nil {
		return started.Args
	}
	return plain.JSON(call.Args)
}

// askHooks comes before the rules, so that the user is not asked about a call that a hook would refuse.
func (c Caller) askHooks(ctx context.Context, started event.ToolStarted, call tool.Call) error {
	if c.Hooks == nil {
		return nil
	}
	if refusal := c.Hooks.Before(ctx, started.Name, understood(started, call)); refusal != "" {
		return deny(refusal)
	}
	return nil
}

// tellHooks comes after the result is recorded. Their note is a record of its own, and no evidence.
func (c Caller) tellHooks(ctx context.Context, r Result) error {
	if c.Hooks == nil || !r.ran || ctx.Err() != nil {
		return nil
	}
	text := c.Hooks.After(ctx, r.Name, understood(r.ToolStarted, r.prepared), r.Result)
	note := &journal.Record{Kind: journal.Note, Text: text}
	switch {
	case text == "":
	case c.By == "":
		return c.Job.Save(note)
	case c.History != nil:
		c.History.Apply(note)
	}
	return nil
}
