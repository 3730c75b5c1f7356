package headless

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/refusal"
)

const (
	exitError = 1
	// ExitUsage is the code of a run whose input was refused.
	ExitUsage = 2
)

var goalExits = map[goal.Status]int{goal.Complete: 0, goal.Blocked: 3, goal.UsageLimited: 4, goal.Paused: 5}

// ExitCodeOf is the exit code of a run whose Goal has stopped in the given status.
func ExitCodeOf(status goal.Status) int { return goalExits[status] }

// An outcome is what a run came to.
type outcome struct {
	info event.Info
	goal *goal.Goal
	// resumed means that the input resumed the Goal, which may stop at a limit without any work.
	resumed bool
	// worked means that the Goal ran.
	worked bool
	// completed means that the Goal was verified, and uncommitted is what has failed since, which only its commit can.
	completed   bool
	uncommitted error
	// answer is the model's last words, or all that a command printed.
	answer  strings.Builder
	failure error
	// stopped is why the run was cut short.
	stopped error
	took    time.Duration
	// receipt is made only if it is wanted, and lost is why it could not be made or kept.
	receipt string
	lost    error
}

func (o *outcome) note(e event.Event) {
	switch e := e.(type) {
	case event.GoalChanged:
		o.completed = e.Goal != nil && e.Goal.Status == goal.Complete
		o.resumed = o.resumed || e.Resumed
		o.worked = o.worked || e.Activity != event.Resting
		if e.Card != nil && !o.worked {
			o.printed(e.Card.String())
		}
	case event.Step:
		if e.Text != "" {
			o.answer.Reset()
			o.answer.WriteString(e.Text)
		}
	case event.Output:
		o.printed(e.Text)
	case event.ToolEnded:
		if e.By == event.ByUser {
			o.ranOwn(e)
		}
	case event.Failed:
		o.failure = e.Err()
		if o.completed {
			o.uncommitted = o.failure
		}
	}
}

func (o *outcome) printed(text string) {
	if o.answer.Len() > 0 {
		o.answer.WriteByte('\n')
	}
	o.answer.WriteString(text)
}

// ranOwn makes the user's !CMD the run's result. Its exit code is not passed on, as 2 to 5 have meanings of their own.
func (o *outcome) ranOwn(e event.ToolEnded) {
	o.answer.WriteString(e.Output)
	switch {
	case e.ExitCode == nil:
		o.failure = errors.New("the command did not run to its end")
	case *e.ExitCode != 0:
		o.failure = fmt.Errorf("the command exited with code %d", *e.ExitCode)
	}
}

// goalDecides reports whether the Goal's status is the run's result. One that was only looked at decides nothing.
func (o *outcome) goalDecides() bool {
	return o.goal != nil && o.goal.Status != goal.Active && (o.worked || o.resumed)
}

// verdict is the exit code, and the error to report, if any.
func (o *outcome) verdict() (code int, problem error) {
	problem = o.failure
	if o.stopped != nil {
		problem = o.stopped
	}
	var sig Signal
	switch {
	case errors.As(problem, &sig):
		return sig.ExitCode(), problem
	case o.lost != nil && problem == nil && (!o.goalDecides() || o.goal.Status == goal.Complete):
		return exitError, o.lost
	case o.uncommitted != nil:
		return exitError, o.uncommitted
	case o.goalDecides():
		return goalExits[o.goal.Status], problem
	case refusal.Is(problem):
		return ExitUsage, problem
	case problem != nil:
		return exitError, problem
	case o.worked:
		return exitError, errors.New("the run ended before its Goal did; continue it with: qed -c -p '/goal resume'")
	}
	return 0, nil
}
