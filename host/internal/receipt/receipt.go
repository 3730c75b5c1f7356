// Package receipt words what is known of a Goal as Markdown for a pull request.
// It decides nothing, and knows neither the session nor where the text goes.
package receipt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// Together these keep a receipt under the 65,536 characters that a pull request's description may hold.
const (
	objectiveChars = 1200
	reasonChars    = 600
	lineChars      = 240
	codeChars      = 200
	outputLines    = 4
	citations      = 4
	rejections     = 5

	requirementBytes = 20_000
	checkBytes       = 10_000
	pathBytes        = 3000
)

// Outdated is the paragraph that a receipt has if files have changed since its verdict.
const Outdated = "**Files have changed since the verdict.** It covers the workspace as it was then; the files listed below are as they are now."

// Facts are what a receipt is made from.
type Facts struct {
	// Goal is nil if there is none.
	Goal      *goal.Goal
	Evidence  evidence.Index
	Workspace string
	// Now is zero if Changes are unknown.
	Now     workspace.State
	Changes evidence.Changes
	// Violations are the protected files that differ now, unless Uncompared says why that cannot be told.
	Violations []workspace.Violation
	Uncompared error
}

// Missing stands in for a receipt that cannot be given, so that an older one is not taken for it.
func Missing(why string) string {
	return "## No receipt\n\nNothing is verified here: " + prose(why, reasonChars) + "\n"
}

type page struct {
	Facts
	// verdict is zero if the objective, as it is worded now, has had none. cited is the evidence of its time.
	verdict journal.Judgement
	judged  string
	cited   evidence.Index

	// round are the ids of the checks that ran as one.
	round []string
	// findingsTook is how many bytes the findings have used.
	findingsTook int

	shown      map[string]bool
	paragraphs []string
	err        error
}

// Render fails only if the journal cannot be read.
func Render(f Facts) (string, error) {
	if f.Goal == nil {
		return Missing("no Goal is set in this session; -c opens the latest one."), nil
	}
	p, err := newPage(f)
	if err != nil {
		return "", err
	}
	p.summary()
	p.requirements()
	p.checks()
	p.protected()
	p.changes()
	p.rejections()
	p.wholeObjective()
	return strings.Join(p.paragraphs, "\n\n") + "\n", p.err
}

func newPage(f Facts) (*page, error) {
	r, cited, err := f.Evidence.Verdict()
	if err != nil {
		return nil, err
	}
	p := &page{Facts: f, cited: cited, shown: map[string]bool{}}
	if r != nil && r.Judgement.Revision == f.Goal.Revision {
		p.verdict, p.judged = *r.Judgement, r.At.UTC().Format("2006-01-02 15:04 UTC")
	}
	p.round = p.verdict.Checks
	return p, nil
}

func (p *page) add(paragraphs ...string) { p.paragraphs = append(p.paragraphs, paragraphs...) }

// verified goes by the status, since a pause or a crash can keep an acceptance from taking effect.
func (p *page) verified() bool { return p.Goal.Status == goal.Complete }

func (p *page) summary() {
	g, v := p.Goal, p.verdict
	var rows []string
	row := func(label, text string) {
		if text != "" {
			rows = append(rows, "- **"+label+":** "+text)
		}
	}
	row("Objective", p.objectiveInBrief())
	if g.Revision > 1 {
		row("Revision", fmt.Sprintf("%d; the user edited the Goal after setting it", g.Revision))
	}
	if p.verified() {
		p.add("## Goal verified complete")
		row("Verdict", prose(g.Reason, reasonChars))
		row("Proof", p.kindOfProof())
	} else {
		p.add("## Goal not complete: " + prose(g.StatusInFull(), lineChars))
		row("Reason", prose(g.Reason, reasonChars))
		row("Obstacle, in the model's words", prose(g.Obstacle, reasonChars))
		row("The model's last words", prose(g.LastWords, objectiveChars))
		if g.Proposal != nil {
			row("Proposed", string(g.Proposal.Status)+", not yet judged")
		}
	}
	if v.Verifier != "" && (p.verified() || g.Status == goal.Blocked || v.Decision == goal.Reject) {
		row("Verifier", code(v.Verifier)+", "+p.judged)
	}
	used := g.Work()
	if g.SideTokens.Used > 0 {
		used += ", and " + plain.Count(g.SideTokens.Used) + " in side calls"
	}
	row("Used", used)
	row("Cost", prose(g.CostInWords(), reasonChars))
	if p.verified() && v.Fingerprint != "" && p.Now.Fingerprint != "" && v.Fingerprint != p.Now.Fingerprint {
		p.add(Outdated)
	}
	p.findings()
	p.add(strings.Join(rows, "\n"))
}

