package receipt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
)

func TestEveryFindingFitsAndNoneActsAsMarkup(t *testing.T) {
	h := begin(t, goal.Goal{Status: goal.Complete})
	for i := range 60 {
		h.Goal.Findings = append(h.Goal.Findings, fmt.Sprintf("number%d\n# @all%s", i, strings.Repeat(" _", 500)))
	}
	v := accepting()
	for range 500 {
		v.Requirements = append(v.Requirements, journal.Requirement{Requirement: strings.Repeat("x", 200), Met: true})
	}
	h.judge(v)
	if got := h.render("- Finding: number0 ", "- Finding: number59 ", "`@all`", "!\n# "); len(got) > maxBytes {
		t.Errorf("the receipt has %d bytes", len(got))
	}
}
