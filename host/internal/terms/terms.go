// Package terms turns a line that sets, edits or resumes a Goal into the change that it asks for.
// It checks that the Goal may be set, takes its baseline, and words what the user is agreeing to. It applies nothing.
package terms

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/settings"
)

const longObjectiveChars = 1200

// A Change is one that the user has asked for or approved. The session applies it.
type Change struct {
	ledger.Change
	// Attachment and Images go to the model with the next automatic turn.
	Attachment string
	Images     []event.Image
	// Then, if not nil, hears whether the change was applied, and returns the error that is left to report.
	Then func(error) error
}

// Of is the change that is e alone.
func Of(e goal.Event) *Change { return &Change{Change: ledger.Change{Event: e}} }

// Set prepares the change for a line that sets or edits the Goal.
func Set(ctx context.Context, p job.Parts, line goal.Line) (change *Change, err error) {
	c, view := p.Config(), p.Ledger.View()
	if err := Admit(p, line, view.State.Goal); err != nil {
		return nil, err
	}
	p.Ledger.Notify(line.Warnings...)
	line.Attachment = fitAttachment(p, line, view.State.Goal)
	for _, check := range line.Checks {
		if err := permit.SyntaxError(check); err != nil {
			p.Ledger.Notify(fmt.Sprintf("The check `%s` does not look like valid bash (%v), so it may never pass. /goal edit --check replaces it.", plain.Line(check, 80), err))
		}
	}
	if line.Verb == goal.VerbEdit {
		change = Of(line.Edit())
		if line.Protect != nil {
			change.Baseline, err = view.Baseline.Protecting(ctx, c.Home, p.Dir.Path, line.Protect)
		}
	} else {
		change, err = replace(ctx, p, line)
	}
	if err != nil {
		return nil, err
	}
	change.Terms = func(card *goal.Card, g *goal.Goal) { addTerms(card, g, p.Config().Mode, p.Person.CanPermit) }
	return change, nil
}

func replace(ctx context.Context, p job.Parts, line goal.Line) (_ *Change, err error) {
	defer func() {
		if err != nil {
			withdraw(p)
		}
	}()
	if err := begin(ctx, p, line); err != nil {
		return nil, err
	}
	c := p.Config()
	skills := c.Skills()
	ledger.ReclaimSnapshots(c.Home)
	taken, err := baseline.Take(ctx, c.Home, p.Dir.Path, line.Protect, skills)
	if err != nil {
		return nil, err
	}
	taken.ReadContext(p.Dir.Path, p.Dir.Policy())
	if taken.Missing != "" && line.Fresh {
		return nil, refusal.New("--fresh needs a snapshot to tell what a commit would hold, and there is none: %s", taken.Missing)
	}
	if taken.Missing != "" {
		p.Ledger.Notify("The Goal runs without a snapshot, so with no diff, undo or staleness: " + taken.Missing + ".")
	}
	set := line.Set(strings.ToLower(rand.Text()[:12]), hooksFor(line, skills), c.Limits())
	set.Baseline = c.BaselineTime > 0
	change := Of(set)
	change.Baseline = taken
	change.Then = func(err error) error {
		// The snapshot of the Goal that is replaced stays, for /goal history.
		if err != nil {
			taken.Discard()
			withdraw(p)
		}
		return err
	}
	return change, nil
}

// hooksFor leaves out the bundled hooks where there is no check, since that is all that they look at.
func hooksFor(line goal.Line, skills *lua.Catalog) []string {
	return slices.DeleteFunc(skills.Hooks(), func(id string) bool { return len(line.Checks) == 0 && lua.IsBundled(id) })
}

// Resume prepares the change for a line that resumes the Goal.
func Resume(p job.Parts, line goal.Line) (*Change, error) {
	c, view := p.Config(), p.Ledger.View()
	if err := c.NeedTrust(); err != nil {
		return nil, err
	}
	if err := needPrices(c, view.State.Goal, line.Limits); err != nil {
		return nil, err
	}
	warnOfOthers(p)
	change := Of(goal.Resume{Options: line.Limits, Settings: c.Limits(), Evidence: view.Evidence.Last()})
	if g := view.State.Goal; g != nil && g.BlamedHooks != nil {
		var accepted []string
		change.Baseline, accepted = view.Baseline.Repinned(c.Skills(), g)
		for _, id := range accepted {
			p.Ledger.Notify("Accepting the changed skill " + id + " as it now is.")
		}
	}
	return change, nil
}

