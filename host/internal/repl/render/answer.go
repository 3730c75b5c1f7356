package render

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/plain"
)

// mostHeld bounds the part of a line that is kept as source, so a token costs the same however long the line is.
const mostHeld = 400

// A stream is the answer being written. Markdown is read a line at a time: a row in the scrollback
// cannot be restyled by what comes later.
type stream struct {
	width int
	// source has not been styled yet.
	source string
	// open is nil unless a line has been read in part.
	open *paragraph
	// fence opened the code block that is being written, if any, and language followed it.
	fence, language string
	// table is the cells of the rows that wait for their columns to be measured.
	table [][]string

	rows []Line
	// begun means that a row has been finished, and nothing else has been shown since.
	begun bool
	// gap means that a blank line is owed if more text follows.
	gap bool
}

func (v *View) text(e event.Text) {
	if e.Reasoning {
		return
	}
	v.answer.width = v.inner()
	v.answer.write(e.Text)
	v.takeAnswer()
}

func (v *View) takeAnswer() {
	if s := &v.answer; len(s.rows) > 0 {
		v.finished, v.last, s.rows = append(v.finished, s.rows...), prose, nil
	}
}

func (v *View) endAnswer() {
	v.answer.width = v.inner()
	v.answer.end()
	v.takeAnswer()
	v.answer = stream{}
}

// unfinished is what the model is writing, as if it ended here, or the latest of its reasoning.
func (v *View) unfinished() []Line {
	s := v.answer
	s.width, s.source, s.table = v.inner(), strings.TrimSuffix(s.source, "\r"), slices.Clip(s.table)
	if s.open != nil {
		s.open = new(*s.open)
	}
	s.end()
	if len(s.rows) > 0 || v.transcript.Thought == "" {
		return s.rows
	}
	rows := Line{Dim.Of(strings.Join(strings.Fields(v.transcript.Thought), " "))}.Wrap(v.inner())
	return append([]Line{nil}, indent(rows[len(rows)-1:])...)
}

func (s *stream) write(text string) {
	s.source += text
	for {
		line, rest, whole := strings.Cut(s.source, "\n")
		line = strings.TrimSuffix(line, "\r")
		switch {
		case len(line) > mostHeld && !s.tabular(line):
			n := seam(line)
			s.source = s.source[n:]
			s.read(line[:n], false)
		case whole:
			s.source = rest
			s.read(line, true)
		default:
			return
		}
	}
}

// seam is where to cut a long line: if possible after a space that is outside code and emphasis.
func seam(line string) int {
	head := plain.Head(line, mostHeld)
	for i := len(head); i > mostHeld/2; i-- {
		if part := head[:i]; part[i-1] == ' ' && strings.Count(part, "`")%2 == 0 && strings.Count(part, "**")%2 == 0 {
			return i
		}
	}
	return max(len(head), utf8.UTFMax)
}

func (s *stream) end() {
	if s.source != "" || s.open != nil {
		s.read(s.source, true)
	}
	s.endTable()
}

// read takes a line, or the next part of one.
func (s *stream) read(text string, whole bool) {
	if s.open == nil {
		if whole && s.tabular(text) {
			s.addToTable(text)
			return
		}
		s.endTable()
		if whole && s.fenced(text) {
			s.gap = s.begun
			return
		}
		s.open, text = s.paragraph(text)
	}
	rows := s.open.extend(text, s.width, whole)
	if whole {
		s.open = nil
	}
	s.finish(rows)
}

func (s *stream) finish(rows []Line) {
	for _, row := range rows {
		if strings.TrimSpace(row.String()) == "" && (s.fence == "" || !s.begun) {
			s.gap = s.begun
			continue
		}
		mark := spaces(margin)
		if !s.begun {
			mark = Normal.Of("● ")
		}
		if s.gap || !s.begun {
			s.rows = append(s.rows, nil)
		}
		s.rows, s.begun, s.gap = append(s.rows, append(Line{mark}, row...)), true, false
	}
}
