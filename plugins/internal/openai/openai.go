// Package openai is the provider for OpenAI's chat completions and Responses APIs, and the servers that imitate them.
// It makes one attempt at a request and says what kind of failure it met. It knows nothing of the host,
// of the plugin transport or of waiting to retry, and takes no key or address from the environment.
package openai

import (
	"context"
	"encoding/json"
	"errors"
	"io"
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
	// wantsReasoning holds what servers have shown by refusing a request: a bool for each servedModel.
	wantsReasoning sync.Map
	// refused is a set of refusedReasoning.
	refused  sync.Map
	refusals atomic.Int64
	// thinksFirst is the set of each servedModel that has closed a thought which it never opened.
	thinksFirst sync.Map
	// botched counts, for each servedModel, the answers in a row whose calls the server could not parse.
	botched sync.Map
	last    lastWritten
}

type servedModel struct{ url, model string }

// Stream implements [provider.Provider].
func (c *client) Stream(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	e, err := newEndpoint(req.Config, c.http)
	if err != nil {
		return err
	}
	model := servedModel{public(e.base), req.Model}
	_, thinksFirst := c.thinksFirst.Load(model)
	a := &answer{send: send, tools: req.Tools}
	a.think.unopened.expected = thinksFirst || e.options.thinksFirst
	run := c.chat
	if e.options.responses {
		run = c.respond
	}
	if err = run(ctx, e, req, a); errors.Is(err, errThoughtShown) {
		c.thinksFirst.Store(model, true)
	}
	c.countBotched(model, err)
	return e.explain(ctx, err)
}

// countBotched gives a model a few more tries at a call that the server can parse. The host would
// retry for as long as it waits out an outage, and each try is paid for.
func (c *client) countBotched(model servedModel, err error) {
	const retries = 3
	r, refused := errors.AsType[*refusal](err)
	if refused && r.mentions("tool_use_failed", "output_parse_failed") {
		count, _ := c.botched.LoadOrStore(model, new(atomic.Int32))
		if r.worthRetrying = count.(*atomic.Int32).Add(1) <= retries; r.worthRetrying {
			return
		}
		r.status = http.StatusBadRequest
	} else if err != nil {
		return
	}
	c.botched.Delete(model)
}

// Models lists the names of the models that the endpoint serves, sorted.
func (c *client) Models(ctx context.Context, config provider.Config) ([]string, error) {
	e, err := newEndpoint(config, c.http)
	if err != nil {
		return nil, err
	}
	names, err := listModels(ctx, e)
	return names, e.explain(ctx, err)
}

func listModels(ctx context.Context, e *endpoint) ([]string, error) {
	res, err := e.do(ctx, http.MethodGet, "models", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return nil, err
	}
	var list struct {
		Object string
		Data   []struct{ ID string }
	}
	// Some servers leave out the envelope, and some the data of an empty list.
	if json.Unmarshal(body, &list) != nil && json.Unmarshal(body, &list.Data) != nil ||
		list.Data == nil && list.Object != "list" {
		return nil, unexpected(body)
	}
	var names []string
	for _, m := range list.Data {
		if m.ID != "" {
			names = append(names, m.ID)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
