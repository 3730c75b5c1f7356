// Package permit decides whether an action is allowed, denied or needs a person's approval.
// It has no disk and no clock, and does not know who is acting or whether anyone can be asked.
//
// Deny and ask rules match generously, whatever an action might be; allow rules match only what it surely is.
// Rules read a command's text, so they cannot see what a script or program goes on to do.
package permit

import (
	"fmt"
	"slices"
	"strings"
)

// A Verdict is the gate's answer. The zero value denies.
type Verdict int

// The verdicts, the strictest first.
const (
	Deny Verdict = iota
	Ask
	Allow
)

func (v Verdict) String() string { return [...]string{"deny", "ask", "allow"}[v] }

// A Decision is a verdict with what a person or a model needs to act on it.
type Decision struct {
	Verdict Verdict
	// Reason names the rule or mode that decided.
	Reason string
	// Always holds, for Ask, narrow allow rules that together would allow the action. It is empty if there are none.
	Always []string
	// WayOut is, for Ask, a clause that tells the user which flag or rule would allow the action.
	WayOut string
}

// A Policy is everything that the gate goes by. Its folders are absolute, with links resolved.
type Policy struct {
	Mode                         Mode
	Workspace, UserHome, QedHome string
	Allow, Ask, Deny             []string
	// Checks are the Goal's pinned commands. Exactly these, run in the workspace root, never prompt,
	// though a deny rule and plan mode still refuse them.
	Checks []string
	// Resolve, if not nil, follows the links in an absolute path that a shell line names and that may not exist yet.
	// Without it such a path is judged as written.
	Resolve func(path string) string
	// Readable, if not nil, reports whether a path outside the workspace may be read as if it were inside.
	Readable func(path string) bool
	// IsSkillCode, if not nil, reports whether qed would run a file as part of a skill. Through a link, that can be anywhere.
	IsSkillCode func(path string) bool
}

// Decide judges one action.
func (p Policy) Decide(a Action) Decision {
	if p.Mode == Yolo && len(p.Deny)+len(p.Ask) == 0 {
		return Decision{Verdict: Allow, Reason: "yolo mode allows everything"}
	}
	deny, denyErr := parseRules(p.Deny)
	ask, askErr := parseRules(p.Ask)
	for _, err := range []error{denyErr, askErr} {
		if err != nil {
			// Skipping the rule would allow what it was written to stop.
			return Decision{Verdict: Deny, Reason: err.Error()}
		}
	}
	var sh line
	if a.Kind == Command {
		sh = p.readLine(a)
	}

	denied, mayDeny := p.catch(deny, a, sh)
	switch {
	case denied != "":
		return Decision{Verdict: Deny, Reason: "the deny rule " + denied + " forbids it"}
	case p.Mode == Plan && a.Kind != Harmless && a.Kind != Read:
		return Decision{Verdict: Deny, Reason: "plan mode only reads"}
	case p.pinned(a):
		return Decision{Verdict: Allow, Reason: "it is a pinned check of the Goal"}
	case mayDeny != "" && p.Mode == Yolo:
		return Decision{Verdict: Deny, Reason: unclear("deny", mayDeny, sh) + "; spell the command out plainly"}
	}
	switch asked, mayAsk := p.catch(ask, a, sh); {
	case asked != "":
		return Decision{Verdict: Ask, Reason: "the ask rule " + asked + " wants approval", WayOut: "remove " + asked + " from permissions.ask"}
	case mayDeny != "":
		return Decision{Verdict: Ask, Reason: unclear("deny", mayDeny, sh), WayOut: "spell the command out plainly, or remove " + mayDeny + " from permissions.deny"}
	case mayAsk != "":
		return Decision{Verdict: Ask, Reason: unclear("ask", mayAsk, sh), WayOut: "spell the command out plainly, or remove " + mayAsk + " from permissions.ask"}
	}

	if p.Mode == Yolo || a.Kind == Harmless || a.Kind == Command && p.Mode.runs() {
		return p.byMode()
	}
	allow, _ := parseRules(p.Allow) // A malformed allow rule allows nothing.
	switch a.Kind {
	case Read, Edit:
		return p.decideFile(allow, a)
	case Command:
		return p.decideLine(allow, a, sh)
	default:
		return p.decideRemote(allow, a)
	}
}

// Hides reports whether a deny rule keeps a tool from reading the file at an absolute path.
func (p Policy) Hides(tool, path string) bool {
	return len(p.Deny) > 0 && p.Decide(Action{Tool: tool, Kind: Read, Path: path, Named: path}).Verdict == Deny
}

func (p Policy) pinned(a Action) bool {
	return a.Kind == Command && p.dir(a) == p.Workspace && slices.Contains(p.Checks, a.Command)
}

// dir is where a command runs.
func (p Policy) dir(a Action) string {
	if a.Path == "" {
		return p.Workspace
	}
	return a.Path
}

// catch returns the first deny or ask rule that matches and, failing that, one that cannot be ruled out.
func (p Policy) catch(rules []rule, a Action, sh line) (sure, maybe string) {
	for _, r := range rules {
		if r.names(a) && (r.spec == "" || a.Kind != Command && p.catchesFile(r, a)) {
			return r.text, ""
		}
		if a.Kind != Command {
			continue
		}
		switch p.catchesLine(r, sh) {
		case yes:
			return r.text, ""
		case perhaps:
			maybe = r.text
		case no:
		}
	}
	return "", maybe
}

func (p Policy) decideRemote(allow []rule, a Action) Decision {
	for _, r := range allow {
		if r.names(a) {
			return byRule(r.text)
		}
	}
	var always []string
	if CheckRule(a.Tool) == nil && !strings.Contains(a.Tool, "*") {
		always = []string{a.Tool}
	}
	return asking(string(p.Mode)+" mode asks before calling an MCP tool", always, "--yolo")
}

func (p Policy) byMode() Decision {
	return Decision{Verdict: Allow, Reason: string(p.Mode) + " mode allows it"}
}

func byRule(text string) Decision {
	return Decision{Verdict: Allow, Reason: "allowed by " + text}
}

func asking(reason string, always []string, flag string) Decision {
	way := "run with " + flag
	if len(always) > 0 {
		quoted := make([]string, len(always))
		for i, r := range always {
			quoted[i] = fmt.Sprintf("%q", r)
		}
		way += ", or add " + strings.Join(quoted, " and ") + " to permissions.allow in your user settings"
	}
	return Decision{Verdict: Ask, Reason: reason, Always: always, WayOut: way}
}

func unclear(list, rule string, sh line) string {
	why := "part of the command is only known when it runs"
	if sh.err != nil {
		why = "the command cannot be parsed (" + sh.err.Error() + ")"
	}
	return why + ", so the " + list + " rule " + rule + " cannot be checked"
}
