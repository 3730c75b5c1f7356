// Package wire holds the messages between qed and its Lua worker, which travel as JSON, one a line.
// It knows nothing of Lua or of what a call does.
package wire

import "encoding/json"

// The entries of a skill that a Job can call.
const (
	Run        = "run"
	OnComplete = "on_complete"
)

// A Job loads a skill. With no Entry the worker describes it, and waits for another Job.
type Job struct {
	Path, Source string
	Entry        string
	Argument     json.RawMessage
}

// An Order goes to the worker: a Job, a reply to be checked, or the answer to a call.
type Order struct {
	Job *Job `json:",omitempty"`
	// Check asks, during a ctx.model call, whether this text fits the call's schema.
	Check *string         `json:",omitempty"`
	Value json.RawMessage `json:",omitempty"`
	// Error is returned to the script after a nil, or raised if Misuse is set.
	Error  *string `json:",omitempty"`
	Misuse bool    `json:",omitempty"`
}

// A Report comes from the worker: a call of ctx, the answer to a Check (in Text), or else the end of the Job.
type Report struct {
	Call    string          `json:",omitempty"`
	Checked bool            `json:",omitempty"`
	Line    int             `json:",omitempty"`
	Text    string          `json:",omitempty"`
	Value   json.RawMessage `json:",omitempty"`
	Meta    Meta            `json:",omitzero"`
	Fault   *Fault          `json:",omitempty"`
	// Tools narrows those of a ctx.model call, unless it is null.
	Tools []string
	// Last says that the worker is exiting.
	Last bool `json:",omitempty"`
}

// Meta is what a skill says of itself.
type Meta struct {
	Description string   `json:"description,omitempty"`
	Hint        string   `json:"hint,omitempty"`
	Tools       []string `json:"tools,omitempty"`
	Runs        bool     `json:"runs,omitempty"`
	Checks      bool     `json:"checks,omitempty"`
	UserOnly    bool     `json:"userOnly,omitempty"`
}

// A Fault is what is wrong with a skill. Line is 0 when no line is to blame.
type Fault struct {
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason"`
}

// OutOfMemory is the reason given by the worker or, if the kernel stopped it first, by the host.
const OutOfMemory = "the skill went past its limit of 256 MiB of memory"
