package lua

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
)

// A Host carries out a skill's ctx calls, one at a time. The script gets an error as `nil, message`,
// unless it wraps ErrMisuse.
type Host interface {
	// Tool is called only with one of the skill's Tools, and a JSON object.
	Tool(ctx context.Context, name string, args json.RawMessage) (ToolResult, error)
	// Model continues the run's one separate conversation. check is nil unless the skill gave a schema;
	// it says what is wrong with a reply, and may be called only until Model returns.
	// tools, unless nil, narrows the skill's for the conversation that this call begins.
	Model(ctx context.Context, prompt string, tools []string, check func(text string) error) (string, error)
	// Ask returns an answer for each question, or ErrNobody.
	Ask(ctx context.Context, questions json.RawMessage) ([]string, error)
	// Goal returns the Goal, or null.
	Goal() json.RawMessage
	// Propose returns "approved", "declined" or "printed".
	Propose(ctx context.Context, p Proposal) (string, error)
	Print(text string)
}

// A SessionHost is a Host that has a session behind it. With any other Host a skill finds an empty conversation,
// no changes and an empty ctx.state, and a Proposal has no Options.
type SessionHost interface {
	Host
	Conversation() []Message
	// Changes returns what has changed since the Goal was set.
	Changes(ctx context.Context) (Changes, error)
	// State returns the fields of the skill's ctx.state.
	State() map[string]json.RawMessage
	// Store sets fields of the skill's ctx.state, and removes those that are null.
	Store(fields map[string]json.RawMessage) error
}

// A ToolResult is what ctx.tool returns, and what after_tool is given.
type ToolResult struct {
	Output   string `json:"output"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Truncated means that Output is not all that there was.
	Truncated bool `json:"truncated"`
	// Verbose is set only for a Check that runs plain `go test`: what it printed when run again, naming each test.
	Verbose string `json:"verbose,omitempty"`
	// Failed means that Output is an error. Only after_tool sees such a result, since ctx.tool returns `nil, message`.
	Failed bool `json:"failed,omitempty"`
}

// A Proposal is a Goal that a skill puts to the user.
type Proposal struct {
	Objective string   `json:"-"`
	Checks    []string `json:"checks"`
	Protect   []string `json:"protect"`
	// Op is "set" or "edit".
	Op string `json:"op"`
	// Options are all the others that the skill gave, such as max_turns. The host knows which there are.
	Options map[string]json.RawMessage `json:"-"`
}

// A Message is one entry of ctx.conversation.
type Message struct {
	// Role is "user", "assistant" or "tool".
	Role string `json:"role"`
	Text string `json:"text"`
	// Calls are those that an assistant's message makes.
	Calls []ToolCall `json:"calls,omitempty"`
}

// A ToolCall is a call as a skill sees it.
type ToolCall struct {
	Name string `json:"name"`
	// Args is a JSON object.
	Args json.RawMessage `json:"args"`
}

// Changes are what ctx.changes returns.
type Changes struct {
	Files []ChangedFile `json:"files"`
	Diff  string        `json:"diff"`
	// Truncated means that Diff is cut. Files never is.
	Truncated bool `json:"truncated"`
}

// A ChangedFile is "added", "modified" or "deleted".
type ChangedFile struct {
	Path   string `json:"path"`
	Status string `json:"status"`
}

var (
	// ErrMisuse marks a mistake in the script, which is raised at its line.
	ErrMisuse = errors.New("bad call")
	// ErrNobody is Ask's error where no person is present.
	ErrNobody = errors.New("nobody can answer")
)

// serve carries out one call of ctx.
func (c *call) serve(ctx context.Context, r wire.Report, check func(string) error) (any, error) {
	session, inSession := c.host.(SessionHost)
	switch r.Call {
	case "tool":
		if !slices.Contains(c.skill.Tools, r.Text) {
			return nil, fmt.Errorf("%w: %.80q is not among this skill's tools {%s}", ErrMisuse, r.Text, strings.Join(c.skill.Tools, ", "))
		}
		if !isObject(r.Value) {
			return nil, fmt.Errorf("%w: a tool's arguments are a table of named fields", ErrMisuse)
		}
		return c.host.Tool(ctx, r.Text, r.Value)
	case "model":
		if r.Value == nil {
			check = nil
		}
		return c.host.Model(ctx, r.Text, r.Tools, check)
	case "ask":
		if !bytes.HasPrefix(r.Value, []byte("[{")) {
			return nil, fmt.Errorf("%w: ctx.ask takes a list of questions, each a table", ErrMisuse)
		}
		return c.host.Ask(ctx, r.Value)
	case "goal":
		return c.host.Goal(), nil
	case "propose":
		p, ok := readProposal(r)
		if !ok || len(p.Options) > 0 && !inSession {
			return nil, fmt.Errorf(`%w: the options of ctx.propose include checks and protect (lists of strings) and op ("set" or "edit")`, ErrMisuse)
		}
		return c.host.Propose(ctx, p)
	case "print":
		c.host.Print(r.Text)
		return nil, nil
	case "finding":
		return nil, c.addFinding(r.Text)
	case "conversation":
		messages := []Message{} // A script expects a list, and nil would reach it as nil.
		if inSession {
			messages = append(messages, session.Conversation()...)
		}
		return messages, nil
	case "changes":
		if !inSession {
			return nil, errors.New("there is no Goal")
		}
		changes, err := session.Changes(ctx)
		changes.Files = append([]ChangedFile{}, changes.Files...)
		return changes, err
	}
	return nil, fmt.Errorf("%w: there is no ctx.%s", ErrMisuse, r.Call)
}

func isObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

func readProposal(r wire.Report) (p Proposal, ok bool) {
	p = Proposal{Objective: r.Text, Op: "set"}
	if json.Unmarshal(r.Value, &p) != nil || json.Unmarshal(r.Value, &p.Options) != nil {
		return p, false
	}
	for _, name := range []string{"checks", "protect", "op"} {
		delete(p.Options, name)
	}
	return p, p.Op == "set" || p.Op == "edit"
}
