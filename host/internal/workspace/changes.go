package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/plain"
)

// A Status says how a file differs from how it was.
type Status string

// The statuses. Only a protected file is ever Touched.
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
	out.OmittedDiffs, diffs = len(diffs)-shown, diffs[:shown]
	if err := v.readDiffs(ctx, diffs, room, "--unified=3"); err != nil {
		return Changes{}, err
	}
	if err := v.readDisguised(ctx, diffs, room); err != nil {
		return Changes{}, err
	}
	out.share(diffs, room)
	return out, nil
}

// A diff holds the start of the hunks of one listed file.
type diff struct {
	ranked
	index int // in Changes.Files
	text  []byte
	lines int // in all
}

const binaryDiff = "[binary]\n"

// readDisguised shows the test and build files that only a NUL makes binary to git, since they may run all the same.
func (v view) readDisguised(ctx context.Context, diffs []diff, limit int) error {
	const largest = 1 << 20
	var again []diff
	for i, d := range diffs {
		if string(d.text) == binaryDiff && d.rank < rankOther && d.now != nil && d.now.Stamp.Size <= largest {
			again = append(again, diff{ranked: d.ranked, index: i})
		}
	}
	err := v.readDiffs(ctx, again, limit, "--text")
	for _, d := range again {
		if utf8.Valid(d.text) {
			diffs[d.index].text, diffs[d.index].lines = d.text, d.lines
		}
	}
	return err
}

// readDiffs keeps up to limit bytes of each. Git sees files named by number, so
// that no name needs to be parsed.
func (v view) readDiffs(ctx context.Context, diffs []diff, limit int, option string) error {
	list := make([]change, len(diffs))
	for i, d := range diffs {
		list[i] = d.change
	}
	return v.patch(ctx, list, strconv.Itoa, option, func(r *bufio.Reader) error {
		var d *diff
		inHunks, atStart := false, true
		for {
			line, err := r.ReadSlice('\n')
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
			switch {
			case !atStart:
			case bytes.HasPrefix(line, []byte("diff --git ")):
				var i int
				if _, err := fmt.Sscanf(string(line), "diff --git a/%d", &i); err != nil {
					return err
				}
				d, inHunks = &diffs[i], false
			case bytes.HasPrefix(line, []byte("Binary files ")):
				line, inHunks = []byte(binaryDiff), true
			case bytes.HasPrefix(line, []byte("@@")):
				inHunks = true
			}
			if inHunks {
				d.text = append(d.text, line[:min(len(line), limit-len(d.text))]...)
				d.lines += bytes.Count(line, []byte("\n"))
			}
			atStart = err == nil
		}
	})
}

// share divides room by weight, and passes on what a short diff leaves over.
func (c *Changes) share(diffs []diff, room int) {
	weights := 0
	for _, d := range diffs {
		weights += d.weight()
	}
	slices.SortStableFunc(diffs, func(a, b diff) int { return cmp.Compare(len(a.text)*b.weight(), len(b.text)*a.weight()) })
	cost := func(text string) int { return len(`,"diff":`) + len(plain.JSON(text)) }
	for _, d := range diffs {
		allowed := room * d.weight() / weights
		weights -= d.weight()
		text := string(d.text)
		if cost(text) > allowed {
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
}
