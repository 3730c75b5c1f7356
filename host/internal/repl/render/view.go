package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/session"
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

	answer   stream
	thought  string
	running  []session.ToolStarted
	queued   []string
	echoed   string
	retryAt  time.Time
	activity session.Activity
	status   goal.Status

	// asked is what the last dialog showed, which its call need not show again.
	asked       session.Permission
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
func (v *View) Greet(info session.Info) {
	title := Line{Bold.Of("qed"), Dim.Of(" in "), oneLine(Dim, info.Workspace)}
	hint := Line{Dim.Of("/goal TEXT works until TEXT is proved. /help lists the commands.")}
	v.add(prose, append([]Line{title.Fit(v.width)}, hint.Wrap(v.width)...)...)
}

// Note adds a remark of the REPL's own.
func (v *View) Note(text string) { v.add(prose, v.marked(spaces(margin), Dim.Of(text))...) }

// Interrupted marks where the user stopped the work, once it has stopped.
func (v *View) Interrupted() { v.interrupted = true }

// Echo adds what the user has just submitted, which is then not repeated when the session takes it up.
func (v *View) Echo(text string) {
	v.said(text)
	v.echoed = text
}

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
func (v *View) Show(event session.Event, now time.Time) {
	switch e := event.(type) {
	case session.Said:
		v.message(e)
	case session.Returned:
		for _, text := range e.Texts {
			v.dequeue(text)
		}
	case session.Text:
		v.text(e)
	case session.Waiting:
		v.endAnswer()
		v.retryAt = now.Add(e.Delay)
		v.warn(fmt.Sprintf("%s (trying again in %s)", e.Reason, seconds(e.Delay)))
	case session.Step:
		v.endAnswer()
	case session.ToolStarted:
		v.endAnswer()
		v.running = append(v.running, e)
		if e.By == session.ByUser {
			v.dequeue("!" + e.Title)
		}
	case session.ToolEnded:
		v.ended(e)
	case session.GoalChanged:
		v.goalChanged(e)
	case session.Output:
		v.output(e)
	case session.Notice:
		v.warn(e.Text)
	case session.Failed:
		if !e.Usage {
			v.endAnswer()
		}
		v.add(prose, v.marked(Red.Of("✗ "), Red.Of(e.Err.Error()))...)
	case session.Idle:
		v.endAnswer()
		if v.interrupted {
			v.Note("Interrupted.")
		}
		v.running, v.queued, v.activity = nil, nil, session.Resting
		v.retryAt, v.interrupted = time.Time{}, false
	}
}

func (v *View) warn(text string) { v.add(prose, v.marked(Yellow.Of("! "), Normal.Of(text))...) }

func (v *View) message(e session.Said) {
	shown := e.Text == v.echoed
	v.echoed = ""
	if e.Queued {
		v.queued = append(v.queued, e.Text)
		return
	}
	v.endAnswer()
	v.dequeue(e.Text)
	if !shown {
		v.said(e.Text)
	}
}

func (v *View) dequeue(text string) {
	if i := slices.IndexFunc(v.queued, func(q string) bool { return q == text || q == strings.Replace(text, "!", "! ", 1) }); i >= 0 {
		v.queued = slices.Delete(v.queued, i, i+1)
	}
}

func (v *View) goalChanged(e session.GoalChanged) {
	var status goal.Status
	if e.Goal != nil {
		status = e.Goal.Status
	}
	if v.status == goal.Active && status != goal.Active {
		v.endAnswer()
		byHand := e.Goal == nil || e.Goal.PauseKind == goal.ByUser || e.Goal.PauseKind == goal.Interrupted
		v.bell = v.bell || !byHand
	}
	v.status, v.activity = status, e.Activity
	if e.Card != nil {
		v.endAnswer()
		v.card(*e.Card)
	}
}
