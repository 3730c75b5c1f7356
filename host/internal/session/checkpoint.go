package session

import (
	"context"

	"github.com/qed/qed/host/internal/checkpoint"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
)

func (c *config) windowSize() int { return evidence.RequestBytes(c.llm.Room(c.verifier())) }

func (s *Session) checkpoint(ctx context.Context, j *job) goal.Checkpointed {
	c := s.config.Load()
	e := checkpoint.Check{
		LLM:     c.llm,
		Call:    llm.Call{Model: s.checkpointer(), Current: s.checkpointer, Watcher: s.watcher(j, true)},
		Timeout: c.CheckpointTimeout, Goal: j.goal, Size: c.windowSize(), Evidence: s.evidenceNow,
		Save: func(fold *journal.Fold) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.save(j, &journal.Record{Kind: journal.Checkpoint, Fold: fold})
		},
	}.Run(ctx)
	e.Job = j.Job
	return e
}
