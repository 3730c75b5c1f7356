package checks

import (
	"context"
	"slices"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/findings"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/workspace"
)

// PassesInARow is how often a flaky check must pass.
const PassesInARow = 3

// FailedOn lists the checks that have failed in the workspace on the files that it held in the given state.
// It goes by the model's own runs too, since retrying a flaky check until it passes is the usual way to meet one.
func FailedOn(ctx context.Context, j *job.Job, state workspace.State) (commands []string) {
	index := j.Ledger.View().Evidence
	failures := slices.DeleteFunc(index.Runs(j.Goal.Checks), func(run evidence.Run) bool {
		return !run.Failed || run.InFreshCopy || !sameFiles(run, state)
	})
	if len(failures) == 0 {
		return nil
	}
	// An install changes no file that the snapshot sees, and yet explains a new result.
	lastIgnored, err := findings.LastIgnoredChange(ctx, j)
	if err != nil {
		return nil
	}
	for _, run := range failures {
		if !lastIgnored.After(run.Ended) {
			commands = append(commands, run.Command)
		}
	}
	return commands
}

func sameFiles(run evidence.Run, state workspace.State) bool {
	// New files that the run itself left are its output. A file that it rewrote, as a formatter does, is not.
	untouched := !state.LastChange.After(run.Ended) && !state.LastEdit.After(run.Began)
	return state.Known() && (run.Files == state.Fingerprint || untouched)
}
