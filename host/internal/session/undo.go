package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/workspace"
)

const maxPatchBytes = 64 << 20

type patchBuffer struct{ text strings.Builder }

func (b *patchBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxPatchBytes {
		return 0, errors.New("the patch is over the limit of 64 MiB; /goal report lists the files")
	}
	return b.text.Write(p)
}

// Diff returns a patch from the latest Goal's snapshot to the present. It outlives /goal clear, as undo does.
func (s *Session) Diff(ctx context.Context) (string, error) {
	snapshot, err := s.baselineNow().open()
	if err != nil {
		return "", err
	}
	var patch patchBuffer
	err = snapshot.Diff(ctx, &patch)
	return patch.text.String(), err
}

func (s *Session) showDiff(ctx context.Context) error {
	patch, err := s.Diff(ctx)
	switch {
	case err != nil:
		return err
	case patch == "":
		s.notify("No file has changed since the Goal was set.")
	default:
		s.events.emit(Output{Text: patch, Format: Patch})
	}
	return nil
}

func (s *Session) refuseIfActive() error {
	if g := s.Goal(); g != nil && g.Status == goal.Active {
		return refuse("the Goal is active; /goal pause it before you undo")
	}
	return nil
}

func (s *Session) undoCommand(ctx context.Context, in Input, yes bool) error {
	if err := s.refuseIfActive(); err != nil {
		return err
	}
	return s.aside(ctx, in.Text, func(ctx context.Context, j *job) error {
		snapshot, err := j.baseline.open()
		if err != nil {
			return err
		}
		plan, err := snapshot.PlanUndo(ctx)
		if err != nil {
			return err
		}
		s.print("%s", describePlan(plan))
		if len(plan.Files) == 0 {
			return nil
		}
		if !yes {
			if yes, err = s.confirmUndo(ctx); !yes {
				return err
			}
		}
		// It may have been resumed while this waited.
		if err := s.refuseIfActive(); err != nil {
			return err
		}
		return s.undo(ctx, j, snapshot, plan)
	})
}

func describePlan(plan workspace.Plan) string {
	var b strings.Builder
	if len(plan.Files) == 0 {
		b.WriteString("There is nothing to undo.")
	} else {
		b.WriteString("Undo puts these files back as they were when the Goal was set, whoever changed them:")
	}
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

func (s *Session) confirmUndo(ctx context.Context) (bool, error) {
	if s.options.UI.Ask == nil {
		return false, refuse("nothing has been changed; to go ahead, run /goal undo --yes")
	}
	const agree = "Undo"
	answers, err := s.ask(ctx, Question{Header: "Undo", Question: "Put these files back? Their present state is saved first.",
		Options: []Option{{Label: "Keep the changes"}, {Label: agree}}})
	if err == nil && answers[0] == agree {
		return true, nil
	}
	s.print("Nothing has been changed.")
	return false, nil
}

func (s *Session) undo(ctx context.Context, j *job, snapshot *workspace.Snapshot, plan workspace.Plan) error {
	if len(s.shell.Alive()) > 0 {
		s.notify("Stopping what runs in the background, which could change files again.")
	}
	s.shell.StopJobs()
	saved, err := snapshot.Undo(ctx, plan)
	if saved.Command == "" {
		return err
	}
	done := "Undone."
	if err != nil {
		done = "Undone in part."
	}
	s.print("%s To get back what was there a moment ago, run:", done)
	s.print("%s", saved.Command)
	return errors.Join(err, s.answerLeftovers(j),
		s.save(j, &journal.Record{Kind: journal.Prompt, Text: "The user put the workspace's files back as they were when the Goal was set."}))
}
