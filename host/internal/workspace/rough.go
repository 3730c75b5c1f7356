package workspace

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// roughTotalBytes bounds what is read for all rough comparisons together.
const roughTotalBytes = 2 * maxFileBytes

// readRoughly fills those of diffs that are marked rough.
func (v view) readRoughly(ctx context.Context, diffs []diff, limit int) error {
	budget := int64(roughTotalBytes)
	for i := range diffs {
		d := &diffs[i]
		if !d.rough {
			continue
		}
		if d.size() > budget {
			d.text = []byte("[not compared: the changes are too large]\n")
			continue
		}
		budget -= d.size()
		var old, now []byte
		if d.old != nil {
			if err := v.store.originals(ctx, []change{d.change}, func(_ change, data []byte) { old = data }); err != nil {
				return err
			}
		}
		if d.now != nil {
			now, _ = contents(nil, join(v.dir, d.path), d.now.Stamp) // A file that has just gone is empty.
		}
		if d.looksBinary(old) || d.looksBinary(now) {
			d.text = []byte(binaryDiff)
			continue
		}
		d.text, d.lines = compareRoughly(old, now, limit)
	}
	return nil
}

// looksBinary follows git, which looks for a NUL near the start, and then readDisguised.
func (d *diff) looksBinary(data []byte) bool {
	const start = 8000
	hasNUL := bytes.IndexByte(data[:min(len(data), start)], 0) >= 0
	return hasNUL && (d.rank >= rankOther || !utf8.Valid(data))
}

// compareRoughly lists the lines that only one side has, in time that grows no faster than the texts.
// It returns up to about limit bytes of that list, and the number of lines in all of it.
func compareRoughly(old, now []byte, limit int) (text []byte, lines int) {
	// surplus is how many more times a line is in old than in now.
	surplus := map[uint64]int32{}
	for line := range bytes.Lines(old) {
		surplus[xxhash.Sum64(line)]++
	}
	for line := range bytes.Lines(now) {
		surplus[xxhash.Sum64(line)]--
	}
	only := func(side []byte, mark byte, sign int32) (listed []byte, count int) {
		for line := range bytes.Lines(side) {
			key := xxhash.Sum64(line)
			if surplus[key]*sign <= 0 {
				continue
			}
			surplus[key] -= sign
			count++
			if len(listed) < limit {
				line = bytes.TrimSuffix(line[:min(len(line), limit)], []byte("\n"))
				listed = fmt.Appendf(listed, "%c%s\n", mark, line)
			}
		}
		return listed, count
	}
	gone, removed := only(old, '-', 1)
	come, added := only(now, '+', -1)
	if added+removed == 0 {
		return []byte("[a large file: the same lines, in another order]\n"), 1
	}
	text = fmt.Appendf(nil, "[a large file, compared without regard to order: %d lines added, %d removed]\n", added, removed)
	return append(append(text, come...), gone...), 1 + added + removed
}
