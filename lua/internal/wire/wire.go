// Package wire holds the messages between qed and its Lua worker, which travel as JSON, one a line.
// It knows nothing of Lua or of what a call does.
package wire

import "encoding/json"

// The entries that an Invocation can call. Most are functions in the table that a skill returns.
const (
	Run        = "run"
	OnComplete = "on_complete"
	OnStart    = "on_start"
	BeforeTool = "before_tool"
	AfterTool  = "after_tool"
	OnStop     = "on_stop"
	// Provides calls the tool that the Invocation's Member names.
	Provides = "provides"
	// Test calls the test that the Invocation's Member names. The script is then a file of tests, and not a skill.
	Test = "test"
	// ListTests reports the names in a file of tests.
	ListTests = "list tests"
)

// SessionHooks are the hooks that belong to a session, as on_complete belongs to a Goal.
var SessionHooks = []string{OnStart, BeforeTool, AfterTool, OnStop}

// Functions are all the functions that a skill's table may hold.
var Functions = append([]string{Run, OnComplete}, SessionHooks...)

// A Script is a Lua file with all that it may load.
type Script struct {
	Source string
	// Folder holds the Modules, whose keys are paths from there.
	Folder  string            `json:",omitempty"`
	Modules map[string]string `json:",omitempty"`
	// Options are those that the settings give the skill.
	Options json.RawMessage `json:",omitempty"`
}

// An Invocation calls one entry of a script. With no Entry the worker only describes the skill.
type Invocation struct {
	Path string
	// Script is nil if an earlier Invocation had the worker Keep it.
	Script *Script `json:",omitempty"`
	Keep   bool    `json:",omitempty"`
	Entry  string  `json:",omitempty"`
	Member string  `json:",omitempty"`
	State  State   `json:",omitempty"`
}

// A State holds the fields of ctx.state.
type State = map[string]json.RawMessage

// An Order goes to the worker: Invocations, a reply to be checked, or the answer to a call.
type Order struct {
	// Invocations are done in order, and each gets the Arguments after its ctx. Ten hooks thus cost one message.
	Invocations []Invocation      `json:",omitempty"`
	Arguments   []json.RawMessage `json:",omitempty"`
	// Check asks, during a ctx.model call, whether this text fits the call's schema.
	Check *string         `json:",omitempty"`
	Value json.RawMessage `json:",omitempty"`
	// Error is returned to the script after a nil, or raised if Misuse is set.
	Error  *string `json:",omitempty"`
	Misuse bool    `json:",omitempty"`
}

// A Report comes from the worker: a call of ctx, the answer to a Check (in Text), or else the end of an Invocation.
type Report struct {
	Call    string `json:",omitempty"`
	Checked bool   `json:",omitempty"`
	// Place is where the call was made.
	Place Place           `json:",omitzero"`
	Text  string          `json:",omitempty"`
	Value json.RawMessage `json:",omitempty"`
	Meta  Meta            `json:",omitzero"`
	Fault *Fault          `json:",omitempty"`
	// State holds the fields of ctx.state that the Invocation changed. One that it removed is null.
	State State `json:",omitempty"`
	// Tools narrows those of a ctx.model call, unless it is nil.
	Tools []string `json:",omitzero"`
	// Last says that the worker is exiting.
	Last bool `json:",omitempty"`
}

// Refuses reports whether an Invocation's result refuses a tool call, in which case the Order's other Invocations are not done.
func Refuses(entry, text string, failed bool) bool {
	return entry == BeforeTool && (text != "" || failed)
}

// Meta is what a skill says of itself.
type Meta struct {
	Description string   `json:"description,omitempty"`
	Hint        string   `json:"hint,omitempty"`
	Tools       []string `json:"tools,omitempty"`
	// Functions are those of [Functions] that it has.
	Functions []string `json:"functions,omitempty"`
	Provides  []Tool   `json:"provides,omitempty"`
	UserOnly  bool     `json:"userOnly,omitempty"`
}

// A Tool is one that a skill provides.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A Place is a line of a script. Without a File it is in the script itself, and Line is 0 when no line is to blame.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// A Fault is what went wrong in a script.
type Fault struct {
	Place
	Reason string `json:"reason"`
	// Expected marks a failure that is no mistake in the script, and so has no Place.
	Expected bool `json:"expected,omitempty"`
}

// OutOfMemory is the reason given by the worker or, if the kernel stopped it first, by the host.
const OutOfMemory = "the skill went past its limit of 256 MiB of memory"
