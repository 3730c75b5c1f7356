package gate

import (
	"crypto/sha256"
	"fmt"

	"github.com/qed/qed/host/internal/goal"
)

const (
	// A call that has been made warnAt times with no new call in between draws a warning, and at stopAt the turn ends.
	warnAt = 4
	stopAt = 50
	// changingAllowance multiplies both for a call whose result keeps changing, as when it follows some progress.
	changingAllowance = 4
)

type digest = [sha256.Size]byte

// A repeats watches one turn for a model that makes the same calls over and over, one alone or several in a circle.
// Only the turn's own goroutine uses it.
type repeats struct {
	// results holds the latest result of each call of the turn.
	results map[digest]digest
	// times counts each call since the last new one, and same how many of those in a row had one result.
	times, same map[digest]int
	// warning is what the model should hear before its next step.
	warning string
	// stop is set once the turn must end.
	stop *goal.Pause
}

// note reports whether the turn must end after this call.
func (w *repeats) note(r Result) (stop bool) {
	if r.Waited {
		return false
	}
	hash := sha256.New()
	fmt.Fprint(hash, r.Name)
	hash.Write(r.Args)
	key, result := digest(hash.Sum(nil)), sha256.Sum256([]byte(r.Output))

	last, known := w.results[key]
	if !known {
		w.times, w.same = map[digest]int{}, map[digest]int{}
	}
	if last != result {
		w.same[key] = 0
	}
	w.results[key] = result
	w.times[key]++
	w.same[key]++

	switch times, same := w.times[key], w.same[key]; {
	case same >= stopAt || times >= stopAt*changingAllowance:
		reason := fmt.Sprintf("The model made the same call of %s %d times in one turn, with nothing new in between.", r.Name, times)
		w.stop = &goal.Pause{Kind: goal.Looping, Reason: reason}
	case same == warnAt || same == stopAt/2 || times == warnAt*changingAllowance && same < warnAt:
		w.warning = fmt.Sprintf("(From qed: you have repeated the same call of %s %d times, with nothing new in between. "+
			"Try something else, or say what stops you. To wait, run one command that waits. If the repeats go on, the turn is stopped.)", r.Name, times)
	}
	return w.stop != nil
}
