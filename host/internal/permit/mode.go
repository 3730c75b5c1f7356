package permit

import (
	"fmt"
	"slices"
)

// A Mode decides what no rule speaks of.
type Mode string

// The approval modes.
const (
	Plan     Mode = "plan"
	Default  Mode = "default"
	AutoEdit Mode = "auto-edit"
	Sandbox  Mode = "sandbox"
	Yolo     Mode = "yolo"
)

// Modes lists every mode, the most careful first.
var Modes = []Mode{Plan, Default, AutoEdit, Sandbox, Yolo}

// Meaning says in a few words what the mode lets the model do.
func (m Mode) Meaning() string {
	return map[Mode]string{
		Plan:     "only reads; edits and commands are denied",
		Default:  "asks before each edit and each command",
		AutoEdit: "edits the workspace unasked; asks before commands",
		Sandbox:  "edits and runs commands unasked, confining what they can write",
		Yolo:     "asks nothing, and has no sandbox",
	}[m]
}

// ParseMode returns the mode that s names.
func ParseMode(s string) (Mode, error) {
	if !slices.Contains(Modes, Mode(s)) {
		return "", fmt.Errorf("unknown approval mode %q: use plan, default, auto-edit, sandbox or yolo", s)
	}
	return Mode(s), nil
}

func (m Mode) edits() bool { return m == AutoEdit || m.runs() }
func (m Mode) runs() bool  { return m == Sandbox || m == Yolo }
