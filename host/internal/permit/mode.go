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

// ParseMode returns the mode that s names.
func ParseMode(s string) (Mode, error) {
	if !slices.Contains(Modes, Mode(s)) {
		return "", fmt.Errorf("unknown approval mode %q: use plan, default, auto-edit, sandbox or yolo", s)
	}
	return Mode(s), nil
}

func (m Mode) edits() bool { return m == AutoEdit || m.runs() }
func (m Mode) runs() bool  { return m == Sandbox || m == Yolo }
