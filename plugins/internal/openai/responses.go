package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/qed/qed/plugins/provider"
)

// An item is one entry of the Responses API's input or output. It has no id: nothing is stored on the
// server, and an id sent back is looked up there.
type item struct {
	Type string        `json:"type"`
	Role provider.Role `json:"role,omitempty"`
	// Content is a string or a list of parts.
	Content json.RawMessage `json:"content,omitempty"`
	Phase   string          `json:"phase,omitempty"`

	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`

	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

const (
	itemMessage   = "message"
	itemReasoning = "reasoning"
	itemCall      = "function_call"
)

// A refusedReasoning is encrypted reasoning that a model would not take. With none, it takes none at all.
type refusedReasoning struct {
	servedModel
	encrypted string
}

// respond runs req through the Responses API. Encrypted reasoning is readable only with the account and
// model that made it, so after a refusal of it the request is made again without.
func (c *client) respond(ctx context.Context, e *endpoint, req *provider.Request, a *answer) error {
	model := servedModel{public(e.base), req.Model}
	for {
		a.output = &output{}
		err := a.receive(ctx, func(ctx context.Context) (*http.Response, error) {
			body, err := c.encodeResponses(model, req, e.options)
			if err != nil {
				return nil, err
			}
			return e.do(ctx, http.MethodPost, "responses", body)
		})
		r, ok := errors.AsType[*refusal](err)
		if !ok || a.began() || !r.mentions("encrypted content", "encrypted_content") || !c.learnRefusal(model, req, r) {
			return err
		}
	}
}

// learnRefusal reports whether r rules out something new. Reasoning made from now on is still sent.
func (c *client) learnRefusal(model servedModel, req *provider.Request, r *refusal) (learned bool) {
	refuse := func(encrypted string) {
		_, known := c.refused.Swap(refusedReasoning{model, encrypted}, true)
		c.refusals.Add(1)
		learned = learned || !known
	}
	if r.mentions("not supported", `"include"`) {
		refuse("")
		return learned
	}
	for _, m := range req.Messages {
		for _, it := range decodeOpaque(m.Opaque).Output {
			if it.Encrypted != "" {
				refuse(it.Encrypted)
			}
		}
	}
	return learned
}

type responsesTool struct {
	Type string `json:"type"`
	function
	// Strict is spelled out, or the server would make every optional argument a required one.
	Strict bool `json:"strict"`
}

func (c *client) encodeResponses(model servedModel, req *provider.Request, o options) ([]byte, error) {
	refused := func(encrypted string) bool {
		_, ok := c.refused.Load(refusedReasoning{model, encrypted})
		return ok
	}
	params := o.responsesParameters(req, !refused(""))
	var tools []responsesTool
	for _, t := range req.Tools {
		tools = append(tools, responsesTool{Type: "function", function: newFunction(t)})
	}
	if tools != nil {
		params["tools"] = tools
	}
	f := form{servedModel: model, refusals: c.refusals.Load()}
	return c.last.encode(f, req, o, params, "input", func(m chatMessage) []any { return input(m, refused) })
}

// input is a message as items. It starts from the chat form, to which many servers turn it back.
func input(m chatMessage, refused func(encrypted string) bool) []any {
	switch m.Role {
	case provider.RoleUser:
		return []any{inputMessage{itemMessage, m.Role, inputContent(m), ""}}
	case provider.RoleAssistant:
		return assistantItems(m, refused)
	case provider.RoleTool:
		return []any{inputResult{"function_call_output", m.ToolCallID, *m.Content}}
	}
	return nil
}

type inputMessage struct {
	Type string        `json:"type"`
	Role provider.Role `json:"role"`
	// Content is a string or a list of parts.
	Content any    `json:"content"`
	Phase   string `json:"phase,omitempty"`
}

type inputResult struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output string `json:"output"`
}

// assistantItems puts the text and calls of m back among its reasoning, in the order that the model made them.
func assistantItems(m chatMessage, refused func(encrypted string) bool) []any {
	var items, thoughts []any
	sealed := slices.ContainsFunc(m.output, func(it item) bool { return it.Encrypted != "" })
	if !sealed && m.ReasoningContent != nil && *m.ReasoningContent != "" {
		content, _ := json.Marshal([]part{{Type: "reasoning_text", Text: *m.ReasoningContent}})
		thoughts = append(thoughts, item{Type: itemReasoning, Summary: json.RawMessage("[]"), Content: content})
	}
	// Reasoning goes only before what it led to: servers refuse any that nothing follows.
	add := func(next any) { items, thoughts = append(append(items, thoughts...), next), nil }
	unplaced := append([]item{{Type: itemMessage}}, slices.Repeat([]item{{Type: itemCall}}, len(m.ToolCalls))...)
	for _, it := range slices.Concat(m.output, unplaced) {
		switch {
		case it.Type == itemReasoning && !refused("") && !refused(it.Encrypted):
			thoughts = append(thoughts, it)
		case it.Type != itemReasoning && m.Content != nil:
			// Text comes before any call, since nothing may stand between a call and its result but another call.
			add(inputMessage{itemMessage, m.Role, *m.Content, phase(m.output)})
			m.Content = nil
		}
		if it.Type == itemCall && len(m.ToolCalls) > 0 {
			c := m.ToolCalls[0]
			arguments, _ := json.Marshal(c.Function.Arguments)
			add(item{Type: itemCall, CallID: c.ID, Name: c.Function.Name, Arguments: arguments})
			m.ToolCalls = m.ToolCalls[1:]
		}
	}
	return items
}

// phase is that of the last message, which says whether the model meant its text as the final answer.
func phase(output []item) (last string) {
	for _, it := range output {
		last = cmp.Or(it.Phase, last)
	}
	return last
}
