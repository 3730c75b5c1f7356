package command

import (
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

func showHistory(r request) {
	view := r.Ledger.View()
	goals := view.Goals()
	if len(goals) == 0 {
		r.Ledger.Print("No Goal has been set in this session; -c opens the latest one.")
		return
	}
	var b strings.Builder
	for i, entry := range goals {
		g, present := entry.Goal, ""
		if i == len(goals)-1 && view.State.Goal != nil {
			present = " (the present Goal)"
		}
		fmt.Fprintf(&b, "%d. %s%s\n   %s · %s\n", i+1, plain.Line(g.Objective, 100), present, g.Status, g.Usage())
	}
	r.Ledger.Print("%s/goal report, diff and undo take a number from this list.", b.String())
}

// numbered returns the Goal that /goal history lists under number, or the latest for zero.
func numbered(p job.Parts, number int) (ledger.Entry, error) {
	view := p.Ledger.View()
	if number == 0 {
		return view.Latest(), nil
	}
	goals := view.Goals()
	if number > len(goals) {
		return ledger.Entry{}, refusal.New("no Goal has the number %d; /goal history lists them", number)
	}
	return goals[number-1], nil
}
