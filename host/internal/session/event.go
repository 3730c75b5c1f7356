package session

import (
	"context"
	"encoding/json"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// An Event is something for a front end to show. All its text is raw: the front end must make it safe.
type Event interface{ event() }

// Said is a message of the user's. One that must wait comes twice: Queued, and again when it runs.
type Said struct {
	Text   string
	Queued bool
}

// Returned hands back queued messages that will not run, so that the user need not type them again.
type Returned struct{ Texts []string }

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
	// By is empty for a call of the working model, and otherwise ByCheck, ByUser, BySubagent or BySkill.
	By string
}

// Who, other than the working model, makes calls.
const (
	ByCheck    = "check"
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
}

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
	Card *goal.Card
}

// A Notice is a remark or warning. Headless, it belongs on stderr.
type Notice struct{ Text string }

// Failed reports an error that no Goal's status accounts for.
type Failed struct {
	Err error
	// Usage means that the input was refused, rather than that something broke.
	Usage bool
}

// Idle means that all that was submitted has been dealt with, and nothing runs.
type Idle struct{}

func (Said) event()        {}
func (Returned) event()    {}
func (Text) event()        {}
func (Waiting) event()     {}
func (Step) event()        {}
func (ToolStarted) event() {}
func (ToolEnded) event()   {}
func (GoalChanged) event() {}
func (Output) event()      {}
func (Notice) event()      {}
func (Failed) event()      {}
func (Idle) event()        {}

// UI is what a front end can ask of a person. A nil function means that it cannot. Each is called only after
// all earlier events have been received, never two at once, and must return when ctx is done.
type UI struct {
	// Permit asks whether a call may run.
	Permit func(ctx context.Context, p Permission) (Consent, error)
	// Ask returns one answer for each question: the chosen labels joined by ", ", or the user's own words.
	// No answers mean that the user declined.
	Ask func(ctx context.Context, questions []Question) ([]string, error)
	// Approve asks whether to set a proposed Goal. It must show the whole card.
	Approve func(ctx context.Context, card goal.Card) (bool, error)
	// Attended, if not nil, reports whether anybody is there now to answer Ask or Approve.
	Attended func() bool
}

// A Permission is a call that needs the user's consent.
type Permission struct {
	Call   ToolStarted
	Reason string
	// Diff is what an edit would change.
	Diff string
	// Always are the rules that AllowAlways would store. If there are none, it must not be offered.
	Always []string
}

// Consent is the answer to a Permission.
type Consent int

// The answers.
const (
	Refuse Consent = iota
	AllowOnce
	AllowAlways
)

// A Question offers the user a choice.
type Question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header,omitempty"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
}

// An Option is one choice.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}
