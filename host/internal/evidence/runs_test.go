package evidence

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

func TestEveryFindingIsSentHoweverSmallTheRequest(t *testing.T) {
	l := newLog(t, "tidy up")
	l.noise(50)
	l.goal.Proposal = &goal.Proposal{Status: goal.Complete}
	seen := Seen{Findings: []string{"a short one"}, Changes: func(int) Changes { return Changes{} }}
	for i := range 25 {
		seen.Findings = append(seen.Findings, fmt.Sprint(i, strings.Repeat(" long", 200)))
	}
	for _, size := range []int{8000, 200_000} {
		p, err := l.Packet(l.goal, seen, size)
		if err != nil || len(plain.JSON(p)) > size || len(p.Findings) != len(seen.Findings) || p.Findings[0] != "a short one" {
			t.Errorf("in %d bytes there are %d, with the findings %q: %v", size, len(plain.JSON(p)), p.Findings, err)
		}
	}
}

func TestTheBaselineOfAnEarlierGoalCannotBeCited(t *testing.T) {
	l := newLog(t, "tidy up")
	l.add(&journal.Record{Kind: journal.Result, Outcome: &journal.Outcome{Command: "make", Pinned: true, Baseline: 1}})
	if id := l.ran("make", "", 0); id != "e1" || !l.Citable("b1") {
		t.Errorf("the first record is %s, and b1 is citable: %v", id, l.Citable("b1"))
	}
	l.set("second", "tidy up again")
	if l.Citable("b1") || l.Runs([]string{"make"}) != nil {
		t.Error("the new Goal knows the old one's runs")
	}
}
