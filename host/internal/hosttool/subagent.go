package hosttool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
)

const subagentSteps = 100

// A separateConversation is held apart from the main one. Only its tool results and its cost reach the journal.
type separateConversation struct {
	job     *job.Job
	turn    *agent.Turn
	history agent.History
	// cutShort means that the last say was stopped before the model had finished.
	cutShort bool
}

func newSeparateConversation(caller gate.Caller, instructions string, maxSteps int) *separateConversation {
	j := caller.Job
	c := &separateConversation{job: j}
	caller.History, caller.Files = &c.history, &tool.Conversation{}
	c.turn = caller.Turn()
	c.turn.System += "\n" + instructions
	c.turn.History = &c.history
	c.turn.Save = c.save
	c.turn.Yields = func(steps int) bool {
		c.cutShort = steps >= maxSteps || j.MustYield(steps)
		return c.cutShort
	}
	return c
}

func (c *separateConversation) save(r *journal.Record) error {
	c.history.Apply(r)
	if r.Bill == nil {
		return nil
	}
	r.Bill.SideCall = true
	return c.job.Save(&journal.Record{Kind: journal.Usage, Bill: r.Bill})
}

// say gives the model a turn, and returns its last text.
func (c *separateConversation) say(ctx context.Context, text string) (string, error) {
	// The wind-down has ten steps. Each could otherwise start a conversation with ten more.
	if c.job.Ticket.Kind == goal.WindDown {
		return "", errors.New("the Goal's budget is spent, and its last turn starts no other conversation")
	}
	c.cutShort = false
	c.turn.Task = func() string { return text }
	c.history.Apply(&journal.Record{Kind: journal.Prompt, Text: text})
	return c.turn.Run(ctx)
}

func agentTool(j *job.Job) tool.Tool {
	type args struct {
		Description string `json:"description,omitempty" jsonschema:"A few words"`
		Prompt      string `json:"prompt"`
	}
	t := define(j, "agent",
		func(a args) (string, error) {
			if strings.TrimSpace(a.Prompt) == "" {
				return "", errors.New("prompt is required")
			}
			return a.Description, nil
		},
		func(ctx context.Context, a args) (string, error) {
			caller := gate.Caller{Job: j, By: event.BySubagent, Tools: subagentTools(j), Hooks: ToolHooks(j)}
			subagent := newSeparateConversation(caller, prompt.Subagent, subagentSteps)
			report, err := subagent.say(ctx, a.Prompt)
			if err != nil {
				return "", fmt.Errorf("the subagent failed: %w", err)
			}
			if subagent.cutShort {
				report += "\n[The subagent was stopped before it had finished: it ran out of steps, or the turn had to end.]"
			}
			return strings.TrimSpace(report), nil
		})
	t.Proves, t.Overlap = journal.DeliveredOutput, tool.Delegates
	return t
}
