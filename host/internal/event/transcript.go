package event

import (
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

const (
	// AnswerBytes is the most that a Transcript keeps of an answer under way.
	AnswerBytes  = 32 << 10
	thoughtBytes = 300
)

// A Transcript sorts events into entries that are finished, which Apply returns, and what is still under way,
// which it keeps. Its slices are replaced rather than changed, so a copy is a snapshot. Only the original may take more events.
type Transcript struct {
	Busy     bool
	Activity Activity
	// Status is the Goal's, or empty.
	Status goal.Status
	// Thought is the end of the model's reasoning, until it goes on with its answer.
	Thought string
	Running []ToolStarted
	Queued  []Said
	// Dialog is nil unless one is open.
	Dialog *Dialog

	// answer grows in place, since copying it for each piece would slow a fast stream. A snapshot never reads what is added.
	answer []byte
}

// Answering reports whether the model has begun an answer that is not finished.
func (t *Transcript) Answering() bool { return len(t.answer) > 0 }

// answerSoFar is the end of what the model is writing.
func (t *Transcript) answerSoFar() string { return plain.Tail(string(t.answer), AnswerBytes) }

// Apply takes in the next event. An entry is a Said, Returned, Waiting, Step, ToolEnded, Output, Notice or Failed,
// or a GoalChanged that has a card. An answer that was cut short becomes a Step too.
func (t *Transcript) Apply(event Event) (entries []Event) {
	switch e := event.(type) {
	case Earlier:
		for _, earlier := range e.Events {
			entries = append(entries, t.Apply(earlier)...)
		}
		t.Busy = false
	case Said:
		t.Busy = true
		if e.Queued {
			t.enqueue(e)
			return nil
		}
		t.dequeue(e.Input)
		// A command is read beside the turn, whose answer goes on.
		if !e.Command {
			entries = t.endAnswer()
		}
		return append(entries, e)
	case Returned:
		t.dequeue(e.Input)
		if !e.PassedOn {
			return []Event{e}
		}
	case Text:
		t.write(e)
	case Waiting, Step:
		t.answer, t.Thought = nil, ""
		return []Event{e}
	case ToolStarted:
		t.Busy = true
		t.Running = append(slices.Clip(t.Running), e)
	case ToolEnded:
		t.Running = slices.DeleteFunc(slices.Clone(t.Running), func(c ToolStarted) bool { return c.ID == e.ID && c.By == e.By })
		return []Event{e}
	case GoalChanged:
		t.follow(e)
		if e.Card != nil {
			return append(t.endAnswer(), e)
		}
	case Output, Notice:
		return []Event{e}
	case Failed:
		if !e.Refused {
			entries = t.endAnswer()
		}
		return append(entries, e)
	case Dialog:
		t.Dialog = &e
	case DialogClosed:
		t.Dialog = nil
	case Idle:
		entries = t.endAnswer()
		*t = Transcript{Activity: Resting, Status: t.Status}
	}
	return entries
}

// enqueue lists an input once, though it may wait for a command and then again for a turn.
func (t *Transcript) enqueue(e Said) {
	if !slices.ContainsFunc(t.Queued, func(s Said) bool { return s.Input == e.Input }) {
		t.Queued = append(slices.Clip(t.Queued), e)
	}
}

func (t *Transcript) dequeue(id InputID) {
	t.Queued = slices.DeleteFunc(slices.Clone(t.Queued), func(s Said) bool { return s.Input == id })
}

func (t *Transcript) write(e Text) {
	t.Busy = true
	if e.Reasoning {
		t.Thought = plain.Tail(t.Thought+e.Text, thoughtBytes)
		return
	}
	t.answer = append(t.answer, e.Text...)
	if len(t.answer) > 2*AnswerBytes {
		t.answer = []byte(t.answerSoFar())
	}
	t.Thought = ""
}

func (t *Transcript) follow(e GoalChanged) {
	t.Activity = e.Activity
	t.Busy = t.Busy || e.Activity != Resting
	t.Status = ""
	if e.Goal != nil {
		t.Status = e.Goal.Status
	}
}

func (t *Transcript) endAnswer() (entries []Event) {
	if answer := t.answerSoFar(); strings.TrimSpace(answer) != "" {
		entries = append(entries, Step{Text: answer})
	}
	t.answer, t.Thought = nil, ""
	return entries
}

// UnderWay returns the events that tell a reader who comes late what is going on.
func (t *Transcript) UnderWay() (events []Event) {
	for _, queued := range t.Queued {
		events = append(events, queued)
	}
	if answer := t.answerSoFar(); answer != "" {
		events = append(events, Text{Text: answer})
	}
	for _, call := range t.Running {
		events = append(events, call)
	}
	if t.Dialog != nil {
		events = append(events, *t.Dialog)
	}
	return events
}
