package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

// margin is the number of columns that text from elsewhere never reaches.
const margin = 2

// A View is the transcript as it grows: finished lines, which go to the scrollback once, and what is
// still under way, which is drawn afresh in each frame.
type View struct {
	width    int
	finished []Line
	last     block
	bell     bool

	transcript event.Transcript
	answer     stream
	retryAt    time.Time

	// asked is what the last dialog showed, which its call need not show again.
	asked       event.Permission
	interrupted bool
}

// A block is a kind of paragraph. Neighbours have a blank line between them, except in a list of calls.
type block int

const (
	nothing block = iota
	prose
	calls
)

// Resize sets the terminal's width. The last column stays empty, because terminals disagree about it.
func (v *View) Resize(columns int) { v.width = max(columns-1, margin+2) }

func (v *View) inner() int { return v.width - margin }

// Take hands over the lines finished since the last call, and whether they deserve the bell.
func (v *View) Take() (lines []Line, bell bool) {
	lines, bell = v.finished, v.bell
	v.finished, v.bell = nil, false
	return lines, bell
}

// Alert says in a few words why the bell rings.
func (v *View) Alert() string {
	if status := v.transcript.Status; v.transcript.Dialog == nil && status != "" && status != goal.Active {
		return "the Goal is " + strings.ReplaceAll(plain.Line(string(status), 20), "_", " ")
	}
	return "your answer is needed"
}

func (v *View) begin(kind block) {
	if v.last != nothing && (kind != calls || v.last != calls) {
		v.finished = append(v.finished, nil)
	}
	v.last = kind
}

// add does not cut into the answer's unfinished row, which goes on below.
func (v *View) add(kind block, lines ...Line) {
	v.answer.begun = false
	v.begin(kind)
	v.finished = append(v.finished, lines...)
}

func (v *View) marked(mark Span, text Span) []Line {
	text.text = strings.TrimRight(text.text, "\n")
	return hang(mark, spaces(margin), Line{text}.Wrap(v.inner()))
}

// Greet opens the transcript.
func (v *View) Greet(info event.Info) {
	title := Line{Bold.Of("qed"), Dim.Of(" in "), oneLine(Dim, info.Workspace)}
	hint := Line{Dim.Of("/goal TEXT works until TEXT is proved. /help lists the commands.")}
	v.add(prose, append([]Line{title.Fit(v.width)}, hint.Wrap(v.width)...)...)
}

// Note adds a remark of the REPL's own.
func (v *View) Note(text string) { v.add(prose, v.marked(spaces(margin), Dim.Of(text))...) }

// Interrupted marks where the user stopped the work, once it has stopped.
func (v *View) Interrupted() { v.interrupted = true }

func (v *View) said(text string) {
	const most = 12
	rows := v.marked(Cyan.And(Bold).Of(Prompt), Bold.Of(text))
	v.add(prose, v.head(rows, most)...)
}

// head keeps at most n rows.
func (v *View) head(rows []Line, n int) []Line {
	if len(rows) <= n {
		return rows
	}
	return append(rows[:n-1], Line{spaces(margin), Dim.Of(fmt.Sprintf("… %d more lines", len(rows)-n+1))}.Fit(v.width))
}

// Show takes in the next event.
func (v *View) Show(shown event.Event, now time.Time) {
	wasActive := v.transcript.Status == goal.Active
	// The transcript keeps what is under way. The answer is drawn here as it streams, rather than as an entry.
	v.transcript.Apply(shown)
	switch e := shown.(type) {
	case event.Said:
		if !e.Queued && !e.Command {
			v.endAnswer()
		}
		if !e.Queued {
			v.said(e.Text)
		}
	case event.Text:
		v.text(e)
	case event.Waiting:
		v.endAnswer()
		v.retryAt = now.Add(e.Delay)
		v.warn(fmt.Sprintf("%s (trying again in %s)", e.Reason, seconds(e.Delay)))
	case event.Step, event.ToolStarted:
		v.endAnswer()
	case event.ToolEnded:
		v.ended(e)
	case event.GoalChanged:
		v.goalChanged(e, wasActive)
	case event.Output:
		v.output(e)
	case event.Notice:
		v.warn(e.Text)
	case event.Failed:
		if !e.Refused {
			v.endAnswer()
		}
		v.add(prose, v.marked(Red.Of("✗ "), Red.Of(e.Text))...)
	case event.Idle:
		v.endAnswer()
		if v.interrupted {
			v.Note("Interrupted.")
		}
		v.retryAt, v.interrupted = time.Time{}, false
	}
}

func (v *View) warn(text string) { v.add(prose, v.marked(Yellow.Of("! "), Normal.Of(text))...) }

func (v *View) goalChanged(e event.GoalChanged, wasActive bool) {
	if wasActive && v.transcript.Status != goal.Active {
		v.endAnswer()
		byHand := e.Goal == nil || e.Goal.PauseKind == goal.ByUser || e.Goal.PauseKind == goal.Interrupted
		v.bell = v.bell || !byHand
	}
	if e.Card != nil {
		v.endAnswer()
		v.card(*e.Card)
	}
}
