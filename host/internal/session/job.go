package session

import (
	"context"
	"errors"

	"github.com/qed/qed/host/internal/checkpoint"
	"github.com/qed/qed/host/internal/checks"
	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/terms"
	"github.com/qed/qed/host/internal/turn"
	"github.com/qed/qed/host/internal/verify"
)

// running is the session's hold on a job, which has a goroutine of its own.
type running struct {
	cancel context.CancelFunc
	// hurry tells the job that an input waits for it.
	hurry context.CancelFunc
}

func (s *Session) step(e goal.Event) error { return s.apply(ledger.Change{Event: e}) }

// apply has the ledger decide and store a change of the Goal, and carries out its effects.
func (s *Session) apply(change ledger.Change) error {
	before := s.parts.Ledger.State()
	defer s.noteStop(before.Running())
	effects, err := s.parts.Ledger.Step(change)
	if err != nil && !refusal.Is(err) {
		s.stopUnsaved(change.Event, err)
	}
	if after := s.parts.Ledger.Goal(); err == nil && hasStopped(before.Goal, after) {
		s.startStopHooks(after)
	}
	s.enact(effects)
	return err
}

// noteStop has the user told if the Goal has just stopped. Of one that is to be committed they are told after that.
func (s *Session) noteStop(wasRunning bool) {
	if g := s.parts.Ledger.Goal(); wasRunning && g != nil && g.Status != goal.Active && !s.completeInWorktree() {
		s.notifier.Stopped(g, nil)
	}
}

// change applies what the user has asked for, if that is anything, unless ctx says that they have thought better of it.
func (s *Session) change(ctx context.Context, c *terms.Change) error {
	if c == nil {
		return nil
	}
	err := ctx.Err()
	if err == nil {
		if _, pausing := c.Event.(goal.Pause); pausing && s.parts.Ledger.State().Running() {
			s.withdrawQueue()
		}
		// The turn that takes the attachment may be started by this very change.
		s.attachment = event.Input{Attachment: c.Attachment, Images: c.Images}
		err = s.apply(c.Change)
	}
	if err != nil {
		s.attachment = event.Input{}
	}
	if c.Then != nil {
		err = c.Then(err)
	}
	return err
}

// stopUnsaved pauses the Goal in memory alone, since no work may be done that cannot be recorded.
func (s *Session) stopUnsaved(unsaved goal.Event, cause error) {
	s.withdrawQueue()
	s.enact(s.parts.Ledger.StepInMemory(goal.Pause{Kind: goal.TurnFailed, Reason: plain.Sentence(cause) + " Make room, then /goal resume."}))
	if _, ok := unsaved.(goal.TurnEnded); ok {
		s.enact(s.parts.Ledger.StepInMemory(unsaved))
	}
}

func (s *Session) enact(effects goal.Effects) {
	if effects.Cancel && s.newest != nil {
		s.newest.cancel()
	}
	if effects.Start {
		s.start()
	}
}

// start runs the job that the Goal's state calls for.
func (s *Session) start() {
	view := s.parts.Ledger.View()
	ctx, cancel := context.WithCancel(context.Background())
	messageWaits, hurry := context.WithCancel(context.Background())
	j := &job.Job{
		Parts: s.parts, Ticket: view.State.Ticket, Goal: view.State.Goal, Baseline: view.Baseline,
		MessageWaits: messageWaits, Memory: &s.memory,
	}
	t := s.taskFor(j.Ticket.Kind)
	this := &running{cancel: cancel, hurry: hurry}
	s.newest = this
	s.launch(func() {
		defer cancel()
		result, approved := work(ctx, j, t)
		var commits bool
		s.do(func() {
			s.parts.Ledger.Fail(t.id, s.change(ctx, approved))
			commits = s.takeResult(result)
			if !commits {
				s.finish(this, j.Ticket)
			}
		})
		if commits {
			// The commit is still a part of this job, so that no other can change a file before it is made.
			verified := j.Ledger.Goal()
			err := command.Commit(context.WithoutCancel(ctx), j.Parts)
			j.Ledger.Fail(0, err)
			s.do(func() {
				s.notifier.Stopped(verified, err)
				s.finish(this, j.Ticket)
			})
		}
	})
}

// launch runs work on a goroutine of its own, once all that was launched before has exited.
// A cancelled job still has results to record, and they must come first.
func (s *Session) launch(work func()) {
	previous, exited := s.lastExited, make(chan struct{})
	s.lastExited = exited
	go func() {
		defer close(exited)
		if previous != nil {
			<-previous
		}
		work()
	}()
}

func (s *Session) taskFor(kind goal.JobKind) (t task) {
	switch kind {
	case goal.UserTurn:
		t = s.queue[0]
		s.queue = s.queue[1:]
	case goal.AutoTurn, goal.WindDown:
		t = task{run: turn.Automatic(s.attachment), said: true}
		s.attachment = event.Input{}
	}
	return t
}

// work runs on the job's goroutine. It returns the job's result, and the Goal that the user approved in it, or nil.
func work(ctx context.Context, j *job.Job, t task) (goal.Event, *terms.Change) {
	switch j.Ticket.Kind {
	case goal.Verify:
		// This comes before the verdict is stored, so that no crash leaves a verified Goal that seems committed.
		if tree := j.Project.Worktree; tree != nil {
			j.Ledger.Fail(0, tree.NoteDue(j.Goal.ID))
		}
		return verify.Judge(ctx, j), nil
	case goal.Baseline:
		return checks.Baseline(ctx, j), nil
	case goal.LastCheck:
		return checks.Last(ctx, j), nil
	case goal.Checkpoint:
		return checkpoint.Run(ctx, j), nil
	}
	err := ctx.Err()
	if err == nil {
		if !t.said {
			isCommand := command.IsSlash(t.Text) && !command.StartsWithFolder(j.Parts, t.Text)
			j.Ledger.Show(event.Said{Input: t.id, Text: t.Text, Command: isCommand})
		}
		err = t.run(ctx, j)
	} else if t.id != 0 {
		j.Ledger.Show(event.Returned{Input: t.id, Text: t.Text})
	}
	approved := hosttool.ApprovedChange(ctx, j, err)
	ended, err := turn.Ended(ctx, j, err)
	j.Ledger.Fail(t.id, err)
	return ended, approved
}

// takeResult hands a job's result to the Goal, which drops it if the ticket is no longer the current one.
// It reports whether that has completed a Goal in a worktree, which is then to be committed.
func (s *Session) takeResult(result goal.Event) (commits bool) {
	err := s.step(result)
	if !errors.Is(err, goal.ErrStale) {
		s.parts.Ledger.Fail(0, err)
	}
	_, judged := result.(goal.Judged)
	return err == nil && judged && s.completeInWorktree()
}

func (s *Session) completeInWorktree() bool {
	return s.parts.Project.Worktree != nil && s.parts.Ledger.Goal().Status == goal.Complete
}

func (s *Session) finish(r *running, ticket goal.Ticket) {
	if s.newest == r {
		s.newest = nil
	}
	// A change of the Goal is synced as it is stored, and with it all that came before.
	if ticket.Goal == "" {
		s.parts.Ledger.Fail(0, s.parts.Ledger.Sync())
	}
	s.announceIdle()
}
