package command

import (
	"context"
	"errors"
	"strings"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/receipt"
	"github.com/qed/qed/host/internal/workspace"
)

const (
	// reportChangesBytes is room for about fifty files, the most telling first.
	reportChangesBytes = 6000
	maxPatchBytes      = 64 << 20
)

// Report returns the Goal's receipt as Markdown, in any status. With no Goal, the receipt says that.
func Report(ctx context.Context, p job.Parts) (string, error) {
	return report(ctx, p, p.Ledger.View().Latest())
}

func report(ctx context.Context, p job.Parts, entry ledger.Entry) (string, error) {
	f := receipt.Facts{Goal: entry.Goal, Evidence: entry.Evidence, Workspace: p.Dir.Path}
	if f.Goal == nil {
		return receipt.Render(f)
	}
	snapshot, err := entry.Baseline.Snapshot()
	if err == nil {
		f.Now, err = snapshot.State(ctx)
	}
	if err == nil {
		f.Changes.Changes, err = snapshot.Changes(ctx, reportChangesBytes)
	}
	if err != nil {
		f.Changes.Unknown = err.Error()
	}
	protected, err := entry.Baseline.CompareProtected(ctx, f.Goal, p.Dir.Path, workspace.Comparison{})
	f.Violations, f.Uncompared = protected.Violations, err
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return receipt.Render(f)
}

func showReport(ctx context.Context, r request, number int) error {
	entry, err := numbered(r.Parts, number)
	if err != nil {
		return err
	}
	text, err := report(ctx, r.Parts, entry)
	if err == nil {
		r.Ledger.Show(event.Output{Text: text, Format: event.Markdown})
	}
	return err
}

type patchBuffer struct{ text strings.Builder }

func (b *patchBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxPatchBytes {
		return 0, errors.New("the patch is over the limit of 64 MiB; /goal report lists the files")
	}
	return b.text.Write(p)
}

// Diff returns a patch from the latest Goal's snapshot to the present. It outlives /goal clear, as undo does.
func Diff(ctx context.Context, p job.Parts) (string, error) {
	return diff(ctx, p.Ledger.View().Baseline)
}

func diff(ctx context.Context, b *baseline.Baseline) (string, error) {
	snapshot, err := b.Snapshot()
	if err != nil {
		return "", err
	}
	var patch patchBuffer
	err = snapshot.Diff(ctx, &patch)
	return patch.text.String(), err
}

func showDiff(ctx context.Context, r request, number int) error {
	entry, err := numbered(r.Parts, number)
	if err != nil {
		return err
	}
	patch, err := diff(ctx, entry.Baseline)
	if err == nil {
		showPatch(r, patch, "No file has changed since the Goal was set.")
	}
	return err
}

func showPatch(r request, patch, ifEmpty string) {
	if patch == "" {
		r.Ledger.Notify(ifEmpty)
	} else {
		r.Ledger.Show(event.Output{Text: patch, Format: event.Patch})
	}
}
