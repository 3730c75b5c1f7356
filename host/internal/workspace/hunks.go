package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// languages maps the extensions of source files to the names of git's patterns for the start of a function.
// Under "default", one starts at any line that begins with a letter.
var languages = map[string]string{
	".go": "golang", ".py": "python", ".rs": "rust", ".rb": "ruby", ".php": "php", ".pl": "perl", ".cs": "csharp",
	".java": "java", ".kt": "kotlin", ".ex": "elixir", ".exs": "elixir", ".sh": "bash",
	".c": "cpp", ".h": "cpp", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp",
	".js": "default", ".jsx": "default", ".mjs": "default", ".cjs": "default", ".ts": "default", ".tsx": "default",
	".lua": "default", ".swift": "default", ".scala": "default", ".zig": "default", ".dart": "default",
}

// languageAttributes has git use each pattern for the files that readDiffs names after it.
func languageAttributes() string {
	var b strings.Builder
	for _, language := range slices.Compact(slices.Sorted(maps.Values(languages))) {
		fmt.Fprintf(&b, "*.%[1]s diff=%[1]s\n", language)
	}
	return b.String()
}

// A diff holds the start of the hunks of one listed file.
type diff struct {
	ranked
	index int // in Changes.Files
	text  []byte
	lines int // in all
	// rough is set if text lists lines without their places, or nothing at all.
	rough bool
}

const binaryDiff = "[binary]\n"

// Git's time grows much faster than a file whose lines have moved: a shuffled 20 MB takes it over half a minute.
// So it gets only so many bytes, counting both sides, and the rest is compared in one pass.
const (
	gitFileBytes  = 1 << 20
	gitTotalBytes = 4 << 20
	// gitTime is for the rare text that is slow even within those sizes.
	gitTime = 2 * time.Second
)

var errSlow = errors.New("the comparison took too long")

func (c change) size() (n int64) {
	for _, f := range []*file{c.old, c.now} {
		if f != nil {
			n += f.Stamp.Size
		}
	}
	return n
}

// readAll fills each of diffs with up to limit bytes, in bounded time.
func (v view) readAll(ctx context.Context, diffs []diff, limit int) error {
	var exact []diff
	budget := int64(gitTotalBytes)
	for i, d := range diffs {
		if d.size() <= min(gitFileBytes, budget) {
			budget -= d.size()
			exact = append(exact, diff{ranked: d.ranked, index: i})
		}
		diffs[i].rough = true
	}
	err := v.readDiffs(ctx, exact, limit, "--unified=3")
	if err == nil {
		err = v.readDisguised(ctx, exact, limit)
	}
	if errors.Is(err, errSlow) {
		exact = nil
	} else if err != nil {
		return err
	}
	for _, d := range exact {
		into := &diffs[d.index]
		into.text, into.lines, into.rough = d.text, d.lines, false
	}
	return v.readRoughly(ctx, diffs, limit)
}

// readDisguised shows the test and build files that only a NUL makes binary to git, since they may run all the same.
func (v view) readDisguised(ctx context.Context, diffs []diff, limit int) error {
	var again []diff
	for i, d := range diffs {
		if string(d.text) == binaryDiff && d.rank < rankOther && d.now != nil {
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

// readDiffs keeps up to limit bytes of each. Git sees files named by number, so that no name needs to be parsed,
// and by language, so that it can tell where a function starts.
func (v view) readDiffs(ctx context.Context, diffs []diff, limit int, option string) error {
	list := make([]change, len(diffs))
	for i, d := range diffs {
		list[i] = d.change
	}
	name := func(i int) string { return strconv.Itoa(i) + "." + cmp.Or(languages[path.Ext(list[i].path)], "text") }
	ctx, cancel := context.WithTimeoutCause(ctx, gitTime, errSlow)
	defer cancel()
	return v.patch(ctx, list, name, languageAttributes(), option, func(r *bufio.Reader) error {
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
