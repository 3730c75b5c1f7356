// Package openai is the provider for OpenAI's chat completions and Responses APIs, and the servers that imitate them.
// It amends a request whose form the server refuses, and otherwise says what kind of failure it met.
// It knows nothing of the host,
// of the plugin transport or of waiting to retry, and takes no key or address from the environment.
package openai

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/qed/qed/plugins/provider"
)

// New returns the provider. It also has the method Models.
func New() provider.Provider {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8
	return &client{http: &http.Client{
		Transport: transport,
		// A redirect would carry the key and the conversation to an address that the user never chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

type client struct {
	http *http.Client
	// models holds a *model for each servedModel.
	models sync.Map
	// refused is a set of refusedReasoning.
	refused  sync.Map
	refusals atomic.Int64
	last     lastWritten
}

// Stream implements [provider.Provider].
func (c *client) Stream(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	e, err := newEndpoint(req.Config, c.http)
	if err != nil {
		return err
	}
	e.options.effort = req.Effort
	m := c.model(e, req.Model)
	a := &answer{send: send, tools: req.Tools}
	a.think.unopened.expected = m.thinksFirst.Load() || e.options.thinksFirst

	err = m.adapting(ctx, e, req, a, func() error { return c.attempt(ctx, e, m, req, a) })
	if errors.Is(err, errThoughtShown) {
		m.thinksFirst.Store(true)
	}
	m.countBotched(err)
	if r, ok := errors.AsType[*refusal](err); ok && r.objectsToImages() && req.HasImages() {
		return failure(provider.ImagesRefused, "%s answered: %s", public(e.base), e.quote(r.message))
	}
	return e.explain(ctx, cmp.Or(err, a.sendErr))
}

// attempt sends req as e's options stand, and finds out the model's context window along the way.
func (c *client) attempt(ctx context.Context, e *endpoint, m *model, req *provider.Request, a *answer) error {
	fit := fitCheck{ollamaModel: &m.ollama, endpoint: e, req: req, answer: a}
	if err := fit.before(ctx); err != nil {
		return err
	}
	mayLookUp, lookingUp := e.listsWindows() && !fit.applies(), false
	a.fromModelServer = func() {
		if mayLookUp && !lookingUp {
			m.window.start(e, req.Model)
			lookingUp = true
		}
	}
	run := c.chat
	if e.options.responses {
		run = c.respond
	}
	if err := run(ctx, e, req, a); err != nil {
		return err
	}
	if lookingUp && m.window.result() > 0 {
		a.emit(provider.Event{ContextWindow: m.window.result()})
	}
	return fit.after(ctx)
}

// Models lists the names of the models that the endpoint serves, sorted.
func (c *client) Models(ctx context.Context, config provider.Config) ([]string, error) {
	e, err := newEndpoint(config, c.http)
	if err != nil {
		return nil, err
	}
	models, err := listModels(ctx, e)
	var names []string
	for _, m := range models {
		if m.ID != "" {
			names = append(names, m.ID)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), e.explain(ctx, err)
}
