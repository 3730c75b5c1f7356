package main

import (
	"encoding/json"
	"slices"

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
	eager bool
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	InputSchema map[string]any `json:"input_schema"`
	Eager       bool           `json:"eager_input_streaming,omitempty"`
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
		tools[i] = tool{t.Name, t.Description, inputSchema(t.Parameters), r.eager}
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

// inputSchema makes parameters an object at the top, where the API refuses anything else and alternatives too.
// Their properties are kept; the tool still checks its own arguments.
func inputSchema(parameters json.RawMessage) map[string]any {
	var top map[string]json.RawMessage
	_ = json.Unmarshal(parameters, &top) // No schema means no arguments.
	schema := map[string]any{}
	for name, value := range top {
		schema[name] = value
	}
	schema["type"] = "object"

	type branch struct{ Properties map[string]json.RawMessage }
	var branches []branch
	for _, name := range []string{"allOf", "anyOf", "oneOf"} {
		var listed []branch
		_ = json.Unmarshal(top[name], &listed)
		branches = append(branches, listed...)
		delete(schema, name)
	}
	if len(branches) > 0 {
		properties := map[string]json.RawMessage{}
		for _, b := range slices.Backward(branches) {
			for name, value := range b.Properties {
				properties[name] = either(value, properties[name])
			}
		}
		var own branch
		_ = json.Unmarshal(parameters, &own)
		for name, value := range own.Properties {
			properties[name] = value
		}
		schema["properties"] = properties
	}
	return schema
}

// either allows what a or b allows. b may be absent.
func either(a, b json.RawMessage) json.RawMessage {
	if b == nil || slices.Equal(a, b) {
		return a
	}
	return json.RawMessage(`{"anyOf":[` + string(a) + "," + string(b) + "]}")
}
