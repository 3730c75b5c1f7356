package session

import (
	"context"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
)

// aside queues a command that must not run beside a turn.
func (s *Session) aside(ctx context.Context, text string, run func(context.Context, *job) error) error {
	return s.enqueue(ctx, false, task{text, func(ctx context.Context, j *job) (bool, error) { return false, run(ctx, j) }})
}

func (s *Session) compact(ctx context.Context, _ string, in Input) error {
	if err := s.config.Load().needModel(); err != nil {
		return err
	}
	return s.aside(ctx, in.Text, func(ctx context.Context, j *job) error {
		if s.history.Len() == 0 {
			s.print("There is nothing to compact.")
			return nil
		}
		t := s.newTurn(j)
		t.Task = func() string { return "" }
		return t.Compact(ctx)
	})
}

func (s *Session) clear(ctx context.Context, _ string, in Input) error {
	if g := s.Goal(); g != nil && g.Status == goal.Active {
		// The Goal may have stopped by itself since, which is as good.
		if err := s.changeGoal(ctx, goal.Pause{Kind: goal.ByUser, Reason: "The conversation was cleared."}, change{}); err != nil && !IsUsage(err) {
			return err
		}
	}
	return s.aside(ctx, in.Text, func(_ context.Context, j *job) error {
		if s.history.Len() > 0 {
			if err := s.save(j, &journal.Record{Kind: journal.Reset}); err != nil {
				return err
			}
		}
		if j.goal.Unfinished() == nil {
			s.print("The conversation is cleared. The Goal and its evidence are kept.")
		} else {
			s.print("The conversation is cleared.")
		}
		return nil
	})
}
