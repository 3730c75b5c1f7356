package tool

import (
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
)

// mostCompared bounds each side of a comparison, which takes many times its size in memory.
const mostCompared = 256 << 10

// diff shows a change to a person. Of a very large one it shows the start, and says so.
func diff(p place, before, after string) string {
	skipped, before, after := changedPart(before, after)
	partial := len(before) > mostCompared || len(after) > mostCompared
	before, after = firstLines(before), firstLines(after)
	name := strings.TrimPrefix(p.shown, "/")
	unified, err := udiff.ToUnifiedDiff("a/"+name, "b/"+name, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		panic(err) // The edits were made from this very text.
	}
	for _, hunk := range unified.Hunks {
		hunk.FromLine += skipped
		hunk.ToLine += skipped
	}
	if !partial {
		return validUTF8(unified.String())
	}
	// The last hunk may show only that the two sides were cut at different lines.
	if n := len(unified.Hunks); n > 1 {
		unified.Hunks = unified.Hunks[:n-1]
	}
	return noted(validUTF8(unified.String()), "The change is too large to show in full. This is its start.") + "\n"
}

// changedPart drops the lines that both texts start and end with, but for some context. It counts those at the start.
func changedPart(before, after string) (skipped int, _, _ string) {
	start := 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	same := 0
	for same < min(len(before), len(after))-start && before[len(before)-1-same] == after[len(after)-1-same] {
		same++
	}
	start = strings.LastIndexByte(before[:start], '\n') + 1
	tail := before[len(before)-same:]
	_, tail, _ = strings.Cut(tail, "\n")
	for range udiff.DefaultContextLines {
		start = strings.LastIndexByte(before[:max(start-1, 0)], '\n') + 1
		_, tail, _ = strings.Cut(tail, "\n")
	}
	return strings.Count(before[:start], "\n"), before[start : len(before)-len(tail)], after[start : len(after)-len(tail)]
}

// firstLines returns the whole lines that fit in mostCompared. If not even one does, it returns a note in their place,
// because a line that is cut could end in a part of a key.
func firstLines(text string) string {
	if len(text) <= mostCompared {
		return text
	}
	if end := strings.LastIndexByte(text[:mostCompared], '\n'); end >= 0 {
		return text[:end+1]
	}
	return "[a line too long to show, " + versionOfText(text) + "]\n"
}