// Admit refuses a line that sets or edits a Goal, if it must be refused.
func Admit(p job.Parts, line goal.Line, present *goal.Goal) error {
	c := p.Config()
	if err := admitOver(line, present, isPersonThere(p)); err != nil {
		return err
	}
	if err := c.NeedTrust(); err != nil {
		return err
	}
	if err := needPrices(c, nil, line.Limits); err != nil {
		return err
	}
	most := mostBytes(p)
	if size := len(line.Objective) + len(strings.Join(line.Checks, "")); size >= most {
		err := refusal.New("the objective is %d bytes and must be under %d, a quarter of a request; put the detail in a file and name that", size, most)
		return refusal.About(refusal.Objective, err)
	}
	for _, command := range slices.Concat(line.Checks, line.Setup) {
		option := refusal.Topic("--setup")
		if slices.Contains(line.Checks, command) {
			option = "--check"
		}
		if p.Ledger.Mask(command) != command {
			return refusal.About(option, refusal.New("a check or set-up holds a provider's key, which a session never stores; name its variable instead"))
		}
		if err := p.Dir.AdmitCheck(command); err != nil {
			return refusal.About(option, err)
		}
	}
	return nil
}

// mostBytes bounds all that a Goal sends with every turn.
func mostBytes(p job.Parts) int {
	c := p.Config()
	return min(evidence.RequestBytes(c.LLM.Room(c.Worker)), c.EvidenceBytes()) / 4
}

// fitAttachment returns as much of the piped text as the Goal can keep. The next turn gets all of it in any case.
func fitAttachment(p job.Parts, line goal.Line, present *goal.Goal) string {
	objective := line.Objective
	if objective == "" {
		objective = present.Objective
	}
	const least = 200
	room := max(mostBytes(p)-len(objective)-len(strings.Join(line.Checks, "")), least)
	if len(line.Attachment) > room {
		p.Ledger.Notify(fmt.Sprintf("The piped text is %d bytes, and the Goal keeps %d of them, from its start and its end. To keep it all, save it to a file and name that.", len(line.Attachment), room))
	}
	return plain.Cut(line.Attachment, room)
}

// needPrices refuses a cost window unless the calls of every model that works on the Goal can be priced.
// g is nil for a new Goal.
func needPrices(c *project.Config, g *goal.Goal, options goal.Limits) error {
	if !g.NeedsPrices(options) {
		return nil
	}
	for _, model := range []settings.Model{c.Worker, c.Verifier(), c.Checkpointer()} {
		if err := c.LLM.NeedPrice(model); err != nil {
			return refusal.About("--max-cost", err)
		}
	}
	return nil
}

// addTerms tells a user who has just set or edited g what they have signed up for.
func addTerms(card *goal.Card, g *goal.Goal, mode permit.Mode, canAsk bool) {
	card.Add("Skill", g.Hooks...)
	card.Add("Limits", cmp.Or(g.Windows(), "none"))
	card.Add("Approval", string(mode)+consequence(mode, g, canAsk))
	if len(g.Checks) == 0 {
		card.Add("Note", "There is no --check, so completion rests on the verifier model alone.")
	}
	if len(g.Setup) > 0 && !g.Fresh {
		card.Add("Note", "There is no --fresh, so the set-up runs only if this is a worktree of qed's.")
	}
	if utf8.RuneCountInString(g.Objective+g.Attachment) > longObjectiveChars {
		card.Add("Note", "The objective is over 1,200 characters, and is re-sent every turn.")
	}
}

// consequence says how the approval mode will hold g up, if it will.
func consequence(mode permit.Mode, g *goal.Goal, canAsk bool) string {
	var gated string
	switch mode {
	case permit.Plan:
		return ": it can only read; edits and commands will be denied."
	case permit.Default:
		gated = "edits and commands"
	case permit.AutoEdit:
		gated = "commands"
	default:
		return ""
	}
	if len(g.Checks) > 0 {
		gated += " other than the checks"
	}
	if canAsk {
		return ": it will stop and ask before " + gated + ". /approval-mode sandbox or yolo lets it work alone."
	}
	return ": " + gated + " will be denied, as nobody is here to ask. --approval-mode sandbox or --yolo lets it work alone."
}
