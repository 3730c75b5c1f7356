package receipt

import (
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// maxBytes is a little under what a pull request's description may hold.
const maxBytes = 65_000

// hasLongObjective reports whether the summary's one line cannot show the objective as it is.
func (p *page) hasLongObjective() bool {
	return strings.Contains(p.Goal.Objective, "\n") || len([]rune(p.Goal.Objective)) > objectiveChars
}

func (p *page) objectiveInBrief() string {
	g := p.Goal
	text := prose(g.Objective, objectiveChars)
	if p.hasLongObjective() {
		first, _, _ := strings.Cut(g.Objective, "\n")
		text = prose(strings.TrimLeft(first, "# "), lineChars) + " (in full at the end)"
	}
	if g.File != "" {
		text += ", from " + code(g.File)
	}
	return text
}

// wholeObjective comes last, because it takes whatever room the proof has left.
func (p *page) wholeObjective() {
	type part struct{ title, text string }
	var parts []part
	if p.hasLongObjective() {
		parts = append(parts, part{"### The objective in full", p.Goal.Objective})
	}
	if p.Goal.Attachment != "" {
		parts = append(parts, part{"### Attached to the objective", p.Goal.Attachment})
	}
	for i, part := range parts {
		room := (maxBytes - len(strings.Join(p.paragraphs, "\n\n"))) / (len(parts) - i)
		p.add(part.title, quoted(part.text, room-len(part.title)))
	}
}

// quoted sets text as a block of code in about size bytes, so that it keeps its lines and none of it acts as markup.
func quoted(text string, size int) string {
	// A longer run of backticks than this would make the fence take the room.
	const longestRun = "``````````"
	text = strings.ReplaceAll(plain.Safe(text), longestRun, longestRun+" ")
	text = plain.Cut(text, max(size-4*len(longestRun), lineChars))
	return strings.TrimPrefix(block("", []string{text}), "\n")
}
