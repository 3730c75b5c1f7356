package main

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/qed/qed/plugins/provider"
)

const (
	// guessedMaxTokens is for a model of which nothing is known yet. It is half of what the smallest current one allows.
	guessedMaxTokens = 32_000
	// largestMaxTokens is what the largest current ones allow.
	largestMaxTokens = 128_000

	// A lookup may take lookupTimeout, and the first answer waits for it until lookupGrace after its own start.
	lookupTimeout, lookupGrace = 20 * time.Second, 300 * time.Millisecond
)

// A model is what one model of one server has shown of itself while the plugin has run.
type model struct {
	mu       sync.Mutex
	remedies []remedy
	told     limits
	// raised means that the model has needed more than guessedMaxTokens.
	raised bool
	// lookup is nil before the lookup of told has begun, and is done when that need be waited for no longer.
	lookup context.Context
}

// limits are in tokens. Zero is not known.
type limits struct{ window, output int }

// newRequest writes req as the model is known to take it.
func (m *model) newRequest(e *endpoint, req *provider.Request) *request {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &request{Request: req, options: e.options, eager: e.official(), effort: req.Effort}
	if r.effort == "none" || r.effort == "minimal" {
		r.effort = "low" // It is the least that the API has, and current models cannot stop thinking.
	}
	if !r.maxTokensSet {
		guess := guessedMaxTokens + r.thinkingBudget
		if m.raised {
			guess = largestMaxTokens
		}
		r.maxTokens = cmp.Or(m.told.output, req.MaxOutputTokens, guess)
	}
	// Nobody is shown the words of a side call.
	if len(req.Tools) > 0 && (r.wantsUpdates || r.chooseThinking && shouldThink(req)) {
		r.display = displayUpdates
	}
	for _, known := range m.remedies {
		known.apply(r)
	}
	return r
}

// thinksOnlyIfAsked matches Claude 3 and 4. They write their notes between calls as text, and all later ones think unasked.
var thinksOnlyIfAsked = regexp.MustCompile(`claude-([a-z]+-)?[34]\b`)

// shouldThink reports whether the model thinks anyway, or the user has asked for that by setting an effort.
// There is no asking for `display` without turning thinking on, which costs more.
func shouldThink(req *provider.Request) bool {
	name := strings.ToLower(req.Model)
	if thinksOnlyIfAsked.MatchString(name) {
		return req.Effort != "" && req.Effort != "none"
	}
	// Other makers' models take this API without knowing `display`.
	return strings.Contains(name, "claude")
}

// remember keeps the remedies that hold for the model, and returns what to tell the user of them.
func (m *model) remember(used []remedy) (notices []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range used {
		if r.notice != "" {
			m.remedies = append(m.remedies, r)
			notices = append(notices, r.notice)
		}
	}
	return notices
}

// lookUp asks the server for the model's limits, once, while the first answer arrives. The function that it
// returns gives what is known by then. A failure leaves them unknown, since a gateway need not have the route.
func (m *model) lookUp(e *endpoint, name string) func() limits {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lookup == nil {
		var end func()
		m.lookup, end = context.WithTimeout(context.Background(), lookupGrace)
		go func() {
			defer end()
			ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
			defer cancel()
			models := sdk.NewModelService(e.api.Options...)
			if info, err := models.Get(ctx, name, sdk.ModelGetParams{}); err == nil && info != nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.told = limits{window: int(info.MaxInputTokens), output: int(info.MaxTokens)}
			}
		}()
	}
	settled := m.lookup.Done()
	return func() limits {
		<-settled
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.told
	}
}

// raiseLimit reports whether the next request will have more room for its answer than r had.
func (m *model) raiseLimit(r *request, told limits) bool {
	if r.maxTokensSet || r.maxTokensRefused {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.raised = true
	return cmp.Or(told.output, r.MaxOutputTokens, largestMaxTokens) > r.maxTokens
}
