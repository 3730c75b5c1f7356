package openai

import (
	"bytes"
	"encoding/json"

	"github.com/qed/qed/plugins/provider"
)

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func newFunction(t provider.Tool) function {
	if !present(t.Parameters) {
		t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return function(t)
}

// complete adds to the default parameters of an API those that both have, and then the user's.
func (o options) complete(params map[string]any, req *provider.Request, tools any) map[string]any {
	params["model"], params["stream"], params["tools"] = req.Model, true, tools
	for name, value := range o.params {
		params[name] = value
		if !present(value) {
			delete(params, name)
		}
	}
	if len(req.Tools) == 0 {
		// Servers refuse these without tools, and the same options serve calls that have none.
		for _, name := range []string{"tools", "tool_choice", "parallel_tool_calls"} {
			delete(params, name)
		}
	}
	return params
}

// encodeBody writes params with the conversation under key. That comes last and the other keys are sorted,
// so that the bytes of one step are those of the step before with more at the end.
func encodeBody[T any](req *provider.Request, params map[string]any, key string, conversation []T) ([]byte, error) {
	size := 4096 + len(req.System)
	for _, m := range req.Messages {
		size += 128 + len(m.Text) + len(m.Opaque)
		for _, call := range m.Calls {
			size += 128 + len(call.Arguments) + len(call.Opaque)
		}
	}
	body := bytes.NewBuffer(make([]byte, 0, size+size/4))
	enc := json.NewEncoder(body)
	enc.SetEscapeHTML(false)
	write := func(value any, without string) error {
		if err := enc.Encode(value); err != nil {
			return failure(provider.BadRequest, "The request cannot be encoded: %v.", err)
		}
		body.Truncate(body.Len() - len(without))
		return nil
	}

	if err := write(params, "}\n"); err != nil {
		return nil, err
	}
	body.WriteString(`,"` + key + `":[`)
	// One entry at a time, since the encoder first builds each value in a buffer of its own.
	for i, entry := range conversation {
		if i > 0 {
			body.WriteByte(',')
		}
		if err := write(entry, "\n"); err != nil {
			return nil, err
		}
	}
	body.WriteString("]}")
	return body.Bytes(), nil
}
