package session

import (
	"context"
	"slices"
	"time"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
)

// closingTime is how long the on_stop hooks may hold up a session that is closing.
const closingTime = 10 * time.Second

// hasStopped reports whether a step took the Goal from at work to at rest.
func hasStopped(before, after *goal.Goal) bool {
	return before != nil && after != nil && before.ID == after.ID && before.Status != after.Status && after.Status != goal.Active
}

// startStopHooks runs the on_stop hooks after the job that is ending, and before any later one.
// They have no ticket, since nothing that they do can change the Goal.
func (s *Session) startStopHooks(stopped *goal.Goal) {
	if !hosttool.HasStopHooks(s.parts) {
		return
	}
	j := &job.Job{Parts: s.parts, MessageWaits: context.Background(), Memory: &s.memory}
	ctx, cancel := context.WithCancel(context.Background())
	this := &running{cancel: cancel}
	s.stopHooks = append(s.stopHooks, this)
	s.launch(func() {
		defer cancel()
		receipt, err := command.Report(ctx, j.Parts)
		j.Ledger.Fail(0, err)
		// The user may have set another Goal since, and that one's receipt must not pass for this one's.
		if now := j.Ledger.Goal(); now == nil || now.ID != stopped.ID {
			receipt = stopped.Card().String()
		}
		hosttool.Stopped(ctx, j, stopped, receipt)
		s.do(func() {
			s.stopHooks = slices.DeleteFunc(s.stopHooks, func(r *running) bool { return r == this })
			s.announceIdle()
		})
	})
}

func (s *Session) cancelStopHooks() {
	for _, r := range s.stopHooks {
		r.cancel()
	}
}
