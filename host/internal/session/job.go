package session

import (
	"context"
	"errors"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/plugins/provider"
)

// A job is one piece of work on a goroutine of its own.
type job struct {
	goal.Job
	// goal is the Goal as it was when the job began, or nil, and witnessed is its id.
	goal      *goal.Goal
	witnessed string
	baseline  *baseline
	cancel    context.CancelFunc
	exited    chan struct{}

	// calls are those of its calls that count as progress.
	calls []callKey
	// edited means that a file tool changed a file.
	edited bool
	// stopWaiting, which needs s.mu, ends its latest wait for a background job.
	stopWaiting context.CancelFunc
	// approved and declined are the user's answer to a Goal that it proposed.
	approved *approval
	declined bool
}

// A task is input of the user's that needs a job: a message, or a command that must not run beside a turn.
type task struct {
	text string
	// run reports whether the working model had a turn.
	run func(ctx context.Context, j *job) (turned bool, err error)
}

// start needs s.mu.
func (s *Session) start(ticket goal.Job) {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{Job: ticket, goal: s.state.Goal, baseline: s.baseline, cancel: cancel, exited: make(chan struct{})}
	if j.goal != nil {
		j.witnessed = j.goal.ID
	}
	work := task{run: s.autoTurn}
	if j.Kind == goal.UserTurn {
		work, s.tasks = s.tasks[0], s.tasks[1:]
	}
	previous := s.job
	s.job = j
	s.workers.Go(func() {
		defer close(j.exited)
		defer cancel()
		// A cancelled job still has results to record, and they must come first.
		if previous != nil {
			<-previous.exited
		}
		s.finish(j, s.run(ctx, j, work))
	})
}

func (s *Session) run(ctx context.Context, j *job, work task) goal.Event {
	switch j.Kind {
	case goal.Verify:
		return s.verify(ctx, j)
	case goal.Checkpoint:
		return s.checkpoint(ctx, j)
	}
	turned, err := false, ctx.Err()
	if err == nil {
		if work.text != "" {
			s.events.emit(Said{Text: work.text})
		}
		turned, err = work.run(ctx, j)
	} else if work.text != "" {
		s.events.emit(Returned{[]string{work.text}})
	}
	s.applyApproval(ctx, j, err)
	return s.turnEnded(ctx, j, turned, err)
}

func (s *Session) finish(j *job, result goal.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.step(result); !errors.Is(err, goal.ErrStale) {
		s.fail(err)
	}
	if s.job == j {
		s.job = nil
	}
	if j.Goal == "" {
		s.fail(s.journal.Sync())
	}
	s.settle()
}

// settle needs s.mu.
func (s *Session) settle() {
	if s.job == nil && s.stopReading == nil {
		s.mentionJobs()
		s.events.emit(Idle{})
	}
}

// watcher follows j's model calls. Their text is not shown.
func (s *Session) watcher(j *job, side bool) llm.Watcher {
	return llm.Watcher{
		Waiting: func(reason string, delay time.Duration) { s.events.emit(Waiting{reason, delay}) },
		Notice:  func(text string) { s.notify(text) },
		Changed: func() <-chan struct{} { return s.config.Load().replaced },
		Wasted: func(u provider.Usage) {
			bill := agent.Bill(u)
			bill.Side = side
			_ = s.save(j, &journal.Record{Kind: journal.Usage, Bill: bill}) // It is counted anyway, and the next record meets the same fault.
		},
	}
}
