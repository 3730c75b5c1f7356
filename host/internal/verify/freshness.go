package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// This file makes sure that the files which are called complete are those that passed the checks.

// maxHearings is how often one proposal is judged before a file that keeps changing is given up on.
const maxHearings = 3

// hasChecks counts those of skills too.
func (h *hearing) hasChecks() bool { return len(h.Goal.Checks)+len(h.Goal.Hooks) > 0 }

// checkAgain covers a file that changed after a check had read it.
// A check may rewrite a file at every run, which passes as long as nothing else was running.
func (h *hearing) checkAgain(ctx context.Context) error {
	if !h.hasChecks() || !h.mayHaveReadTooEarly() {
		return nil
	}
	return h.through(ctx, h.check, h.wasAlone)
}

func (h *hearing) mayHaveReadTooEarly() bool {
	// A later check can undo what an earlier one has passed.
	several := len(h.Goal.Checks) > 1
	switch {
	case !h.seen.Known():
		return several
	case h.seen.LastEdit.After(h.began):
		return true
	case h.busy:
		return h.seen.LastChange.After(h.began)
	}
	// Files that only the checks can have added are their output.
	return several && slices.ContainsFunc(h.seen.Since(h.before), func(f workspace.File) bool {
		return f.Status == workspace.Modified || f.Status == workspace.Deleted
	})
}

func (h *hearing) wasAlone(context.Context) error {
	if h.busy && h.seen.LastEdit.After(h.began) {
		h.reject(fmt.Sprintf("Files were rewritten during the checks, twice, while a command ran in the background: %s. Stop it, and propose again.",
			named(paths(h.seen.Since(h.before)))))
	}
	return nil
}

// lookAgain finds the files that changed between the end of the checks and the verdict.
func (h *hearing) lookAgain(ctx context.Context) error {
	if !h.hasChecks() {
		return nil
	}
	now, _ := h.Look(ctx)
	switch {
	case h.seen.Known() && !now.Known():
		h.unsettled = "the workspace, which can no longer be read"
	case h.seen.Known() && now.Fingerprint != h.seen.Fingerprint:
		h.unsettled = named(now.ChangedSince(h.seen))
	case h.seen.LastChange.After(h.checked):
		h.unsettled = named(paths(h.seen.Since(h.before)))
	}
	return nil
}

// untilSettled judges again for as long as files change during the verdict. The writer is often the user,
// so the working model gets a turn only if a command of its own is running, which it can stop.
func (h *hearing) untilSettled(judge func() error) error {
	for hearings := 1; ; hearings++ {
		if err := judge(); err != nil || h.unsettled == "" {
			return err
		}
		files := h.unsettled
		switch {
		case hearings < maxHearings:
			h.Ledger.Notify("The proposal is judged again, because this changed during the verdict: " + files + ".")
		case len(h.Dir.Shell.Alive()) > 0:
			h.reject("Files changed after the checks had run, each time: " + files + ". Stop the background command that writes there, and propose again.")
			return nil
		default:
			return fmt.Errorf("this changed during each of %d verdicts: %s. Stop what writes there, or have it write outside the workspace", hearings, files)
		}
		v := h.verdict
		v.Decision, v.Reason, v.Verifier, v.Requirements = "", "", "", nil
		h.unsettled, h.began = "", time.Time{}
	}
}

func paths(files []workspace.File) (names []string) {
	for _, f := range files {
		names = append(names, f.Path)
	}
	return names
}

// named lists files or commands. An empty list stands for a file that came and went, which leaves no name behind.
func named(names []string) string {
	return cmp.Or(plain.List(names, 10), "a file that is gone again")
}
