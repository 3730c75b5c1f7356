package baseline

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/settings/textfile"
)

// maxContextBytes is as much of one context file as the verifier can be shown.
const maxContextBytes = 8000

// ReadContext records the context files of a trusted workspace in a Baseline that has just been taken.
// The working model can edit them, so the verifier must not read them later.
func (b *Baseline) ReadContext(dir string, policy permit.Policy) {
	sources := prompt.Sources{Workspace: dir, Trusted: true, Denied: func(path string) bool { return policy.Hides("read_file", path) }}
	for _, f := range sources.Project() {
		b.Context = append(b.Context, workspace.Document{Path: f.Path, Text: plain.Cut(f.Text, maxContextBytes)})
	}
}

// ContextFiles are those that ReadContext recorded, and then those of the folders in which files have changed.
// All are as they were when the Goal was set.
func (b *Baseline) ContextFiles(ctx context.Context, dir string, policy permit.Policy) []workspace.Document {
	if b == nil {
		return nil
	}
	files := slices.Clone(b.Context)
	if b.snapshot == nil {
		return files
	}
	nested, _ := b.snapshot.Guides(ctx, prompt.ContextFileNames...) // The changes say so if the snapshot is lost.
	for _, f := range nested {
		if !policy.Hides("read_file", filepath.Join(dir, f.Path)) {
			files = append(files, workspace.Document{Path: f.Path, Text: string(textfile.Decode([]byte(f.Text)))})
		}
	}
	return files
}
