// Package command carries out what the user types that is no message: slash commands, skills and !CMD.
// A command runs beside the session's job, and can reach only the session's parts. What it wants of the
// session itself, it returns.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/terms"
	"github.com/qed/qed/lua"
)

// A Result is what a command wants of the session, which does it in this order. Most want nothing.
type Result struct {
	// Change, if not nil, is applied to the Goal.
	Change *terms.Change
	// Task, if not nil, is queued, as it must not run beside a turn.
	Task job.Task
	// Quit stops all work.
	Quit bool
	// Switch, if not nil, is passed on to the front ends.
	Switch *event.Switch
}

// A request is one use of a command.
type request struct {
	job.Parts
	input event.Input
	args  string
}

// A builtIn is a command of qed's own. Unless it is in project.Reserved, it yields its name to a skill.
type builtIn struct {
	name, hint, description string
	run                     func(context.Context, request) (Result, error)
}

// ownPrefix, put before a name, reaches a built-in command even if a skill has that name.
const ownPrefix = "qed:"

// yields reports whether a skill has taken the command's name.
func (c builtIn) yields(skills func() []*lua.Skill) bool {
	return !slices.Contains(project.Reserved, c.name) && slices.ContainsFunc(skills(), func(s *lua.Skill) bool { return s.Name == c.name })
}

// usableSkills looks for the skills only if it is called, and only once.
func usableSkills(parts job.Parts) func() []*lua.Skill {
	return sync.OnceValue(func() []*lua.Skill { return parts.Config().Skills().Usable() })
}

func builtIns() []builtIn {
	return []builtIn{
		{"goal", "[options] TEXT", "Work until an objective is verified; see /goal help", goalCommand},
		{"model", "[PROVIDER:]NAME", "Choose or swap the model; --save keeps it", noResult(modelCommand)},
		{"effort", "[LEVEL]", "Show or set how hard the model thinks", noResult(effort)},
		{"approval-mode", "[MODE]", "Show or set what runs without asking", noResult(approvalMode)},
		{"stats", "", "Show the model, and turns, tokens and cost since qed started", noResult(stats)},
		{"jobs", "[stop]", "List the commands that run in the background, or stop them", noResult(jobs)},
		{"compact", "", "Replace the conversation with a summary", compact},
		{"clear", "", "Forget the conversation; pauses the Goal", clearConversation},
		{"rewind", "[N] [--yes]", "Take back the last turns, files and conversation both", rewindCommand},
		{"diff", "", "Show what has changed in the files since this session first changed one", noResult(sessionDiff)},
		{"new", "", "Start a new session; pauses the Goal", newSession},
		{"resume", "[ID]", "Go to another session of this project", resumeSession},
		{"skills", "[reload]", "List the skills, or take up changed hooks and tools", skills},
		{"mcp", "[COMMAND NAME]", "List the MCP servers and their tools, or approve or restart one", noResult(mcp)},
		{"trust", "", "Trust this workspace from now on", noResult(trust)},
		{"detach", "", "Leave, and let the Goal go on in the background", noResult(detach)},
		{"help", "", "List the commands", noResult(help)},
		{"quit", "", "Leave; a running Goal is paused", quit},
	}
}

// noResult adapts a command that wants nothing of the session.
func noResult(run func(context.Context, request) error) func(context.Context, request) (Result, error) {
	return func(ctx context.Context, r request) (Result, error) { return Result{}, run(ctx, r) }
}

// split takes a slash command apart. A message that starts with a path, such as /etc/hosts, is not one.
func split(text string) (name, args string, isSlash bool) {
	name, isSlash = strings.CutPrefix(strings.TrimSpace(text), "/")
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	return strings.ToLower(name), args, isSlash && !strings.Contains(name, "/")
}

// cutFlag returns the words of args other than flag, and whether that was among them.
func cutFlag(args, flag string) (words []string, found bool) {
	words = strings.Fields(args)
	found = slices.Contains(words, flag)
	return slices.DeleteFunc(words, func(word string) bool { return word == flag }), found
}

