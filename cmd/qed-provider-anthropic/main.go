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
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/qed/qed/plugins/provider"
)

func main() { provider.Serve(new(claude)) }

type claude struct {
	// models holds a *model for each servedModel.
	models sync.Map
}

type servedModel struct{ url, model string }

// Stream implements [provider.Provider].
func (c *claude) Stream(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	e, err := newEndpoint(req.Config)
	if err != nil {
		return err
	}
	known, _ := c.models.LoadOrStore(servedModel{e.base.String(), req.Model}, new(model))
	m := known.(*model)
	r := m.newRequest(e, req)
	res, remedies, err := open(ctx, e, r)
	if refusal, ok := errors.AsType[*sdk.Error](err); ok && objectsToImages(refusal) && req.HasImages() {
		return failure(provider.ImagesRefused, "%s answered: %s", e.address(), e.quote(refusal.Message))
	}
	if err != nil {
		return e.explain(ctx, err)
	}
	defer func() { _ = res.Body.Close() }()

	a := answer{send: send, afresh: r.afresh, updates: r.display == displayUpdates}
	for _, notice := range m.remember(remedies) {
		a.emit(provider.Event{Notice: req.Model + " " + notice + "."})
	}
	told := func() limits { return limits{} }
	// Each of Anthropic's own responses has this header. A server that only imitates the Messages API gets no other request.
	if res.Header.Get("Request-Id") != "" {
		told = m.lookUp(e, req.Model)
	}
	err = a.read(res)
	if err == nil && told().window > 0 {
		a.emit(provider.Event{ContextWindow: told().window})
	}
	if errors.Is(err, errOutOfTokens) && m.raiseLimit(r, told()) {
		err = failure(provider.Transient, "The model was still thinking after %d tokens, so it is asked again with room for more.", r.maxTokens)
	}
	if a.sendErr != nil {
		return a.sendErr
	}
	return e.explain(ctx, err)
}

// open sends r, and amends it for as long as the server objects to something that has a remedy.
// It returns the remedies that it used.
func open(ctx context.Context, e *endpoint, r *request) (res *http.Response, used []remedy, err error) {
	for {
		body, err := json.Marshal(r.body())
		if err != nil {
			return nil, nil, failure(provider.BadRequest, "The request cannot be written as JSON: %v.", err)
		}
		var betas []option.RequestOption
		if r.display == displayUpdates {
			betas = append(betas, option.WithHeaderAdd("anthropic-beta", sdk.AnthropicBetaThinkingDisplayUpdates2026_08_18))
		}
		err = e.api.Post(ctx, "v1/messages", body, &res, betas...)
		refusal, ok := errors.AsType[*sdk.Error](err)
		if !ok || refusal.StatusCode != http.StatusBadRequest {
			return res, used, err
		}
		next, ok := remedyFor(refusal, r)
		if !ok || len(used) == maxRemedies {
			return nil, nil, err
		}
		next.apply(r)
		used = append(used, next)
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
