// Package editor holds what the user is typing: in liner at the prompt, and in a plain [Draft] while
// work runs. It never reads the terminal, and knows nothing of what the text means.
package editor

import (
	"strings"
	"unicode"

	"github.com/qed/qed/host/internal/repl/tty"
)

// A Draft is one line of folded text, split at the cursor.
type Draft struct{ Before, After string }

func (d Draft) String() string { return d.Before + d.After }

// Edit applies an editing key. Others do nothing.
func (d *Draft) Edit(code tty.Code) {
	switch code {
	case tty.Home:
		d.moveTo(0)
	case tty.End:
		d.moveTo(len(d.String()))
	case tty.Left:
		d.moveTo(lastGlyph(d.Before))
	case tty.Right:
		d.moveTo(len(d.Before) + firstGlyph(d.After))
	case tty.WordLeft:
		d.moveTo(lastWord(d.Before))
	case tty.WordRight:
		d.moveTo(len(d.Before) + firstWord(d.After))
	case tty.Backspace:
		d.Before = d.Before[:lastGlyph(d.Before)]
	case tty.Delete, tty.CtrlD:
		d.After = d.After[firstGlyph(d.After):]
	case tty.KillWord:
		d.Before = d.Before[:lastWord(d.Before)]
	case tty.KillNext:
		d.After = d.After[firstWord(d.After):]
	case tty.KillToHome:
		d.Before = ""
	case tty.KillToEnd:
		d.After = ""
	}
}

func (d *Draft) moveTo(i int) {
	text := d.String()
	d.Before, d.After = text[:i], text[i:]
}

// startsGlyph draws the line where liner does, so that the cursor moves alike in both.
func startsGlyph(r rune) bool { return !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) }

func lastGlyph(s string) int { return max(strings.LastIndexFunc(s, startsGlyph), 0) }

func firstGlyph(s string) int {
	for i, r := range s {
		if i > 0 && startsGlyph(r) {
			return i
		}
	}
	return len(s)
}

func lastWord(s string) int { return strings.LastIndexByte(strings.TrimRight(s, " "), ' ') + 1 }

func firstWord(s string) int {
	rest := strings.TrimLeft(s, " ")
	word, _, _ := strings.Cut(rest, " ")
	return len(s) - len(rest) + len(word)
}
