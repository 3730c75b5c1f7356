package openai

import (
	"context"
	"net/http"

	"github.com/qed/qed/plugins/provider"
)

// chat runs req through the chat completions API.
func (c *client) chat(ctx context.Context, e *endpoint, req *provider.Request, a *answer) error {
	a.output = nil
	return a.receive(ctx, func(ctx context.Context) (*http.Response, error) {
		body, err := c.encodeChat(req, e.options)
		if err != nil {
			return nil, err
		}
		return e.do(ctx, http.MethodPost, "chat/completions", body)
	})
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func chatTools(req *provider.Request) (tools []chatTool) {
	for _, t := range req.Tools {
		tools = append(tools, chatTool{"function", newFunction(t)})
	}
	return tools
}

func (c *client) encodeChat(req *provider.Request, o options) ([]byte, error) {
	params := o.chatParameters(req)
	if len(req.Tools) > 0 {
		params["tools"] = chatTools(req)
	}
	return c.last.encode(form{}, req, o, params, "messages", func(m chatMessage) []any { return []any{m.withParts()} })
}
