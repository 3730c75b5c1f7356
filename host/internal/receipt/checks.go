package receipt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
)

// findingBytes comes out of the room for requirements.
const findingBytes = 16_000

// findings come before all else, since they say how far the rest can be trusted.
func (p *page) findings() {
	if len(p.Goal.Findings) == 0 {
		return
	}
	// Setting words as code can double their length.
	var lines []string
	for _, text := range evidence.FitFindings(p.Goal.Findings, findingBytes/2) {
		lines = append(lines, "- Finding: "+prose(text, findingBytes))
	}
	text := strings.Join(lines, "\n")
	p.add("**qed saw these for itself. Read them before you merge:**", text, "---")
	p.findingsTook = len(text)
}

// kindOfProof says what a complete Goal's checks were run on.
func (p *page) kindOfProof() string {
	g := p.Goal
	switch {
	case len(g.Checks) == 0:
		return ""
	case len(p.verdict.FreshChecks) == 0:
		return "in the workspace. The checks passed where the model worked, ignored files included; `--fresh` would repeat them without."
	}
	text := "in a fresh copy. The checks passed in the workspace, and again in a new copy that held only what a commit would"
	if len(g.Setup) > 0 {
		text += ", after " + code(strings.Join(g.Setup, " && "))
	}
	return text + "."
}

func (p *page) checks() {
	results, title := p.Goal.CheckResults(), "### Checks"
	if len(results) == 0 {
		p.add(title, "There was no `--check`, so qed ran no command of its own: completion rests on the verifier model alone.")
		return
	}
	// A Goal from before there were baselines has its results only in the verdict.
	if p.Goal.Results == nil {
		for i, id := range p.verdict.Checks[:min(len(p.verdict.Checks), len(results))] {
			results[i].After = &goal.Run{ID: id}
		}
	}
	p.round = nil
	for _, r := range results {
		if r.After != nil {
			p.round = append(p.round, r.After.ID)
		}
	}
	switch {
	case p.verified() || p.round == nil:
	case slices.Equal(p.round, p.verdict.Checks):
		title += " at the last proposal"
	default:
		title += " when the budget ran out"
	}
	// The last run may be newer than the verdict.
	p.cited = p.Evidence
	p.add(title, list(results, 0, checkBytes, p.check))
}

func (p *page) check(r goal.CheckResult) string {
	lines := []string{code(r.Command) + ": no current result"}
	if after := p.itemOf(r.After); after != nil {
		lines[0] = mark(after) + after.ID + ", " + p.run(after, "  ")
	}
	if fresh := p.itemOf(r.Fresh); fresh != nil {
		lines = append(lines, "In the fresh copy: "+p.briefRun(fresh))
	}
	if before := p.itemOf(r.Before); before != nil {
		lines = append(lines, "Before any work: "+p.briefRun(before))
	}
	return strings.Join(lines, "\n  - ")
}

func (p *page) itemOf(run *goal.Run) *evidence.Item {
	if run == nil {
		return nil
	}
	return p.item(run.ID)
}

func mark(item *evidence.Item) string {
	if passed(item) {
		return "✓ "
	}
	return "✗ "
}

// briefRun leaves out the command, and the output of a pass.
func (p *page) briefRun(item *evidence.Item) string {
	text := item.ID + ", " + ending(item)
	if passed(item) || p.shown[item.ID] {
		return text
	}
	return text + block("    ", decisive(item.Content, false))
}

// roundEnd is the last check of the round that item is in. They ran as one, so what a later one wrote does not
// outdate an earlier one.
func (p *page) roundEnd(item *evidence.Item) *evidence.Item {
	if !slices.Contains(p.round, item.ID) {
		return item
	}
	return cmp.Or(p.item(p.round[len(p.round)-1]), item)
}
