package openai

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/qed/qed/plugins/provider"
)

// chat runs req through the chat completions API.
func (c *client) chat(ctx context.Context, e *endpoint, req *provider.Request, a *answer) error {
	return a.receive(ctx, func(ctx context.Context) (*http.Response, error) { return c.postChat(ctx, e, req) })
}

// postChat sends req. An address does not say what stands behind a gateway, so a server that objects to
// reasoning_content, or to its absence, is asked once more the other way, and what worked is remembered.
func (c *client) postChat(ctx context.Context, e *endpoint, req *provider.Request) (*http.Response, error) {
	o, key := e.options, servedModel{public(e.base), req.Model}
	post := func() (*http.Response, error) {
		body, err := c.encodeChat(req, o)
		if err != nil {
			return nil, err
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
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func (c *client) encodeChat(req *provider.Request, o options) ([]byte, error) {
	params := map[string]any{}
	if stream, ok := o.params["stream"]; !ok || string(stream) == "true" {
		params["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	var tools []chatTool
	for _, t := range req.Tools {
		tools = append(tools, chatTool{"function", newFunction(t)})
	}
	return c.last.encode(form{}, req, o, o.complete(params, req, tools), "messages", func(m chatMessage) []any { return []any{m} })
}
