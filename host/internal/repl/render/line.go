// Package render turns a session's events into styled lines. It knows nothing of terminals or keys.
//
// Text from elsewhere is defused as it becomes a [Span], and is wrapped here, behind a margin. So the
// first column is ours, and only a real dialog has a bar in it. Output that is meant to be copied is the exception.
package render

import (
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/qed/qed/host/internal/plain"
)

// A Style is the parameters of an SGR sequence.
type Style string

// The styles use the terminal's own palette, so they suit light and dark themes alike.
const (
	Normal    Style = ""
	Bold      Style = "1"
	Dim       Style = "2"
	Italic    Style = "3"
	Underline Style = "4"
	Reverse   Style = "7"
	Red       Style = "31"
	Green     Style = "32"
	Yellow    Style = "33"
	Cyan      Style = "36"
)

// And combines two styles.
func (s Style) And(other Style) Style { return Style(strings.Trim(string(s+";"+other), ";")) }

// A Span is text in one style. It holds no control character but line feeds and, if it is to be copied, tabs.
type Span struct {
	text  string
	style Style
}

// Of is the only way to put text in a Span.
func (s Style) Of(text string) Span {
	return Span{strings.ReplaceAll(plain.Safe(text), "\t", "    "), s}
}

// A Line is one row of the screen, once it has been through [Line.Wrap] or [Line.Fit].
type Line []Span

// Encode is the line as a terminal takes it.
func (l Line) Encode(styled bool) string {
	var b strings.Builder
	for _, s := range l {
		if styled && s.style != Normal && s.text != "" {
			b.WriteString("\x1b[" + string(s.style) + "m" + s.text + "\x1b[m")
		} else {
			b.WriteString(s.text)
		}
	}
	return b.String()
}

func (l Line) String() string { return l.Encode(false) }

// cells errs on the wide side where terminals differ, since a row that overflowed would reach the margin.
func cells(r rune) int {
	const emojiForm = 0xfe0f
	if r == emojiForm {
		return 1
	}
	return runewidth.RuneWidth(r)
}

// Width is the number of columns that the line takes.
func (l Line) Width() (n int) {
	for _, s := range l {
		for _, r := range s.text {
			n += cells(r)
		}
	}
	return n
}

// cut splits the line at a byte offset into its text.
func (l Line) cut(at int) (head, tail Line) {
	for i, s := range l {
		if at < len(s.text) {
			return append(l[:i:i], Span{s.text[:at], s.style}), append(Line{{s.text[at:], s.style}}, l[i+1:]...)
		}
		at -= len(s.text)
	}
	return l[:len(l):len(l)], nil
}

// maxRowBytes ends a row of characters that have no width.
const maxRowBytes = 4096

// rowEnd finds where the first row of text ends and the next begins. A next of 0 means that all of it fits.
func rowEnd(text string, width int, words bool) (end, next int) {
	used, gap, inked := 0, 0, false
	for i, r := range text {
		used += cells(r)
		full := i > 0 && used > width || i > maxRowBytes
		switch {
		case r == '\n', full && words && r == ' ':
			return i, i + 1
		case full && words && gap > 0:
			return gap, gap + 1
		case full:
			return i, i
		case r != ' ':
			inked = true
		case inked:
			gap = i
		}
	}
	return len(text), 0
}

func (l Line) split(width int, words bool) (rows []Line) {
	for text := l.String(); ; {
		end, next := rowEnd(text, width, words)
		row, _ := l.cut(end)
		rows = append(rows, row)
		if next == 0 {
			return rows
		}
		_, l = l.cut(next)
		text = text[next:]
	}
}

// Wrap breaks prose into rows, at spaces where it can. There is always at least one.
func (l Line) Wrap(width int) []Line { return l.split(width, true) }

// Chop breaks code into rows, keeping every space.
func (l Line) Chop(width int) []Line { return l.split(width, false) }

// Fit cuts the line to one row, with an ellipsis if anything was left out.
func (l Line) Fit(width int) Line {
	text := l.String()
	if _, next := rowEnd(text, width, false); next == 0 {
		return l
	}
	end, _ := rowEnd(text, width-1, false)
	head, tail := l.cut(end)
	return append(head, tail[0].style.Of("…"))
}

// hang puts first before the first row and rest before the others.
func hang(first, rest Span, rows []Line) []Line {
	for i, row := range rows {
		rows[i] = append(Line{first}, row...)
		first = rest
	}
	return rows
}

func spaces(n int) Span { return Normal.Of(strings.Repeat(" ", n)) }

func indent(rows []Line) []Line { return hang(spaces(margin), spaces(margin), rows) }

// oneLine folds text that may be huge into a span for [Line.Fit].
func oneLine(style Style, text string) Span {
	const widest = 500
	return style.Of(plain.Line(plain.Head(text, widest*utf8.UTFMax), widest))
}
