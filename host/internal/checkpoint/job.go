package checkpoint

import (
	"context"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/settings"
)

// Run does a Checkpoint job.
func Run(ctx context.Context, j *job.Job) goal.Checkpointed {
	c := j.Config()
	current := func() settings.Model { return j.Config().Checkpointer() }
	result := Check{
		LLM:      c.LLM,
		Call:     llm.Call{Model: current(), Current: current, Watcher: j.Watcher(true)},
		Timeout:  c.CheckpointTimeout,
		Goal:     j.Goal,
		Size:     c.EvidenceBytes(),
		Evidence: func() evidence.Index { return j.Ledger.View().Evidence },
		Save: func(fold *journal.Fold) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return j.Save(&journal.Record{Kind: journal.Checkpoint, Fold: fold})
		},
	}.Run(ctx)
	result.Ticket = j.Ticket
	return result
}
