package terms

import (
	"context"
	"fmt"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// begin comes before a new Goal's snapshot. It records that the Goal is being set, and runs its set-up in a worktree.
// Both can take long, and without the record a kill would leave the older Goal as the one to resume.
func begin(ctx context.Context, p job.Parts, line goal.Line) error {
	setsUp := p.Project.Worktree != nil && len(line.Setup) > 0
	// A line that is refused must leave no record, so its globs are tried first, unless the set-up may make their files.
	if !setsUp {
		if _, err := new(baseline.Baseline).Protecting(ctx, p.Config().Home, p.Dir.Path, line.Protect); err != nil {
			return err
		}
	}
	warnOfOthers(p)
	if err := p.Ledger.NoteSetting(&line); err != nil || !setsUp {
		return err
	}
	for _, command := range line.Setup {
		if err := p.Dir.AdmitCheck(command); err != nil {
			return err
		}
		r, err := gate.RunCommand(ctx, &job.Job{Parts: p}, event.BySetup, p.Dir.CheckTool(), command)
		if err != nil {
			return err
		}
		if r.Failed() {
			return fmt.Errorf("the Goal is not set, because its set-up `%s` failed: %s", plain.Line(command, 80), plain.Line(plain.Tail(r.Output, 300), 300))
		}
	}
	return nil
}

// withdraw takes back the record that begin made, if a person has seen that the Goal was not set.
// Otherwise it stays, so that a script's /goal resume tries that Goal again.
func withdraw(p job.Parts) {
	if isPersonThere(p) && p.Ledger.View().Setting != nil {
		p.Ledger.Fail(0, p.Ledger.NoteSetting(nil))
	}
}

// warnOfOthers tells of a Goal that another session is running in the same folder.
func warnOfOthers(p job.Parts) {
	for _, other := range journal.Running(p.Config().Home, journal.In(p.Dir.Path)) {
		if other.ID != p.Ledger.ID() {
			p.Ledger.Notify(fmt.Sprintf("Another Goal is running in this folder (session %s), and each will take the other's edits for its own. "+
				"Start qed with --worktree NAME to give a Goal a folder and a branch to itself.", other.ID))
			return
		}
	}
}
