package ledger

import (
	"time"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// now has no monotonic reading, which would stand still while the machine sleeps.
func now() time.Time { return time.Now().Round(0) }

// State returns the Goal and what is running.
func (l *Ledger) State() goal.State { return l.View().State }

// Goal returns the Goal with its time brought up to now, or nil.
func (l *Ledger) Goal() *goal.Goal { return l.State().At(now()) }

// A Change is an event for the Goal, and what goes with it.
type Change struct {
	Event goal.Event
	// Baseline, if not nil, replaces the Goal's.
	Baseline *baseline.Baseline
	// Terms, if not nil, adds to the card that the change earns.
	Terms func(*goal.Card, *goal.Goal)
	// OnlyAfter, if not nil, is what View.GoalChanges must still be.
	OnlyAfter *int
}

// Step is the only way that the Goal changes: decide, store, then tell the readers. The caller must carry out
// the effects. An error that is no refusal means that the change could not be stored.
func (l *Ledger) Step(c Change) (goal.Effects, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.OnlyAfter != nil && *c.OnlyAfter != l.view.GoalChanges {
		return goal.Effects{}, refusal.New("the Goal has changed in the meantime")
	}
	next, effects, err := goal.Step(l.view.State, c.Event, now())
	if err != nil {
		return goal.Effects{}, refusal.Of(err)
	}
	card := l.cardAfter(c, next.Goal)
	if effects.Store {
		r := &journal.Record{Kind: journal.GoalState, Goal: next.Goal, Carded: card != nil}
		if c.Baseline != nil {
			r.Baseline = plain.JSON(c.Baseline)
		}
		if err := l.append(r); err != nil {
			return goal.Effects{}, err
		}
		if err := l.journal.Sync(); err != nil {
			return goal.Effects{}, err
		}
	}
	if c.Baseline != nil {
		l.view.Baseline = c.Baseline
	}
	l.enter(next, c.Event, card, effects.Store)
	return effects, nil
}

// StepInMemory applies an event that stops work, when the disk can no longer record even that.
func (l *Ledger) StepInMemory(e goal.Event) goal.Effects {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, effects, err := goal.Step(l.view.State, e, now())
	if err == nil {
		l.enter(next, e, l.cardAfter(Change{Event: e}, next.Goal), effects.Store)
	}
	return effects
}

func (l *Ledger) enter(next goal.State, cause goal.Event, card *goal.Card, changed bool) {
	before := l.view.State
	l.view.State = next
	_, resumed := cause.(goal.Resume)
	if changed || resumed || activity(before) != activity(next) {
		l.tell(event.GoalChanged{Goal: next.Goal, Activity: activity(next), Card: card, Resumed: resumed})
	}
}

func activity(s goal.State) event.Activity {
	switch {
	case s.Ticket.Kind == goal.Verify:
		return event.Verifying
	case s.Running():
		return event.Running
	}
	return event.Resting
}

// cardAfter returns the card that a change earns, if any: a new wording or status does, and so does a verdict.
func (l *Ledger) cardAfter(c Change, g *goal.Goal) *goal.Card {
	if g == nil {
		return nil
	}
	switch c.Event.(type) {
	case goal.Set, goal.Edit, goal.Resume, goal.Judged:
	default:
		if l.view.State.Goal.Status == g.Status {
			return nil
		}
	}
	card := g.Card()
	if c.Terms != nil {
		c.Terms(&card, g)
	}
	return &card
}

// NoteSetting records that the Goal of line is about to be set or, if line is nil, that it will not be.
func (l *Ledger) NoteSetting(line *goal.Line) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(&journal.Record{Kind: journal.Setting, Line: line})
}

// NotifyOfSetting tells of a Goal that an earlier process began to set, and reports whether there is one.
func (l *Ledger) NotifyOfSetting() bool {
	line := l.View().Setting
	if line != nil {
		l.Notify("A newer Goal was being set, and has not begun: " + plain.Line(line.Objective, 120) + "\n/goal resume sets it.")
	}
	return line != nil
}
