package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workspace"
)

func refuseIfActive(p job.Parts) error {
	if g := p.Ledger.Goal(); g != nil && g.Status == goal.Active {
		return refusal.New("the Goal is active; /goal pause it before you undo")
	}
	return nil
}

// undoTask goes back to when the line's Goal was set, which also undoes every Goal after it.
func undoTask(r request, line goal.Line) (job.Task, error) {
	entry, err := numbered(r.Parts, line.Number)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, j *job.Job) error {
		if line.Number != 0 {
			j.Baseline = entry.Baseline
		}
		snapshot, err := j.Baseline.Snapshot()
		if err != nil {
			return err
		}
		plan, err := snapshot.PlanUndo(ctx)
		if err != nil {
			return err
		}
		if len(plan.Files) == 0 {
			j.Ledger.Print("There is nothing to undo.%s", listFiles(plan))
			return nil
		}
		j.Ledger.Print("Undo puts these files back as they were when the Goal was set, whoever changed them:%s", listFiles(plan))
		if goAhead, err := undoConfirmation.obtain(ctx, j, line.Yes); !goAhead {
			return err
		}
		return restore(ctx, j, snapshot, plan, "The user put the workspace's files back as they were when the Goal was set.")
	}, refuseIfActive(r.Parts)
}

// listFiles puts each file of a plan on a new line.
func listFiles(plan workspace.Plan) string {
	var b strings.Builder
	for _, f := range plan.Files {
		verb := "restore"
		if f.Status == workspace.Added {
			verb = "remove"
		}
		fmt.Fprintf(&b, "\n  %-8s %s", verb, f.Path)
	}
	for _, f := range plan.Skipped {
		fmt.Fprintf(&b, "\n  %-8s %s (%s)", "leave", f.Path, f.Note)
	}
	return b.String()
}

// A confirmation is a question to ask before anything is taken back.
type confirmation struct {
	// verb heads the question and agrees to it, and keep declines.
	verb, question, keep string
	// unasked is the command for when there is nobody to ask.
	unasked string
}

var undoConfirmation = confirmation{"Undo", "Put these files back? Their present state is saved first.", "Keep the changes", "/goal undo --yes"}

// obtain reports whether to go ahead. It asks unless the user has given --yes.
func (c confirmation) obtain(ctx context.Context, j *job.Job, yes bool) (bool, error) {
	if !yes {
		if !j.Person.CanAsk {
			return false, refusal.New("nothing has been changed; to go ahead, run %s", c.unasked)
		}
		if agreed, _ := j.Person.Confirm(ctx, c.verb, c.question, c.keep, c.verb); !agreed {
			j.Ledger.Print("Nothing has been changed.")
			return false, nil
		}
	}
	// The Goal may have been resumed while this waited.
	err := refuseIfActive(j.Parts)
	return err == nil, err
}

func restore(ctx context.Context, j *job.Job, snapshot *workspace.Snapshot, plan workspace.Plan, forModel string) error {
	if len(j.Dir.Shell.Alive()) > 0 {
		j.Ledger.Notify("Stopping what runs in the background, which could change files again.")
	}
	j.Dir.Shell.StopJobs()
	// The way back is shown and stored before any file is touched, since qed may be killed halfway.
	var unrecorded error
	plan.OnSaved = func(saved workspace.Saved) {
		j.Ledger.Print("The present files are saved. To get them back after the undo, run:")
		j.Ledger.Print("%s", saved.Command)
		unrecorded = errors.Join(j.TellModel(forModel), j.Ledger.Sync())
	}
	saved, err := snapshot.Undo(ctx, plan)
	switch {
	case saved.Command == "":
	case err != nil:
		j.Ledger.Notify("Undone in part.")
	default:
		j.Ledger.Notify("Undone.")
	}
	return errors.Join(err, unrecorded)
}
