package gate

import (
	"context"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// Offers is what a model is told of the caller's tools.
func (c Caller) Offers() (offers []provider.Tool) {
	for _, t := range c.Tools {
		offers = append(offers, t.Tool)
	}
	return offers
}

// Turn returns a turn of the session's model whose calls go through the gate. The caller adds the conversation.
func (c Caller) Turn() *agent.Turn {
	config := c.Job.Config()
	return &agent.Turn{
		LLM:              config.LLM,
		Model:            func() settings.Model { return c.Job.Config().Worker },
		Tools:            c.Offers(),
		Watcher:          c.Job.Watcher(c.By != ""),
		MaxRequestTokens: config.SessionTokenLimit,
		Skip:             c.Skip,
		Call: func(ctx context.Context, call provider.Call) (bool, error) {
			result, err := c.Call(ctx, call)
			return result.EndsTurn, err
		},
	}
}
