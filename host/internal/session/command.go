package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/qed/qed/host/internal/goal"
)

// A Command is a slash command, without its slash.
type Command struct {
	Name, Hint, Description string

	run func(ctx context.Context, args string, in Input) error
}

// Commands lists the slash commands.
func (s *Session) Commands() []Command {
	return []Command{
		{"goal", "[options] TEXT", "Work until an objective is verified; see /goal help", s.goalCommand},
		{"compact", "", "Replace the conversation with a summary", s.compact},
		{"clear", "", "Forget the conversation; pauses the Goal", s.clear},
		{"trust", "", "Trust this workspace from now on", s.trust},
		{"help", "", "List the commands", s.help},
		// A front end that can be left deals with this itself.
		{"quit", "", "Leave; a running Goal is paused", func(context.Context, string, Input) error { return nil }},
	}
}

// splitCommand does not take a message that starts with a path for a command.
func splitCommand(text string) (name, args string, ok bool) {
	name, ok = strings.CutPrefix(text, "/")
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	return strings.ToLower(name), args, ok && !strings.Contains(name, "/")
}

// ReadsOnly reports whether text is a command that needs no right to write the session.
func ReadsOnly(text string) bool {
	name, args, ok := splitCommand(strings.TrimSpace(text))
	if !ok || name != "goal" {
		return ok && name == "help"
	}
	line, err := goal.Parse(args)
	return err == nil && slices.Contains([]goal.Verb{goal.VerbStatus, goal.VerbReport, goal.VerbDiff, goal.VerbHelp}, line.Verb)
}

func (s *Session) command(ctx context.Context, name, args string, in Input) error {
	for _, c := range s.Commands() {
		if c.Name != name {
			continue
		}
		if c.Hint == "" && args != "" {
			return refuse("/%s takes no arguments", name)
		}
		return c.run(ctx, args, in)
	}
	return refuse("unknown command /%s; /help lists them", name)
}

func (s *Session) print(format string, args ...any) {
	s.events.emit(Output{Text: fmt.Sprintf(format, args...), Format: Plain})
}

func (s *Session) showCard(c goal.Card) {
	s.events.emit(Output{Text: c.String(), Format: Plain, Card: &c})
}

func (s *Session) help(context.Context, string, Input) error {
	var b strings.Builder
	for _, c := range s.Commands() {
		fmt.Fprintf(&b, "%-24s %s\n", strings.TrimSpace("/"+c.Name+" "+c.Hint), c.Description)
	}
	s.print("%s", strings.TrimSpace(b.String()))
	return nil
}

func (s *Session) trust(context.Context, string, Input) error {
	return s.reconfigure(func(c *config) error {
		// Others are reading c.Settings, which Trust would change.
		stored := *c.Settings
		if err := stored.Trust(); err != nil {
			return err
		}
		loaded, err := s.options.Reload()
		if err != nil {
			return refusal{err}
		}
		next, notices, err := newConfig(loaded, s.options.Pool)
		if err != nil {
			return err
		}
		// What the user chose during the session outranks the files.
		if c.model != c.Model {
			next.model = c.model
		}
		next.policy.Mode = c.policy.Mode
		*c = *next
		s.notify(slices.Concat(loaded.Warnings, notices)...)
		s.print("Trusted %s and everything in it.", c.Workspace)
		return nil
	})
}