// IsSlash reports whether text is a slash command.
func IsSlash(text string) bool {
	_, _, isSlash := split(text)
	return isSlash
}

// Is reports whether text has the form of a command, rather than of a message.
func Is(text string) bool { return IsSlash(text) || strings.HasPrefix(text, "!") }

// StartsWithFolder finds a message that looks like a command, such as "/tmp is full": its first word is a path,
// and names no command.
func StartsWithFolder(parts job.Parts, text string) bool {
	name, _, isSlash := split(text)
	if !isSlash || name == "" || slices.Contains(project.Reserved, name) ||
		slices.ContainsFunc(builtIns(), func(c builtIn) bool { return c.name == name }) {
		return false
	}
	path := strings.TrimRight(strings.Fields(text)[0], ".,:;?!")
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	_, err := parts.Config().Skills().Find(name)
	return errors.Is(err, lua.ErrUnknown)
}

// GivesWay reports whether text is a command that may wait long for the user. Another command cancels it,
// since that may be /goal pause and must not be held up.
func GivesWay(text string) bool {
	name, _, isSlash := split(text)
	return isSlash && slices.Contains([]string{"model", "resume", "mcp"}, strings.TrimPrefix(name, ownPrefix))
}

// Run carries out a command.
func Run(ctx context.Context, parts job.Parts, in event.Input) (Result, error) {
	name, args, isSlash := split(in.Text)
	if !isSlash {
		return shellCommand(strings.TrimSpace(strings.TrimPrefix(in.Text, "!")))
	}
	if in.Expects != nil && *in.Expects != versionOf(parts.Ledger.Goal()) {
		return Result{}, refusal.About(refusal.Stale, errors.New("the Goal has changed in the meantime, so this was not applied"))
	}
	r := request{Parts: parts, input: in, args: args}
	for _, c := range builtIns() {
		if name != ownPrefix+c.name && (name != c.name || c.yields(usableSkills(parts))) {
			continue
		}
		if c.hint == "" && args != "" {
			return Result{}, refusal.New("/%s takes no arguments", name)
		}
		result, err := c.run(ctx, r)
		if err == nil && len(in.Images) > 0 && (result.Change == nil || result.Change.Images == nil) {
			parts.Ledger.Notify("The images were not sent: only a message, a skill or a Goal takes any.")
		}
		return result, err
	}
	return skillCommand(r, name)
}

func versionOf(g *goal.Goal) event.GoalVersion {
	if g == nil {
		return event.GoalVersion{}
	}
	return event.GoalVersion{ID: g.ID, Revision: g.Revision}
}

// List describes the slash commands, the skills last.
func List(parts job.Parts) (commands []event.Command) {
	skills := usableSkills(parts)
	for _, c := range builtIns() {
		if c.yields(skills) {
			c.name = ownPrefix + c.name
		}
		commands = append(commands, event.Command{Name: c.name, Hint: c.hint, Description: c.description})
	}
	for _, skill := range skills() {
		commands = append(commands, event.Command{Name: skill.Name, Hint: skill.Hint, Description: skill.Description})
	}
	return commands
}

func help(_ context.Context, r request) error {
	const row = "%-24s %s\n"
	var b strings.Builder
	for _, c := range List(r.Parts) {
		fmt.Fprintf(&b, row, plain.Line("/"+c.Name+" "+c.Hint, 40), plain.Line(c.Description, 120))
	}
	fmt.Fprintf(&b, row, "!CMD", "Run a shell command yourself")
	fmt.Fprintf(&b, row, "@path", "Attach a file, image or folder to a message")
	r.Ledger.Print("%s", strings.TrimSpace(b.String()))
	return nil
}

// quit is reached only from a front end that cannot be left.
func quit(context.Context, request) (Result, error) { return Result{Quit: true}, nil }

// detach is reached only from a front end other than the REPL, which carries it out itself.
func detach(context.Context, request) error {
	return refusal.New("/detach is for the REPL; `qed --bg` starts a session in the background")
}
