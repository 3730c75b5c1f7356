package event

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// An Event is something for a front end to show. It is one of the types that codec.go lists.
// All its text is raw: the front end must make it safe.
type Event any

// Earlier opens a reader's events with a part of the transcript from before it came.
// From and To are points, which count the stored entries of the transcript.
type Earlier struct {
	Events   List
	From, To int
}

// Said is an input taking its place in the transcript. One that must wait comes as Queued, and again when it runs.
type Said struct {
	Input   InputID
	Text    string
	Queued  bool `json:",omitempty"`
	Command bool `json:",omitempty"`
}

// Taken means that the session has decided about an input: it has been carried out, refused, started or queued.
type Taken struct {
	Input InputID
	// Task means that it has been started or queued, so that more will come of it.
	Task bool
}

// Returned hands back an input that will not run, so that the user need not type it again.
type Returned struct {
	Input InputID
	Text  string
	// PassedOn means that it goes to the process that takes the session over, rather than to the user.
	PassedOn bool `json:",omitempty"`
}

// Text is the next piece of the working model's answer, or of its reasoning.
type Text struct {
	Text      string
	Reasoning bool
}

// Waiting means that a model call failed and will be tried again after Delay. The Text since the last Step is void.
type Waiting struct {
	Reason string
	Delay  time.Duration
}

// Step is a whole answer of the working model, whose Text has been streamed. Each call's arguments are a JSON object.
type Step struct {
	Text  string
	Calls []provider.Call
}

// ToolStarted announces a call. Its ToolEnded always follows, also if it is refused.
type ToolStarted struct {
	ID, Name string
	// Title is the command, path or pattern.
	Title string
	Args  json.RawMessage
	Kind  permit.Kind
	// By is empty for a call of the working model, and otherwise ByCheck, BySetup, ByUser, BySubagent or BySkill.
	By string
}

// Who, other than the working model, makes calls.
const (
	ByCheck    = "check"
	BySetup    = "setup"
	ByUser     = "user"
	BySubagent = "subagent"
	BySkill    = "skill"
)

// ToolEnded is the result of a call.
type ToolEnded struct {
	ToolStarted
	tool.Result
	// Content is the result as the model reads it.
	Content string
	// Evidence is its id, if it is evidence.
	Evidence string
	Denied   bool
	Took     time.Duration
}

// Failed reports whether the call did not go through, or was a command that did not exit with 0.
func (e ToolEnded) Failed() bool {
	return e.IsError || e.Denied || e.TimedOut || e.ExitCode != nil && *e.ExitCode != 0
}

// An Activity is what the Goal is doing.
type Activity string

// The activities.
const (
	Resting   Activity = "idle"
	Running   Activity = "running"
	Verifying Activity = "verifying"
)

// GoalChanged follows every stored change of the Goal and every change of its activity.
type GoalChanged struct {
	// Goal is nil when there is none.
	Goal     *goal.Goal
	Activity Activity
	// Card is set when the change deserves one: a new status or wording, or a verdict.
	Card *goal.Card
	// Resumed means that the user resumed the Goal, which may have stopped again at once.
	Resumed bool
}

// A GoalState is a Goal as other programs read it.
type GoalState struct {
	Version  int           `json:"v"`
	Goal     *goal.Summary `json:"goal"`
	Activity Activity      `json:"activity"`
}

// State is the Goal after the change.
func (e GoalChanged) State() GoalState { return GoalState{2, e.Goal.Summary(), e.Activity} }

// A Format says how an Output is written.
type Format string

// The formats.
const (
	Plain    Format = "plain"
	Markdown Format = "markdown"
	Patch    Format = "patch"
)

// Output is the answer to a command. Headless, it belongs on stdout.
type Output struct {
	Text   string
	Format Format
	// Card is set if Text is a card, for front ends that lay cards out themselves.
	Card *goal.Card `json:",omitempty"`
}

// CardOutput is a card as the answer to a command.
func CardOutput(c goal.Card) Output { return Output{Text: c.String(), Format: Plain, Card: &c} }

// A Notice is a remark or warning. Headless, it belongs on stderr.
type Notice struct{ Text string }

// Failed reports an error that no Goal's status accounts for.
type Failed struct {
	// Input is the one that led to the error, or zero.
	Input InputID
	Text  string
	// Refused means that the user must put something right, rather than that something broke.
	Refused bool
	About   refusal.Topic `json:",omitempty"`
}

// Err is the failure as an error again.
func (e Failed) Err() error {
	if e.Refused {
		return refusal.New("%s", e.Text)
	}
	return errors.New(e.Text)
}

// Switch asks the front end that sent Input to go on with another session.
type Switch struct {
	Input InputID
	// Session is empty for a new one. Held means that another process has it.
	Session, Workspace string
	Held               bool
}

// Idle means that nothing runs, and that every input up to Through has been dealt with.
type Idle struct{ Through InputID }
