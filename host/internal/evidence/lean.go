package evidence

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// maxContextBytes keeps a long AGENTS.md from costing more than the dropped arguments save.
const maxContextBytes = 8000

// dropRepeated takes out of item what another part of the packet already shows in full.
func (c *chooser) dropRepeated(item *Item) {
	if item.Proof == journal.UserInput && isCopy(item.Content, c.packet.Goal.Attachment) {
		item.Content = "[The text of `goal.attachment`.]"
		return
	}
	if item.IsError || item.Tool != "edit" && item.Tool != "write_file" {
		return
	}
	var args struct {
		Path string `json:"file_path"`
	}
	if json.Unmarshal(item.Args, &args) == nil && c.showsWholeDiff(args.Path) {
		item.Args, item.Content = plain.JSON(args), "[Done; see `changes`.]"
	}
}

// isCopy reports whether content, which may be cut in the middle, is the attachment with at most a label around it.
func isCopy(content, attachment string) bool {
	const sample, label = 800, 60
	return len(attachment) > sample &&
		strings.Contains(plain.Head(content, sample+label), plain.Head(attachment, sample)) &&
		strings.Contains(plain.Tail(content, sample+label), plain.Tail(attachment, sample))
}

// showsWholeDiff is false for a file that is ignored, lies outside the workspace or was put back.
// The arguments of the call are then the only trace of what was written.
func (c *chooser) showsWholeDiff(path string) bool {
	if rel, err := filepath.Rel(c.dir, path); err == nil && filepath.IsAbs(path) {
		path = rel
	}
	path = filepath.Clean(path)
	return slices.ContainsFunc(c.packet.Changes.Files, func(f workspace.File) bool { return f.Whole && f.Path == path })
}

// takeContext shares the given bytes among the files, and passes on what a short one leaves over.
func (c *chooser) takeContext(docs []workspace.Document, share int) {
	const key, least = len(`,"context":[]`), 200
	share = min(share, c.room) - key
	docs = slices.Clone(docs)
	shortestFirst := make([]*workspace.Document, len(docs))
	for i := range docs {
		shortestFirst[i] = &docs[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *workspace.Document) int { return len(a.Text) - len(b.Text) })
	for i, doc := range shortestFirst {
		allowed := share / (len(docs) - i)
		whole := doc.Text
		// Escapes make the JSON longer than the text, by an amount that only trying can tell.
		for size := allowed; len(plain.JSON(doc)) >= allowed && doc.Text != ""; size = size * 9 / 10 {
			doc.Text = ""
			if size >= least {
				doc.Text = plain.Cut(whole, size)
			}
		}
		if doc.Text != "" {
			share -= len(plain.JSON(doc)) + 1
		}
	}
	c.packet.Context = slices.DeleteFunc(docs, func(doc workspace.Document) bool { return doc.Text == "" })
	if len(c.packet.Context) > 0 {
		c.room -= key + len(plain.JSON(c.packet.Context))
	}
}
