// Command qed-provider-anthropic is qed's provider for Anthropic's Messages API.
// It knows qed only through the public package provider, leaves waiting and retrying to the host,
// and takes no key or address from the environment.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/qed/qed/plugins/provider"
)

func main() { provider.Serve(new(claude)) }

type claude struct {
	// ceilings holds the largest max_tokens of each servedModel that has refused the default.
	ceilings sync.Map
}

type servedModel struct{ url, model string }

// Stream implements [provider.Provider].
func (c *claude) Stream(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	e, err := newEndpoint(req.Config)
	if err != nil {
		return err
	}
	r := request{Request: req, options: e.options, eager: e.official()}
	res, err := c.open(ctx, e, &r)
	if err != nil {
		return e.explain(ctx, err)
	}
	defer func() { _ = res.Body.Close() }()
	a := answer{send: send, afresh: r.afresh}
	err = a.read(res)
	if a.sendErr != nil {
		return a.sendErr
	}
	return e.explain(ctx, err)
}

// open sends r. Two refusals are of things that the user did not choose; each amends r, once.
func (c *claude) open(ctx context.Context, e *endpoint, r *request) (*http.Response, error) {
	model := servedModel{e.base.String(), r.Model}
	if ceiling, ok := c.ceilings.Load(model); ok && !r.maxTokensSet {
		r.maxTokens = min(r.maxTokens, ceiling.(int))
	}
	for lowered := false; ; {
		body, err := json.Marshal(r.body())
		if err != nil {
			return nil, failure(provider.BadRequest, "The request cannot be written as JSON: %v.", err)
		}
		var res *http.Response
		err = e.api.Post(ctx, "v1/messages", body, &res)
		refusal, ok := errors.AsType[*sdk.Error](err)
		if !ok || refusal.StatusCode != http.StatusBadRequest {
			return res, err
		}
		switch ceiling := outputCeiling(refusal); {
		case ceiling > 0 && !r.maxTokensSet && !lowered:
			c.ceilings.Store(model, ceiling)
			r.maxTokens, lowered = ceiling, true
		case mentions(refusal, "thinking block") && !r.afresh:
			r.afresh = true
		default:
			return nil, err
		}
	}
}

// Models implements [provider.ModelLister]. The newest model comes first.
func (*claude) Models(ctx context.Context, config provider.Config) ([]string, error) {
	e, err := newEndpoint(config)
	if err != nil {
		return nil, err
	}
	models := sdk.NewModelService(e.api.Options...)
	pages := models.ListAutoPaging(ctx, sdk.ModelListParams{Limit: sdk.Int(1000)})
	var names []string
	// A name that comes again means that a gateway ignores the cursor.
	for pages.Next() && !slices.Contains(names, pages.Current().ID) {
		names = append(names, pages.Current().ID)
	}
	return names, e.explain(ctx, pages.Err())
}