func (p *page) requirements() {
	v, title, room := p.verdict, "### Requirements", requirementBytes-p.findingsTook
	switch {
	case p.verified() && len(v.Requirements) == 0:
		p.add(title, "The verifier listed none.")
		if refs := v.Proposal.Refs; len(refs) > 0 {
			p.add("The working model cited:", list(refs, 0, room, func(id string) string { return p.cite(id, "  ") }))
		}
		return
	case p.verified():
	case len(v.Requirements) == 0:
		return
	case v.Decision == goal.Reject:
		title = "### Requirements of the rejected proposal (" + prose(string(v.Proposal.Status), lineChars) + ")"
	case p.Goal.Status == goal.Blocked:
		title = "### Grounds for being blocked"
	default:
		return
	}
	// The unmet come first, so that they are never the ones left out.
	unmet := slices.DeleteFunc(slices.Clone(v.Requirements), func(r journal.Requirement) bool { return r.Met })
	met := slices.DeleteFunc(slices.Clone(v.Requirements), func(r journal.Requirement) bool { return !r.Met })
	p.add(title, list(slices.Concat(unmet, met), 0, room, p.requirement))
}

func (p *page) requirement(r journal.Requirement) string {
	mark := "✗ **Not met:** "
	if r.Met {
		mark = "✓ "
	}
	lines := []string{mark + prose(r.Requirement, lineChars)}
	for _, id := range r.Evidence[:min(len(r.Evidence), citations)] {
		lines = append(lines, p.cite(id, "    "))
	}
	if more := len(r.Evidence) - citations; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	} else if len(r.Evidence) == 0 && r.Met {
		lines = append(lines, "no record cited")
	}
	return strings.Join(lines, "\n  - ")
}

func (p *page) protected() {
	globs := p.Goal.Protect
	if len(globs) == 0 {
		return
	}
	p.add("### Protected paths", list(globs, 0, pathBytes, code))
	switch {
	case p.Uncompared != nil:
		p.add("They cannot be compared now: " + prose(p.Uncompared.Error(), lineChars))
	case len(p.Violations) > 0:
		p.add("**These now differ from when they were protected:**", list(p.Violations, 0, pathBytes, func(v workspace.Violation) string {
			return string(v.Status) + " " + code(v.Path)
		}))
	default:
		p.add("No matching file differs from when it was protected.")
	}
}

func (p *page) changes() {
	c := p.Changes
	p.add("### Changed files")
	switch {
	case c.Unknown != "":
		p.add("Unknown, and so is whether any evidence is stale: " + prose(c.Unknown, lineChars))
	case len(c.Files)+c.OmittedFiles == 0:
		p.add("None since the Goal was set.")
	default:
		p.add(list(c.Files, c.OmittedFiles, pathBytes, func(f workspace.File) string {
			text := string(f.Status) + " " + code(f.Path)
			if f.NewlyIgnored {
				text += ", **newly ignored**"
			}
			if f.Note != "" {
				text += ": " + prose(f.Note, lineChars)
			}
			return text
		}))
	}
}

func (p *page) rejections() {
	newest, earlier, err := p.Evidence.Rejections(rejections)
	p.err = cmp.Or(p.err, err)
	if len(newest) == 0 {
		p.add("No proposal was rejected.")
		return
	}
	title := "### Rejections"
	if earlier > 0 {
		title += fmt.Sprintf(" (the last %d of %d)", len(newest), earlier+len(newest))
	}
	var lines []string
	for i, v := range newest {
		by := "qed"
		if v.Verifier != "" {
			by = "the verifier"
		}
		lines = append(lines, fmt.Sprintf("%d. By %s: %s", earlier+i+1, by, prose(v.Reason, lineChars)))
	}
	p.add(title, strings.Join(lines, "\n"))
}
