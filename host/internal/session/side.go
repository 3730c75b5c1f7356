package session

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
)

// A side conversation is held apart from the main one. Only its tool results and its cost reach the journal.
type side struct {
	job     *job
	turn    *agent.Turn
	history agent.History
	// cut means that the last say was stopped before the model had finished.
	cut bool
}

func (s *Session) newSide(j *job, by, system string, tools []tool.Tool, maxSteps int) *side {
	c := &side{job: j}
	who := s.beside(j, by, tools)
	store := who.save
	who.save = func(r *journal.Record) (err error) {
		switch {
		case r.Kind == journal.Result:
			err = store(r)
			r.Side = false
		case r.Bill != nil:
			r.Bill.Side = true
			err = s.save(j, &journal.Record{Kind: journal.Usage, Bill: r.Bill})
		}
		c.history.Apply(r)
		return err
	}
	c.turn = s.turnFor(who)
	c.turn.System, c.turn.History, c.turn.Save = system, &c.history, who.save
	// Its steps are bounded instead.
	c.turn.MaxCalls = 0
	c.turn.Yields = func(steps int) bool {
		c.cut = steps >= maxSteps || s.sideYields(j, steps)
		return c.cut
	}
	return c
}

// sideYields never cuts a verdict short: that comes before a spent window or a waiting message.
func (s *Session) sideYields(j *job, steps int) bool {
	return j.Kind != goal.Verify && s.yields(j, steps)
}

// say gives the model a turn, and returns its last text.
func (c *side) say(ctx context.Context, text string) (string, error) {
	// Each would have ten steps of its own inside each of that turn's ten.
	if c.job.Kind == goal.WindDown {
		return "", errors.New("the Goal's budget is spent, and its last turn starts no other conversation")
	}
	c.cut, c.turn.Task = false, func() string { return text }
	c.history.Apply(&journal.Record{Kind: journal.Prompt, Text: text})
	return c.turn.Run(ctx)
}

//go:embed agent.md
var agentDescription string

const (
	subagentSteps = 100
	agentSchema   = `{"type":"object","properties":{"description":{"type":"string","description":"A few words"},"prompt":{"type":"string"}},"required":["description","prompt"]}`
)

func (s *Session) agentTool(j *job) tool.Tool {
	type args struct {
		Description string `json:"description"`
		Prompt      string `json:"prompt"`
	}
	return hostTool("agent", agentDescription, agentSchema,
		func(a args) (string, error) {
			if strings.TrimSpace(a.Prompt) == "" {
				return "", errors.New("prompt is required")
			}
			return a.Description, nil
		},
		func(ctx context.Context, a args) (string, error) {
			subagent := s.newSide(j, BySubagent, s.config.Load().system+"\n"+prompt.Subagent, s.worldTools(), subagentSteps)
			report, err := subagent.say(ctx, a.Prompt)
			if err != nil {
				return "", fmt.Errorf("the subagent failed: %w", err)
			}
			if subagent.cut {
				report += "\n[The subagent was stopped before it had finished: it ran out of steps, or the turn had to end.]"
			}
			return plain.Cut(strings.TrimSpace(report), s.maxOutput()), nil
		})
}
