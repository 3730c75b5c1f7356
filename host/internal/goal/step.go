package goal

import (
	"errors"
	"reflect"
	"time"
)

// Effects are what the caller of Step must do, in this order.
type Effects struct {
	// Store writes the new state's Goal to disk.
	Store bool
	// Cancel stops the job that was running.
	Cancel bool
	// Start runs the job that the new state's Ticket names.
	Start bool
}

// ErrStale is Step's answer to the result of a job that is no longer the current one.
var ErrStale = errors.New("the Goal has changed since this work began")

// Step applies e at the time now. After an error the state is as it was.
func Step(s State, e Event, now time.Time) (State, Effects, error) {
	next := s
	if _, ok := e.(Billed); ok {
		// The bill is stored with the record of its call, and charges no time: a crash may yet cut this turn short.
		err := e.apply(&next)
		return next, Effects{}, err
	}
	next.Goal = s.At(now)
	if err := e.apply(&next); err != nil {
		return s, Effects{}, err
	}
	_, ended := e.(result)
	effects := Effects{Cancel: !ended && s.Ticket.Kind != "" && next.Ticket.Kind == ""}
	effects.Start = next.schedule()
	effects.Store = ended && s.Running() || !reflect.DeepEqual(next.Goal, s.At(now))
	if !effects.Store {
		next.Goal = s.Goal
	}
	if effects.Store || !s.Running() {
		next.since = now
	}
	return next, effects, nil
}

// A result is an event that ends a job.
type result interface{ endsJob() }

func (TurnEnded) endsJob()    {}
func (Judged) endsJob()       {}
func (Checkpointed) endsJob() {}
func (Hold) endsJob()         {}

// schedule picks the next job if none is running, and reports whether it did.
func (s *State) schedule() bool {
	if s.Ticket.Kind != "" {
		return false
	}
	kind := s.nextJob()
	if kind == "" {
		return false
	}
	s.seq++
	s.Ticket = Ticket{Kind: kind, Seq: s.seq}
	if s.Running() {
		s.Ticket.Goal, s.Ticket.Revision = s.Goal.ID, s.Goal.Revision
	}
	return true
}

func (s *State) nextJob() JobKind {
	g := s.Goal
	switch {
	case s.Running() && g.Proposal != nil:
		return Verify
	case s.Running() && g.BaselineDue:
		return Baseline
	case s.Queued > 0:
		s.Queued--
		return UserTurn
	case !s.Running():
		return ""
	}
	limit, reason := g.Spent()
	switch {
	case limit != "" && g.WoundDown && len(g.Checks) > 0 && !g.Checked:
		return LastCheck
	case limit != "" && g.WoundDown:
		g.limit(limit, reason)
		return ""
	case limit != "":
		return WindDown
	case s.checkpointDue:
		s.checkpointDue = false
		return Checkpoint
	}
	return AutoTurn
}

// finish ends the current job, if the ticket is its own and of a kind that sends this result.
func (s *State) finish(ticket Ticket, rightKind bool) error {
	if ticket != s.Ticket || !rightKind {
		return ErrStale
	}
	s.Ticket = Ticket{}
	return nil
}

func (g *Goal) enter(status Status, reason string) {
	g.BlamedHooks = nil
	g.Status, g.Reason, g.PauseKind, g.LimitKind, g.Obstacle = status, reason, "", "", ""
}

func (g *Goal) pause(kind PauseKind, reason string) {
	g.enter(Paused, reason)
	g.PauseKind = kind
}

func (g *Goal) limit(kind LimitKind, reason string) {
	g.enter(UsageLimited, reason)
	g.LimitKind = kind
}
