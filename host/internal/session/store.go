package session

import (
	"cmp"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
)

// Everything in this file needs s.mu, except save.

// save stores a record that j made.
func (s *Session) save(j *job, r *journal.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// What began before a Goal was set is no evidence for it, even if it ends later.
	if g := s.state.Goal; r.Proof != "" && g.Unfinished() == nil && g.ID == j.witnessed {
		r.Evidence = s.evidence.Last() + 1
	}
	if b := r.Bill; b != nil {
		b.Goal = j.Goal
		s.usage.Input, s.usage.Output, s.usage.Cached = s.usage.Input+b.Input, s.usage.Output+b.Output, s.usage.Cached+b.Cached
		s.state, _, _ = goal.Step(s.state, b.Event(), now()) // A bill is never refused.
	}
	return s.append(r)
}

func (s *Session) append(r *journal.Record) error {
	if r.At.IsZero() {
		r.At = now().UTC()
	}
	if err := s.journal.Append(r); err != nil {
		return err
	}
	s.apply(r)
	s.noteStamp(r)
	return nil
}

// apply keeps the views of the journal up to date.
func (s *Session) apply(r *journal.Record) {
	s.history.Apply(r)
	s.evidence.Apply(r)
	switch {
	case r.Kind == journal.GoalState:
		s.goalInHistory = true
		s.goalChanges++
	case r.Kind == journal.User && r.Evidence == 0:
		s.goalInHistory = false
	}
}

// step is the only way that the Goal changes: decide, store, tell the front end, then act.
func (s *Session) step(e goal.Event) error { return s.stepWith(e, nil) }

// stepWith also gives the Goal a new baseline, if b is not nil.
func (s *Session) stepWith(e goal.Event, b *baseline) error {
	next, effects, err := goal.Step(s.state, e, now())
	if err != nil {
		return refusal{err}
	}
	if effects.Store {
		r := &journal.Record{Kind: journal.GoalState, Goal: next.Goal}
		if b != nil {
			r.Baseline = b.record()
		}
		if err = s.append(r); err == nil {
			err = s.journal.Sync()
		}
		if err != nil {
			s.stopUnsaved(e, err)
			return err
		}
	}
	s.baseline = cmp.Or(b, s.baseline)
	s.enact(e, next, effects)
	return nil
}

// stopUnsaved pauses the Goal in memory alone, since no work may be done that cannot be recorded.
func (s *Session) stopUnsaved(unsaved goal.Event, cause error) {
	s.withdraw()
	events := []goal.Event{goal.Pause{Kind: goal.TurnFailed, Reason: sentence(cause) + " Make room, then /goal resume."}}
	if _, ok := unsaved.(goal.TurnEnded); ok {
		events = append(events, unsaved)
	}
	for _, e := range events {
		if next, effects, err := goal.Step(s.state, e, now()); err == nil {
			s.enact(e, next, effects)
		}
	}
}

func (s *Session) enact(e goal.Event, next goal.State, effects goal.Effects) {
	before := s.state
	s.state = next
	if effects.Store || activity(before) != activity(next) {
		s.events.emit(GoalChanged{Goal: next.Goal, Activity: activity(next), Card: s.cardAfter(e, before.Goal)})
	}
	// The job has already exited if it was its result that could not be stored.
	if effects.Cancel && s.job != nil {
		s.job.cancel()
	}
	if effects.Start {
		s.start(next.Job)
	}
}

func activity(s goal.State) Activity {
	switch {
	case s.Job.Kind == goal.Verify:
		return Verifying
	case s.Running():
		return Running
	}
	return Resting
}

// cardAfter returns the card that e has earned, if any.
func (s *Session) cardAfter(e goal.Event, before *goal.Goal) *goal.Card {
	g := s.state.Goal
	if g == nil {
		return nil
	}
	card := g.Card()
	switch e.(type) {
	case goal.Set, goal.Edit:
		s.config.Load().addTerms(&card, g, s.options.UI.Permit != nil)
	case goal.Judged, goal.Resume:
	default:
		if before.Status == g.Status {
			return nil
		}
	}
	return &card
}
