package render

import (
	"strings"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

// A stream is the answer being written. Only its last row is held, so a token costs the same however
// long the answer is.
type stream struct {
	row string
	// begun means that a row has been finished, and nothing else has been shown since.
	begun bool
	// gap means that a blank line is owed if more text follows.
	gap bool
	// cr is a carriage return that the next piece may turn into a line break.
	cr string
}

func (v *View) text(e session.Text) {
	if e.Reasoning {
		v.thought = plain.Tail(v.thought+e.Text, maxRowBytes/4)
		return
	}
	v.thought = ""
	s := &v.answer
	text, held := strings.CutSuffix(s.cr+e.Text, "\r")
	if s.cr = ""; held {
		s.cr = "\r"
	}
	rows := Line{Normal.Of(s.row + text)}.Wrap(v.inner())
	for _, row := range rows[:len(rows)-1] {
		v.finishRow(row)
	}
	s.row = rows[len(rows)-1].String()
}

func blank(row Line) bool { return strings.TrimSpace(row.String()) == "" }

func (v *View) finishRow(row Line) {
	s := &v.answer
	if blank(row) {
		s.gap = s.begun
		return
	}
	v.finished = append(v.finished, v.placed(row)...)
	v.last, s.begun, s.gap = prose, true, false
}

// placed is the answer's next row, with its mark and any blank line before it.
func (v *View) placed(row Line) (rows []Line) {
	mark := spaces(margin)
	if !v.answer.begun {
		mark = Normal.Of("● ")
	}
	if v.answer.gap || !v.answer.begun {
		rows = append(rows, nil)
	}
	return append(rows, append(Line{mark}, row...))
}

func (v *View) endAnswer() {
	for _, row := range (Line{Normal.Of(v.answer.row)}).Wrap(v.inner()) {
		v.finishRow(row)
	}
	v.answer, v.thought = stream{}, ""
}

// unfinished is the row that the model is writing, or the latest of its reasoning.
func (v *View) unfinished() []Line {
	if row := (Line{Normal.Of(v.answer.row)}); !blank(row) {
		return v.placed(row.Fit(v.inner()))
	}
	if v.thought == "" {
		return nil
	}
	rows := Line{Dim.Of(strings.Join(strings.Fields(v.thought), " "))}.Wrap(v.inner())
	return append([]Line{nil}, indent(rows[len(rows)-1:])...)
}
