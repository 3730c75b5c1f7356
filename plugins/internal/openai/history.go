package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// What stands in where a strict server wants a message and the conversation has none.
const (
	assistantFiller = "Noted."
	userFiller      = "Continue."
	toolFiller      = "(no output)"
)

// unsignedCall is the value that Google documents for calls that another model made.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type chatMessage struct {
	Role             provider.Role   `json:"role"`
	Content          *string         `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	// output is for the Responses API.
	output []item
	// thinkingPart is reasoning that goes back as a part of the content.
	thinkingPart string
	// images follow the text of a user message.
	images []provider.Image
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// A history puts a conversation in a form that the strictest server takes. How a message is written
// never depends on a later one of another role, so a longer conversation keeps its cached prefix.
type history struct {
	system     string
	ids        callIDs
	last       provider.Role
	unanswered []chatCall
}

// extend returns what messages add. It may be called again only after a tool message.
func (h *history) extend(messages []provider.Message, d dialect) []chatMessage {
	out := make([]chatMessage, 0, len(messages)+2)
	if h.last == "" && h.system != "" {
		out = append(out, chatMessage{Role: "system", Content: &h.system})
	}
	for _, m := range alternate(h.last, moveToolImages(messages)) {
		w := chatMessage{Role: m.Role, Content: new(m.Text)}
		switch m.Role {
		case provider.RoleAssistant:
			w = assistantMessage(m, d, h.ids)
			h.unanswered = w.ToolCalls
		case provider.RoleTool:
			// Results come in the order of their calls, which holds even where a server gave two calls one id.
			w.Content, w.ToolCallID = new(cmp.Or(m.Text, toolFiller)), m.CallID
			if len(h.unanswered) > 0 {
				w.ToolCallID, h.unanswered = h.unanswered[0].ID, h.unanswered[1:]
			}
		case provider.RoleUser:
			w.images = m.Images
		}
		out, h.last = append(out, w), m.Role
	}
	return out
}

func assistantMessage(m provider.Message, d dialect, ids callIDs) chatMessage {
	kept := decodeOpaque(m.Opaque)
	w := chatMessage{Role: m.Role, ReasoningDetails: kept.ReasoningDetails, ExtraContent: kept.ExtraContent, output: kept.Output}
	if m.Text != "" {
		w.Content = new(m.Text)
	}
	w.addReasoning(m, kept.ReasoningForm, d)
	for i, call := range m.Calls {
		own := decodeOpaque(call.Opaque)
		c := chatCall{ID: ids.replay(call, own.CallID, kept.ReasoningDetails, d.ids), Type: "function", ExtraContent: own.ExtraContent}
		c.Function.Name, c.Function.Arguments = validName(call.Name), cmp.Or(call.Arguments, "{}")
		if d.signCalls && i == 0 && c.ExtraContent == nil {
			c.ExtraContent = json.RawMessage(unsignedCall)
		}
		w.ToolCalls = append(w.ToolCalls, c)
	}
	return w
}

// alternate drops empty messages, merges neighbours of one role and fills the gaps, so that the user
// speaks first, never straight after a tool, and the assistant never last. They follow a message of role last, if any.
func alternate(last provider.Role, messages []provider.Message) []provider.Message {
	messages = slices.DeleteFunc(slices.Clone(messages), func(m provider.Message) bool {
		return m.Role != provider.RoleTool && len(m.Calls)+len(m.Images) == 0 && strings.TrimSpace(m.Text) == ""
	})
	out := make([]provider.Message, 0, len(messages)+2)
	for len(messages) > 0 {
		role, n := messages[0].Role, 1
		for role != provider.RoleTool && n < len(messages) && messages[n].Role == role {
			n++
		}
		switch {
		case role == provider.RoleAssistant && last == "":
			out = append(out, provider.Message{Role: provider.RoleUser, Text: userFiller})
		case role == provider.RoleUser && last == provider.RoleTool:
			out = append(out, provider.Message{Role: provider.RoleAssistant, Text: assistantFiller})
		}
		out, messages, last = append(out, merge(messages[:n])), messages[n:], role
	}
	if last == "" || last == provider.RoleAssistant {
		out = append(out, provider.Message{Role: provider.RoleUser, Text: userFiller})
	}
	return out
}

// merge joins the texts and the images of run. The rest comes from its last message, the only one that can have calls.
func merge(run []provider.Message) provider.Message {
	m := run[len(run)-1]
	if len(run) > 1 {
		var texts []string
		m.Images = nil
		for _, part := range run {
			m.Images = append(m.Images, part.Images...)
			if part.Text != "" {
				texts = append(texts, part.Text)
			}
		}
		m.Text = strings.Join(texts, "\n\n")
	}
	return m
}
