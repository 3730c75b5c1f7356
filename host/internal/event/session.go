// Package event is all that a front end knows of a session: what it can ask of one, the events that it reads,
// and the transcript that follows from them. Everything here can cross a socket as JSON.
package event

import (
	"context"

	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/plugins/provider"
)

// A Session is what a front end talks to. Its methods are safe for concurrent use, and wait for no work.
type Session interface {
	// Submit returns the id by which events name the input. An Idle follows when nothing is left to do.
	Submit(Input) InputID
	// Answer settles the open Dialog. It fails if that has been answered or withdrawn.
	Answer(Answer) error
	// Interrupt cancels whatever runs, pauses a running Goal and hands back what was queued. An Idle follows.
	Interrupt(kind goal.PauseKind, reason string)
	// Wake shows the Goal and, if it was active when the last process ended, lets it go on. An Idle follows.
	Wake()
	// Events must be received from until Close closes it.
	Events() <-chan Event
	Info() Info
	// Goal returns the Goal as it is now, or nil.
	Goal() *goal.Goal
	// Commands lists the slash commands, the skills last.
	Commands() []Command
	// Report returns the Goal's receipt as Markdown, and Diff a patch from its snapshot. These two take time.
	Report(context.Context) (string, error)
	Diff(context.Context) (string, error)
	Close()
}

// MaxPrompt is the most bytes of text in one Input.
const MaxPrompt = 8 << 20

// An Input is a message or a command.
type Input struct {
	Text string
	// Attachment goes to the model with the text, and is never read as a command.
	Attachment string
	// Images go with a message, a skill or a line that sets a Goal to work.
	Images []Image `json:",omitempty"`
	// CanSwitch means that the front end acts on a Switch.
	CanSwitch bool `json:",omitempty"`
	// Expects, if not nil, is the Goal that a command was written for. The command is refused if that has changed.
	Expects *GoalVersion `json:",omitempty"`
}

// A GoalVersion names one wording of one Goal. The zero value stands for no Goal.
type GoalVersion struct {
	ID       string
	Revision int
}

// An InputID numbers a session's inputs from 1, across restarts.
type InputID int

// Info describes a session.
type Info struct {
	ID, Workspace string
	// Model is empty if none is set.
	Model string
	// Effort is empty if none is set.
	Effort  string
	Mode    permit.Mode
	Trusted bool
	// Usage, Cost and Turns count from when the session was opened.
	Usage provider.Usage
	Cost  goal.Cost
	Turns int
	// InModels is the time spent in calls of models, added up.
	InModels time.Duration
}

// A Command is a slash command, without its slash.
type Command struct{ Name, Hint, Description string }
