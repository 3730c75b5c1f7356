package session

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
)

// A Command is a slash command, without its slash.
type Command struct {
	Name, Hint, Description string

	run func(ctx context.Context, args string, in Input) error
}

// Commands lists the slash commands, the skills last.
func (s *Session) Commands() []Command {
	commands := s.builtIn()
	for _, skill := range s.skills().Usable() {
		commands = append(commands, Command{Name: skill.Name, Hint: skill.Hint, Description: skill.Description})
	}
	return commands
}

func (s *Session) builtIn() []Command {
	return []Command{
		{"goal", "[options] TEXT", "Work until an objective is verified; see /goal help", s.goalCommand},
		{"model", "[PROVIDER:]NAME", "Choose or swap the model; --save keeps it", s.modelCommand},
		{"approval-mode", "[MODE]", "Show or set what runs without asking", s.approvalMode},
		{"stats", "", "Show the model, and turns and tokens since qed started", s.stats},
		{"jobs", "[stop]", "List the commands that run in the background, or stop them", s.jobsCommand},
		{"compact", "", "Replace the conversation with a summary", s.compact},
		{"clear", "", "Forget the conversation; pauses the Goal", s.clear},
		{"skills", "", "List the skills, and where each came from", s.listSkills},
		{"mcp", "[COMMAND NAME]", "List the MCP servers and their tools, or approve or restart one", s.mcpCommand},
		{"trust", "", "Trust this workspace from now on", s.trust},
		{"help", "", "List the commands", s.help},
		{"quit", "", "Leave; a running Goal is paused", s.quit},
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
	for _, c := range s.builtIn() {
		if c.Name != name {
			continue
		}
		if c.Hint == "" && args != "" {
			return refuse("/%s takes no arguments", name)
		}
		return c.run(ctx, args, in)
	}
	return s.skillCommand(ctx, name, args, in)
}

func (s *Session) print(format string, args ...any) {
	s.events.emit(Output{Text: fmt.Sprintf(format, args...), Format: Plain})
}

func (s *Session) showCard(c goal.Card) {
	s.events.emit(Output{Text: c.String(), Format: Plain, Card: &c})
}

// quit is reached only from a front end that cannot be left.
func (s *Session) quit(context.Context, string, Input) error {
	s.Interrupt(goal.Interrupted, "You typed /quit.")
	return nil
}

func (s *Session) help(context.Context, string, Input) error {
	var b strings.Builder
	for _, c := range s.Commands() {
		fmt.Fprintf(&b, "%-24s %s\n", plain.Line("/"+c.Name+" "+c.Hint, 40), plain.Line(c.Description, 120))
	}
	fmt.Fprintf(&b, "%-24s %s\n%-24s %s", "!CMD", "Run a shell command yourself", "@path", "Attach a file or folder to a message")
	s.print("%s", b.String())
	return nil
}

func (s *Session) stats(context.Context, string, Input) error {
	info, c := s.Info(), s.config.Load()
	card := goal.Card{Heading: "Session " + info.ID}
	card.Add("Model", info.Model)
	if c.verifier() != c.model {
		card.Add("Verifier", c.verifier().String())
	}
	card.Add("Approval", string(info.Mode))
	card.Add("Turns", strconv.Itoa(info.Turns)+" in this run")
	card.Add("Tokens", fmt.Sprintf("%s in (%s cached), %s out in this run", plain.Count(info.Usage.Input), plain.Count(info.Usage.Cached), plain.Count(info.Usage.Output)))
	call := llm.Call{System: c.system, Tools: offers(s.toolsFor(&job{Job: goal.Job{Kind: goal.UserTurn}}))}
	s.mu.Lock()
	call.Messages = s.history.For(c.model.Provider)
	size := llm.Size(call)
	s.mu.Unlock()
	card.Add("Context", fmt.Sprintf("about %s of %s tokens", plain.Count(int64(c.llm.Tokens(c.model, size))), plain.Count(int64(c.llm.Window(c.model)))))
	if g := s.Goal(); g != nil {
		card.Add("Goal", string(g.Status)+" · "+g.Usage())
	}
	s.showCard(card)
	return nil
}
