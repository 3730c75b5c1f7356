package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// A Status says how a file differs from how it was.
type Status string

// The statuses. A file is Touched if it was written, but holds what it held before.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Touched  Status = "touched and put back"
)

// A File is one that has changed.
type File struct {
	Path   string `json:"path"` // in the workspace; quoted if it is not printable
	Status Status `json:"status"`
	// NewlyIgnored is set if a .gitignore written since the snapshot matches it.
	NewlyIgnored bool   `json:"newlyIgnored,omitempty"`
	Note         string `json:"note,omitempty"`
	Diff         string `json:"diff,omitempty"`
	// Whole is set if Diff shows every line that changed, in its place.
	Whole bool `json:"-"`
}

// Changes is the account of the work that the verifier reads.
type Changes struct {
	Files        []File `json:"files,omitempty"`        // the most telling first
	OmittedFiles int    `json:"omittedFiles,omitempty"` // changed but not listed
	OmittedDiffs int    `json:"omittedDiffs,omitempty"` // listed, but with no room for a diff
	CutDiffs     int    `json:"cutDiffs,omitempty"`
}

// Files lists every changed file by path, without diffs. It runs no git.
func (s *Snapshot) Files(ctx context.Context) ([]File, error) {
	v, err := s.look(ctx)
	var files []File
	for _, c := range v.changes {
		files = append(files, c.describe())
	}
	return files, err
}

func (c change) status() Status {
	switch {
	case c.old == nil:
		return Added
	case c.now == nil:
		return Deleted
	}
	return Modified
}

func (c change) describe() File {
	f := File{Path: printable(c.path), Status: c.status()}
	switch {
	case c.now == nil:
	case c.now.Stamp.isLink():
		f.Note = "a symbolic link"
	case c.old != nil && c.old.Stamp.isLink():
		f.Note = "was a symbolic link"
	case c.old != nil && c.old.Stamp.perm() != c.now.Stamp.perm():
		f.Note = fmt.Sprintf("mode %o, was %o", c.now.Stamp.perm(), c.old.Stamp.perm())
	}
	return f
}

const (
	// envelope is room for the JSON around the files, with all three counts.
	envelope = 80
	// leastDiff is the room below which a diff would say nothing.
	leastDiff = 400
)

// Changes describes the changes in at most maxBytes of plain.JSON, given at
// least 100. The list may take half; the diffs share the rest.
func (s *Snapshot) Changes(ctx context.Context, maxBytes int) (Changes, error) {
	v, err := s.look(ctx)
	if err != nil {
		return Changes{}, err
	}
	lost, err := v.lost(ctx)
	if err != nil {
		return Changes{}, err
	}
	out := Changes{OmittedFiles: len(v.changes)}
	room := maxBytes - envelope
	var diffs []diff
	for _, c := range v.ranked() {
		f := c.describe()
		why := c.noPatch(lost)
		f.NewlyIgnored, f.Note = c.newlyIgnored, cmp.Or(why, f.Note)
		size := len(plain.JSON(f)) + len(",")
		if room-size < (maxBytes-envelope)/2 {
			break
		}
		if why == "" && (c.old == nil || c.now == nil || c.old.ID != c.now.ID) {
			diffs = append(diffs, diff{ranked: c, index: len(out.Files)})
		}
		room -= size
		out.Files = append(out.Files, f)
		out.OmittedFiles--
	}

	// On average a diff gets twice the least, as the weights are uneven.
	shown := min(len(diffs), max(0, room+leastDiff)/(2*leastDiff))
	out.OmittedDiffs = len(diffs) - shown
	diffs = diffs[:shown]
	if err := v.readAll(ctx, diffs, room); err != nil {
		return Changes{}, err
	}
	room = out.share(diffs, room)
	return out, v.widen(ctx, &out, diffs, min(room, maxBytes/3))
}

// share divides room by weight, and passes on what a short diff leaves over. It returns what is left in the end.
func (c *Changes) share(diffs []diff, room int) int {
	diffs = slices.Clone(diffs)
	weights := 0
	for _, d := range diffs {
		weights += d.weight()
	}
	slices.SortStableFunc(diffs, func(a, b diff) int { return cmp.Compare(len(a.text)*b.weight(), len(b.text)*a.weight()) })
	for _, d := range diffs {
		allowed := room * d.weight() / weights
		weights -= d.weight()
		text := string(d.text)
		fits := cost(text) <= allowed
		c.Files[d.index].Whole = fits && !d.rough && text != binaryDiff
		if !fits {
			cut := func(n int) string {
				head := plain.Head(text, n)
				return fmt.Sprintf("%s\n[cut: %d more lines]", head, d.lines-strings.Count(head, "\n"))
			}
			n := sort.Search(min(len(text), allowed), func(n int) bool { return cost(cut(n)) > allowed })
			if n == 0 {
				c.OmittedDiffs++
				continue
			}
			text = cut(n - 1)
			c.CutDiffs++
		}
		c.Files[d.index].Diff = text
		room -= cost(text)
	}
	return room
}

// cost is the bytes that a diff takes in the JSON of its file.
func cost(diff string) int { return len(`,"diff":`) + len(plain.JSON(diff)) }

// widen spends room on the whole functions around the hunks of source files, the most telling files first.
func (v view) widen(ctx context.Context, c *Changes, diffs []diff, room int) error {
	// A function that is longer than this would bury the lines that changed.
	const mostAdded = 8000
	var wide []diff
	for _, d := range diffs {
		if _, isSource := languages[path.Ext(d.path)]; isSource && d.status() == Modified && c.Files[d.index].Whole {
			wide = append(wide, diff{ranked: d.ranked, index: d.index})
		}
	}
	// One byte over what could be used shows that a text was cut, since it then does not fit.
	limit := room + len(plain.JSON(c)) + 1
	if err := v.readDiffs(ctx, wide, limit, "--function-context"); errors.Is(err, errSlow) {
		return nil
	} else if err != nil {
		return err
	}
	for _, d := range wide {
		f := &c.Files[d.index]
		if added := cost(string(d.text)) - cost(f.Diff); added > 0 && added <= min(room, mostAdded) {
			f.Diff = string(d.text)
			room -= added
		}
	}
	return nil
}
