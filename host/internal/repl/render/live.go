package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
)

// Prompt stands before whatever the user types.
const Prompt = "> "

// Live is the rows under the scrollback, and the place of the cursor in them.
type Live struct {
	Rows        []Line
	Row, Column int
}

// A Field is text being typed, split at the cursor.
type Field struct{ Before, After string }

// State is what the live rows show that no event tells.
type State struct {
	Now time.Time
	// Since is when the work began. It is zero when nothing runs.
	Since time.Time
	Goal  *goal.Goal
	Info  event.Info
	Draft Field
	Menu  Menu
	// Dialog is nil unless one is open.
	Dialog *Dialog
}

// A Dialog is the part of an open dialog that changes.
type Dialog struct {
	// Choices are words, each chosen by its first letter. Without any, the answer is typed.
	Choices []string
	Answer  Field
	Armed   bool
}

// Live draws what is under way. The row with the cursor makes sense alone, as a dumb terminal shows it.
func (v *View) Live(s State) Live {
	var l Live
	if s.Dialog != nil {
		v.asking(&l, s)
		return l
	}
	l.Rows = v.unfinished()
	if len(v.transcript.Running) > 0 && v.last != calls {
		l.Rows = append(l.Rows, nil)
	}
	for _, call := range v.transcript.Running {
		l.Rows = append(l.Rows, v.callLine(Dim.Of("○ "), call, ""))
	}
	l.Rows = append(append(l.Rows, nil), v.footer(s)...)
	var queued []Line
	for _, said := range v.transcript.Queued {
		queued = append(queued, Line{Dim.Of("  queued: "), oneLine(Normal, said.Text)}.Fit(v.width))
	}
	l.Rows = append(l.Rows, v.head(queued, 4)...)
	v.field(&l, Normal.Of(Prompt), s.Draft)
	l.Rows = append(l.Rows, indent(s.Menu.rows(v.inner()))...)
	return l
}

func (v *View) asking(l *Live, s State) {
	d := s.Dialog
	var draft Live
	v.field(&draft, Normal.Of(Prompt), s.Draft)
	typing := s.Draft != Field{}
	switch {
	case !d.Armed && typing:
		l.Rows = barred([]Line{Line{Dim.Of("Stop typing to answer")}.Fit(v.inner())})
	case !d.Armed:
		l.Rows, l.Column = barred([]Line{{Dim.Of("…")}}), margin+1
	case len(d.Choices) == 0:
		v.field(l, Yellow.Of("┃ "+Prompt), d.Answer)
		l.Rows = append(l.Rows, barred(indent(s.Menu.rows(v.body())))...)
	case d.Answer.Before != "":
		l.Rows = barred([]Line{Line{Normal.Of(d.Answer.Before), Dim.Of("  Enter confirms")}.Fit(v.inner())})
		l.Column = margin + len(d.Answer.Before)
	default:
		var keys Line
		for _, choice := range d.Choices {
			keys = append(keys, Yellow.And(Bold).Of("["+choice[:1]+"]"), Normal.Of(choice[1:]+" "))
		}
		l.Rows = barred([]Line{keys.Fit(v.inner())})
		l.Column = l.Rows[0].Width()
	}
	if s.Goal != nil {
		l.Rows = append(append(l.Rows, nil), flow(v.width, Line{Yellow.Of("Waiting for you")}, pill(s.Goal))...)
	}
	if !d.Armed && typing {
		l.Row, l.Column = len(l.Rows)+draft.Row, draft.Column
	}
	if typing {
		l.Rows = append(l.Rows, draft.Rows...)
	}
}

// field adds the rows of f that are nearest to the cursor, and puts the cursor there.
func (v *View) field(l *Live, prompt Span, f Field) {
	const most = 6
	left := Line{prompt}.Width()
	before := Line{Normal.Of(f.Before)}.Chop(v.width - left)
	rows := Line{Normal.Of(f.Before + f.After)}.Chop(v.width - left)
	at := len(before) - 1
	first := max(at-most+1, 0)
	l.Row, l.Column = len(l.Rows)+at-first, left+before[at].Width()
	l.Rows = append(l.Rows, hang(prompt, spaces(left), rows[first:min(first+most, len(rows))])...)
}

// Spin is how often the spinner moves.
const Spin = 100 * time.Millisecond

func (v *View) footer(s State) []Line {
	if s.Since.IsZero() {
		return flow(v.width, Line{oneLine(Dim, cmp.Or(s.Info.Model, "no model"))}, Line{Dim.Of(string(s.Info.Mode) + " mode")}, spent(s), pill(s.Goal))
	}
	doing := "Working"
	switch {
	case s.Now.Before(v.retryAt):
		doing = "Retrying in " + seconds(v.retryAt.Sub(s.Now))
	case v.transcript.Activity == event.Verifying:
		doing = "Verifying"
	case v.transcript.Thought != "":
		doing = "Thinking"
	}
	elapsed := s.Now.Sub(s.Since)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	status := Line{Cyan.Of(fmt.Sprintf("%c ", spinner[int(elapsed/Spin)%len(spinner)])), Normal.Of(doing)}
	if s.Goal != nil && s.Goal.Status == goal.Active {
		return flow(v.width, status, Line{Dim.Of("Esc pauses")}, pill(s.Goal))
	}
	return flow(v.width, status, Line{Dim.Of(elapsed.Truncate(time.Second).String())}, Line{Dim.Of("Esc stops")}, pill(s.Goal))
}

// spent is the cost of this run, unless that is nothing or the Goal's pill says the same.
func spent(s State) Line {
	if cost := s.Info.Cost; cost.Nanos > 0 && (s.Goal == nil || s.Goal.Cost() != cost) {
		return Line{Dim.Of(cost.String() + " this run")}
	}
	return nil
}

func pill(g *goal.Goal) Line {
	if g == nil {
		return nil
	}
	return Line{tint(g.Status).Of(g.Pill())}
}

const separator = " · "

// flow joins parts with dots, and starts a new row for one that would not fit.
func flow(width int, parts ...Line) (rows []Line) {
	dot := Line{Dim.Of(separator)}
	for _, part := range parts {
		last := len(rows) - 1
		switch {
		case strings.TrimSpace(part.String()) == "":
		case last >= 0 && rows[last].Width()+dot.Width()+part.Width() <= width:
			rows[last] = append(append(rows[last], dot...), part...)
		default:
			rows = append(rows, part.Wrap(width)...)
		}
	}
	return rows
}
