package main

import (
	"encoding/json"
	"errors"
	"fmt"
)

// options is Config.Options. Every key but `cache` is a parameter of the request.
type options struct {
	// cache is nil when prompt caching is off.
	cache        *cacheControl
	maxTokens    int
	maxTokensSet bool
	// manualThinking is thinking with a fixed budget, whose rules are stricter than those of adaptive thinking.
	manualThinking bool
	thinkingBudget int
	// chooseThinking means that the user has left `thinking` to the plugin.
	chooseThinking bool
	// wantsUpdates means that the user's own `thinking` asks for the notes between calls, which takes a header too.
	wantsUpdates bool
	params       map[string]json.RawMessage
}

type cacheControl struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitempty"`
}

func parseOptions(raw json.RawMessage) (options, error) {
	o := options{cache: &cacheControl{Type: "ephemeral"}}
	if len(raw) > 0 && json.Unmarshal(raw, &o.params) != nil {
		return o, errors.New(`must be an object, such as {"max_tokens": 16000}`)
	}
	o.chooseThinking = o.params["thinking"] == nil
	for name, value := range o.params {
		if string(value) == "null" {
			delete(o.params, name)
		}
	}
	for _, name := range []string{"model", "system", "messages", "tools", "stream"} {
		if o.params[name] != nil {
			return o, fmt.Errorf("%q is qed's to set: remove it", name)
		}
	}

	switch string(o.params["cache"]) {
	case "", `"5m"`, "true":
	case `"1h"`:
		o.cache.TTL = "1h"
	case "false":
		o.cache = nil
	default:
		return o, errors.New(`cache must be "5m", "1h" or false`)
	}
	delete(o.params, "cache")

	if value := o.params["thinking"]; value != nil {
		var thinking struct {
			Type, Display string
			Budget        int `json:"budget_tokens"`
		}
		if json.Unmarshal(value, &thinking) != nil || thinking.Type == "" {
			return o, errors.New(`thinking must be like {"type": "adaptive"} or {"type": "enabled", "budget_tokens": 8000}`)
		}
		o.manualThinking = thinking.Type == "enabled"
		o.thinkingBudget = max(thinking.Budget, 0)
		o.wantsUpdates = thinking.Type == "adaptive" && thinking.Display == displayUpdates
	}
	if value := o.params["max_tokens"]; value != nil {
		if json.Unmarshal(value, &o.maxTokens) != nil || o.maxTokens < 1 {
			return o, errors.New("max_tokens must be a whole number above 0")
		}
		o.maxTokensSet = true
	}
	return o, nil
}
