package main

import (
	"encoding/json"

	"github.com/qed/qed/plugins/provider"
)

// A request is all that decides the bytes sent.
type request struct {
	*provider.Request
	options
	// afresh leaves out all earlier thinking.
	afresh bool
	// eager has arguments streamed as they are written. Otherwise the server holds each one back until it is
	// whole, and a long file looks like a stalled stream. Gateways may not know the field.
	eager  bool
	effort string
	// display is what the plugin asks to see of the thinking, or "" to leave `thinking` as the user gave it.
	display string
	// maxTokensRefused means that the server has turned down a larger maxTokens.
	maxTokensRefused bool
}

// Current models write their notes between calls as thinking, which comes empty unless `display` is set.
const (
	// displayUpdates gives text to those notes alone, so they can be shown as the model's words.
	displayUpdates = "updates"
	// displaySummary gives it to the reasoning too, and nothing tells the two apart.
	displaySummary = "summarized"
)

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	Eager       bool            `json:"eager_input_streaming,omitempty"`
}

func (r *request) body() map[string]any {
	body := map[string]any{}
	for name, value := range r.params {
		body[name] = value
	}
	messages, system := history(r.Messages, len(r.Tools) > 0, r.afresh), textBlocks(r.System)
	body["model"], body["max_tokens"], body["stream"], body["messages"] = r.Model, r.maxTokens, true, messages
	if system != nil {
		body["system"] = system
	}
	if r.display != "" {
		body["thinking"] = withMember(withMember(r.params["thinking"], "type", "adaptive"), "display", r.display)
	}
	if r.effort != "" {
		body["output_config"] = withMember(r.params["output_config"], "effort", r.effort)
	}
	if r.manualThinking && !turnBeganThinking(messages) {
		delete(body, "thinking")
	}
	if len(r.Tools) == 0 {
		// A side call is made once, so a write to the cache, which costs extra, would never be read.
		delete(body, "tool_choice")
		return body
	}
	tools := make([]tool, len(r.Tools))
	for i, t := range r.Tools {
		tools[i] = tool{t.Name, t.Description, t.Parameters, r.eager}
	}
	body["tools"] = tools

	// The server looks back only some twenty blocks from a breakpoint, so one stands where the previous step's
	// last one did. The system prompt's covers the tools too, and outlives a compaction.
	if system != nil {
		system[0].CacheControl = r.cache
	}
	for _, i := range []int{len(messages) - 3, len(messages) - 1} {
		if i >= 0 {
			content := messages[i].Content
			content[len(content)-1].CacheControl = r.cache
		}
	}
	return body
}

// turnBeganThinking is false in a tool loop whose first step has no thinking, as when another provider made it.
// Manual thinking cannot be turned on before such a loop ends.
func turnBeganThinking(messages []message) bool {
	i := len(messages) - 1
	for messages[i].Content[0].Type == "tool_result" {
		i -= 2
	}
	return i == len(messages)-1 || messages[i+1].Content[0].isThinking()
}

// withMember returns the JSON object with one member set. What is no object counts as an empty one.
func withMember(object json.RawMessage, name, value string) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members[name], _ = json.Marshal(value)
	object, _ = json.Marshal(members) // Every value is JSON.
	return object
}
