package headless

import (
	"errors"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/refusal"
)

// A Delivery says how far an input has got when Deliver returns.
type Delivery int

// The kinds of delivery.
const (
	// Done means that nothing more will come of the input.
	Done Delivery = iota
	// Working means that the session goes on with it.
	Working
	// Asking means that a dialog holds it up.
	Asking
)

// Deliver gives an input to a session that outlives this process, and prints what comes of it until the session has
// decided about it. With finish, a command that needs a job and can have one at once is followed to its end.
func (o Options) Deliver(s event.Session, in event.Input, finish bool) (Delivery, error) {
	id := s.Submit(in)
	p := o.printer()
	defer p.end(&outcome{})
	var failure error
	// Until the input is seen, the events are of other work.
	seen, queued, setToWork := false, false, false
	for shown := range s.Events() {
		switch e := shown.(type) {
		case event.Said:
			seen = seen || e.Input == id
			queued = queued || e.Input == id && e.Queued
		case event.Failed:
			if e.Input == id {
				failure = e.Err()
			}
		case event.Returned:
			if e.Input == id && failure == nil {
				return Done, errors.New("the session was interrupted before it had read that; send it again")
			}
		case event.Dialog:
			if seen {
				return Asking, nil
			}
		case event.ToolStarted:
			// A worktree's set-up runs before the Goal is set, and may take minutes.
			if seen && !finish {
				return Working, nil
			}
		case event.Taken:
			if e.Input != id {
				continue
			}
			g := s.Goal()
			switch {
			case failure != nil || !e.Task && !setToWork:
				return Done, failure
			case !e.Task || !finish || queued || !command.Is(in.Text) || g != nil && g.Status == goal.Active:
				return Working, nil
			}
		case event.Idle:
			if e.Through >= id {
				return Done, failure
			}
		case event.Notice:
			if seen {
				o.remark(e.Text)
			}
		case event.GoalChanged:
			setToWork = setToWork || seen && e.Card != nil && e.Activity != event.Resting
			if seen && e.Card != nil {
				p.show(e)
			}
		case event.Output:
			if seen {
				p.show(e)
			}
		case event.ToolEnded:
			if seen && e.By == event.ByUser {
				p.show(e)
			}
		}
	}
	if id == 0 {
		return Done, refusal.New("the session ended before it had taken that; send it again")
	}
	return Done, errors.New("the session ended before it had answered; `qed sessions` shows how it stands")
}
