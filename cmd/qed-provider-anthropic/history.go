package main

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// What stands in where the API wants text and the conversation has none.
const (
	userFiller   = "Continue."
	resultFiller = "(no output)"
)

type message struct {
	Role    provider.Role `json:"role"`
	Content []block       `json:"content"`
}

// A block is a content block of any type, in a request or at its start in a stream.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	// Thinking is required even when empty, as it is where the model's thoughts are not displayed.
	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	// Content is a string or a list of blocks.
	Content any  `json:"content,omitempty"`
	IsError bool `json:"is_error,omitempty"`

	Source *imageSource `json:"source,omitempty"`

	CacheControl *cacheControl `json:"cache_control,omitempty"`
}

func (b block) isThinking() bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

// textBlocks is empty for blank text, which the API refuses.
func textBlocks(text string) []block {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []block{{Type: "text", Text: text}}
}

// history is the conversation as the API takes it: roles alternate from user to user, no message is empty,
// and each call's result leads the next message. What one step sent, the next sends again unchanged, since
// the prompt cache and the signatures of thinking both depend on that.
//
// Without tools, calls and results become text, and the thinking that led to them is left out.
func history(messages []provider.Message, tools, afresh bool) []message {
	kept := keptFor(messages, afresh)
	t := transcript{used: map[string]int{}}
	for i, m := range messages {
		switch {
		case m.Role == provider.RoleAssistant:
			if !tools && len(m.Calls) > 0 {
				m, kept[i] = callsAsText(m), opaque{}
			}
			t.assistant(m, kept[i])
		case m.Role == provider.RoleTool && len(t.open) > 0:
			t.result(m.Text, m.IsError, m.Images...)
		case m.Role == provider.RoleTool:
			t.user("Tool result:\n"+m.Text, m.Images...)
		default:
			t.user(m.Text, m.Images...)
		}
	}
	t.yield()
	return t.messages
}

func callsAsText(m provider.Message) provider.Message {
	lines := []string{m.Text}
	for _, c := range m.Calls {
		lines = append(lines, "Tool call: "+c.Name+" "+c.Arguments)
	}
	return provider.Message{Role: m.Role, Text: strings.TrimSpace(strings.Join(lines, "\n"))}
}

type transcript struct {
	messages []message
	// open lists the calls that await results. Those come in order, which holds even where two calls shared an id.
	open []string
	used map[string]int
}

func (t *transcript) usersTurn() bool {
	return len(t.messages) == 0 || t.messages[len(t.messages)-1].Role != provider.RoleUser
}

func (t *transcript) addUser(b block) {
	if t.usersTurn() {
		t.messages = append(t.messages, message{Role: provider.RoleUser})
	}
	last := &t.messages[len(t.messages)-1]
	last.Content = append(last.Content, b)
}

func (t *transcript) result(text string, isError bool, images ...provider.Image) {
	if strings.TrimSpace(text) == "" {
		text = resultFiller
	}
	result := block{Type: "tool_result", ToolUseID: t.open[0], Content: text, IsError: isError}
	if len(images) > 0 {
		result.Content = append(textBlocks(text), imageBlocks(images)...)
	}
	t.addUser(result)
	t.open = t.open[1:]
}

func (t *transcript) user(text string, images ...provider.Image) {
	for len(t.open) > 0 {
		t.result("", true)
	}
	for _, b := range append(textBlocks(text), imageBlocks(images)...) {
		t.addUser(b)
	}
}

// yield makes it the assistant's turn. Two answers in a row are not merged, as that would move their thinking.
func (t *transcript) yield() {
	t.user("")
	if t.usersTurn() {
		t.user(userFiller)
	}
}

func (t *transcript) assistant(m provider.Message, kept opaque) {
	if len(m.Calls) == 0 && textBlocks(m.Text) == nil {
		return
	}
	t.yield()
	calls := make([]block, len(m.Calls))
	for i, c := range m.Calls {
		calls[i] = block{Type: "tool_use", ID: t.newID(c.ID), Name: identifier(c.Name), Input: json.RawMessage(c.Arguments)}
		if !strings.HasPrefix(strings.TrimSpace(c.Arguments), "{") || !json.Valid(calls[i].Input) {
			calls[i].Input = json.RawMessage("{}")
		}
		t.open = append(t.open, calls[i].ID)
	}
	t.messages = append(t.messages, message{provider.RoleAssistant, kept.arrange(m.Text, calls)})
}

// newID returns an id that no earlier call has: the call's own, where the API allows it.
func (t *transcript) newID(id string) string {
	id = identifier(id)
	for t.used[id] > 0 {
		t.used[id]++
		id += "_" + strconv.Itoa(t.used[id])
	}
	t.used[id]++
	return id
}

// identifier fits another model's call id or tool name to the API's alphabet and length.
func identifier(s string) string {
	s = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, s)
	return cmp.Or(s[:min(len(s), 128)], "_")
}
