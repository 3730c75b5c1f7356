package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/qed/qed/plugins/provider"
)

// lingerLimit bounds the wait for the end of a response whose answer is already whole.
const lingerLimit = 100 * time.Millisecond

// chat runs req through the chat completions API.
func (c *client) chat(ctx context.Context, e *endpoint, req *provider.Request, send func(provider.Event) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	res, err := c.postChat(ctx, e, req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()

	a := &answer{send: send, hasTools: len(req.Tools) > 0}
	if err := a.read(res); err != nil {
		return err
	}
	// Only a response that was read to its end leaves its connection free for the next step.
	defer time.AfterFunc(lingerLimit, cancel).Stop()
	_, _ = io.Copy(io.Discard, res.Body)
	return nil
}

// postChat sends req. An address does not say what stands behind a gateway, so a server that objects to
// reasoning_content, or to its absence, is asked once more the other way, and what worked is remembered.
func (c *client) postChat(ctx context.Context, e *endpoint, req *provider.Request) (*http.Response, error) {
	o, key := e.options, servedModel{public(e.base), req.Model}
	post := func() (*http.Response, error) {
		body, err := encodeChat(req, o)
		if err != nil {
			return nil, failure(provider.BadRequest, "The request cannot be encoded: %v.", err)
		}
		return e.do(ctx, http.MethodPost, "chat/completions", body)
	}
	if o.reasoningSet {
		return post()
	}
	if wants, ok := c.wantsReasoning.Load(key); ok {
		o.sendReasoning = wants.(bool)
	}
	res, err := post()
	if r, ok := errors.AsType[*refusal](err); ok && r.kind() == provider.BadRequest && r.mentions("reasoning_content") {
		o.sendReasoning = !o.sendReasoning
		if res, err = post(); err == nil {
			c.wantsReasoning.Store(key, o.sendReasoning)
		}
	}
	return res, err
}

type chatTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// encodeChat writes the body. Messages come last and keys are sorted, so that the bytes of one step
// are those of the step before with more at the end.
func encodeChat(req *provider.Request, o options) ([]byte, error) {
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

	if err := enc.Encode(chatParams(req, o)); err != nil {
		return nil, err
	}
	body.Truncate(body.Len() - len("}\n"))
	body.WriteString(`,"messages":[`)
	// One message at a time, since the encoder first builds each value in a buffer of its own.
	for i, m := range history(req, o) {
		if i > 0 {
			body.WriteByte(',')
		}
		if err := enc.Encode(m); err != nil {
			return nil, err
		}
		body.Truncate(body.Len() - len("\n"))
	}
	body.WriteString("]}")
	return body.Bytes(), nil
}

func chatParams(req *provider.Request, o options) map[string]any {
	params := map[string]any{"model": req.Model, "stream": true}
	if stream, ok := o.params["stream"]; !ok || string(stream) == "true" {
		params["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	for name, value := range o.params {
		params[name] = value
		if !present(value) {
			delete(params, name)
		}
	}
	if len(req.Tools) == 0 {
		// Servers refuse these without tools, and the same options serve calls that have none.
		delete(params, "tool_choice")
		delete(params, "parallel_tool_calls")
		return params
	}
	tools := make([]chatTool, len(req.Tools))
	for i, t := range req.Tools {
		tools[i].Type = "function"
		f := &tools[i].Function
		f.Name, f.Description, f.Parameters = t.Name, t.Description, t.Parameters
		if !present(f.Parameters) {
			f.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	params["tools"] = tools
	return params
}
