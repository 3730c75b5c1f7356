package render

import (
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/plain"
)

func (v *View) output(e event.Output) {
	if e.Card != nil {
		v.card(*e.Card)
		return
	}
	var rows []Line
	for line := range strings.SplitSeq(strings.TrimRight(e.Text, "\n"), "\n") {
		switch line = strings.TrimSuffix(line, "\r"); {
		case e.Format == event.Patch:
			rows = append(rows, v.verbatim(patchStyle(line), line)...)
		case e.Format == event.Markdown && strings.HasPrefix(line, "#"):
			rows = append(rows, v.verbatim(Bold, line)...)
		case e.Format == event.Markdown:
			rows = append(rows, v.verbatim(Normal, line)...)
		case runnable(line):
			rows = append(rows, v.verbatim(Cyan, strings.TrimSpace(line))...)
		default:
			rows = append(rows, indent(entry(line, v.inner()))...)
		}
	}
	v.add(prose, rows...)
}

// runnable tells a command that is printed to be pasted from a line of usage.
func runnable(line string) bool {
	line = strings.TrimSpace(line)
	return (strings.HasPrefix(line, "/goal set ") || strings.HasPrefix(line, "/goal edit ")) && !strings.Contains(line, " [options] TEXT")
}

// verbatim leaves wrapping and tabs to the terminal, so that the line can be copied. Any part of it may then
// land in the first column, so one with the mark of a dialog or a card stays behind the margin.
func (v *View) verbatim(style Style, line string) []Line {
	if strings.ContainsAny(line, "┃◆") {
		return indent(Line{style.Of(line)}.Chop(v.inner()))
	}
	return []Line{{Span{plain.Safe(line), style}}}
}

// entry wraps a line of plain output. Of two columns that do not fit, the second goes under the first.
func entry(line string, width int) []Line {
	whole := Line{Normal.Of(line)}
	term, meaning, paired := strings.Cut(line, "  ")
	switch {
	case whole.Width() <= width, !paired:
		return whole.Wrap(width)
	case term == "":
		return indent(entry(strings.TrimSpace(line), width-margin))
	}
	return append(Line{Normal.Of(term)}.Wrap(width), indent(Line{Dim.Of(strings.TrimSpace(meaning))}.Wrap(width-margin))...)
}

// Recap shows the end of the transcript from before the user came. Of a long entry it shows the start.
func (v *View) Recap(earlier event.Earlier) {
	const most = 8
	// The Goal's present card follows the recap, so its last card would only say the same.
	lastCard := -1
	for i, e := range earlier.Events {
		if _, isCard := e.(event.GoalChanged); isCard {
			lastCard = i
		}
	}
	for i, e := range earlier.Events {
		if i == lastCard {
			v.transcript.Apply(e)
			continue
		}
		before := len(v.finished)
		v.Show(e, time.Time{})
		v.endAnswer()
		if returned, ok := e.(event.Returned); ok {
			v.Note("Not sent: " + returned.Text)
		} else if _, isCard := e.(event.GoalChanged); !isCard {
			v.finished = append(v.finished[:before], v.head(v.finished[before:], most)...)
		}
	}
	v.Hush()
	if len(earlier.Events) > 0 {
		v.Note("The conversation goes on from here.")
	}
}
