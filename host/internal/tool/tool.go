// Package tool reads, writes and searches files and runs commands for the model.
// It knows nothing of Goals, and asks nobody's permission: a call only says what it would do.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/plugins/provider"
)

// A Tool is something that the model can call. One that declares nothing is trusted least:
// its calls need the user's leave, and its results prove nothing.
type Tool struct {
	provider.Tool
	// Prepare checks the arguments. It changes nothing, and its error reveals nothing of a file's content,
	// because the gate has not been passed yet.
	Prepare func(args json.RawMessage) (Call, error)
	// Takes names the arguments of a tool that [Define] made, which refuses any other. It is nil for other tools.
	Takes []string
	// Proves is what a result counts for as evidence.
	Proves journal.Proof
	// EndsTurn means that no call is run after one that succeeds.
	EndsTurn bool
	// Waits means that a call only waits, so that cutting it short loses nothing.
	Waits bool
	// Overlap says which calls of the same step may run at the same time.
	Overlap Overlap
}

// An Overlap is a class of calls that may run side by side.
type Overlap int

// The classes.
const (
	Alone Overlap = iota
	// Reads change nothing.
	Reads
	// Delegates hand a task to a subagent, whose own calls go through the gate.
	Delegates
)

// A Call is a tool call that is ready to run.
type Call struct {
	Action permit.Action
	// Title is the command, path or pattern, for a person to read. It holds all that a person must know to allow the call.
	Title string
	// Args, if not nil, are the arguments as the tool has understood them, in a form that encodes as JSON.
	Args any
	// Preview, if not nil, returns the diff that Run would apply, or the error that Run would report.
	Preview func(ctx context.Context) (diff string, err error)
	// Run returns promptly once ctx is done.
	Run func(ctx context.Context) Result
}

// A Result is what a call returned.
type Result struct {
	// Output is valid UTF-8 of bounded size. It does not repeat ExitCode.
	Output   string
	ExitCode *int
	// Images are for the model alone. Output has a line for each.
	Images []provider.Image `json:"-"`
	// Shown, if not empty, is what a person reads in place of an Output that gives the model instructions.
	Shown string
	// Truncated means that Output is not all that there was.
	Truncated bool
	// IsError means that the tool could not do its job. A command that exits non-zero is not an error.
	IsError bool
	// Diff is the change that a file tool made, for a person to read.
	Diff string
	// Seen is the file that the caller now knows, for [Conversation.Saw] to be told of again after a restart.
	Seen Versions
	// Command is the background command whose end this result reports.
	Command string
	// Ended is when Command ended, which may be long before it was asked about.
	Ended time.Time
	// Waited means that the call spent its time waiting for a background job.
	Waited bool
	// TimedOut means that the command was stopped at its time limit. ExitCode is nil then.
	TimedOut bool
}

// A Refusal is an error with other words for a person than for the model, which is also told what to do next.
type Refusal struct{ ForModel, ForPerson string }

func (r Refusal) Error() string { return r.ForModel }

// Failed is the result of a call that could not be made.
func Failed(err error) Result {
	refusal, _ := errors.AsType[Refusal](err)
	return Result{Output: err.Error(), Shown: refusal.ForPerson, IsError: true}
}
