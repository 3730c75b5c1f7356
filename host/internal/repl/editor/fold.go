package editor

import (
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// lineBreak stands for a line feed in folded text.
const lineBreak = "␤"

// Folds let a one-line editor hold any text, by standing a label in for what it could not show.
type Folds struct {
	// pairs is each label, then its text.
	pairs         []string
	pastes, texts int
}

// Fold returns a short, printable line that [Folds.Unfold] turns back into text.
func (f *Folds) Fold(text string) string { return f.fold(text, "paste", &f.pastes, 400, 2) }

// Own is [Folds.Fold] for the user's own writing, more of which is left open to editing.
func (f *Folds) Own(text string) string { return f.fold(text, "text", &f.texts, 1500, 30) }

// Open is [Folds.Fold] for text that the user has asked to edit, which is folded only if it cannot be shown.
func (f *Folds) Open(text string) string { return f.fold(text, "text", &f.texts, len(text), len(text)) }

func (f *Folds) fold(text, kind string, count *int, mostBytes, mostBreaks int) string {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	printable := plain.Safe(text) == text && !strings.ContainsAny(text, "\t"+lineBreak+marker)
	if printable && len(text) <= mostBytes && lines-1 <= mostBreaks {
		return strings.ReplaceAll(text, "\n", lineBreak)
	}
	size := fmt.Sprintf("%d lines", lines)
	if lines == 1 {
		size = fmt.Sprintf("%d bytes", len(text))
	}
	*count++
	label := fmt.Sprintf("[%s %d: %s]", kind, *count, size)
	f.pairs = append(f.pairs, label, text)
	return label
}

// Unfold restores the text behind each label and line break.
func (f *Folds) Unfold(line string) string {
	return strings.NewReplacer(append([]string{lineBreak, "\n"}, f.pairs...)...).Replace(line)
}
