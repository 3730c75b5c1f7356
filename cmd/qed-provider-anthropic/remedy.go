package main

import (
	"fmt"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
)

// A remedy changes a request in the way that a refusal asked for.
type remedy struct {
	// notice reads on from the model's name. A remedy without one suits only this request, and is not remembered.
	notice string
	apply  func(*request)
}

// maxRemedies bounds the tries of one request, whatever a server says.
const maxRemedies = 8

// leastAnswer is the fewest tokens of room that are worth asking for an answer in. With less, the host must compact.
const leastAnswer = 8000

// remedyFor finds a change to r that the refusal calls for. Each one takes away what it looks for, so none comes twice.
func remedyFor(refusal *sdk.Error, r *request) (remedy, bool) {
	ceiling := outputCeiling(refusal)
	room := contextWindow(refusal) - number(refusal, `context limit: (\d+) \+`)
	switch {
	case !r.maxTokensSet && ceiling > 0 && ceiling < r.maxTokens:
		return remedy{fmt.Sprintf("writes at most %d tokens at a time, so qed asks for no more", ceiling), func(r *request) {
			r.maxTokens, r.maxTokensRefused = min(r.maxTokens, ceiling), true
		}}, true

	case !r.maxTokensSet && mentions(refusal, "exceed context limit") && leastAnswer <= room && room < r.maxTokens:
		return remedy{apply: func(r *request) { r.maxTokens, r.maxTokensRefused = room, true }}, true

	case mentions(refusal, "thinking block"):
		// The answer's opaque data remembers this one.
		return remedy{apply: func(r *request) { r.afresh = true }}, !r.afresh

	case r.effort != "" && mentions(refusal, "effort", "output_config"):
		return effortRemedy(r.effort), true

	case r.display == displayUpdates && mentions(refusal, "display", "beta"):
		return remedy{"refused to show its notes between calls, so qed asks for a summary of its thinking", func(r *request) {
			if r.display == displayUpdates {
				r.display = displaySummary
			}
		}}, true

	case r.display != "" && mentions(refusal, "thinking", "adaptive", "display"):
		return remedy{"refused to show its thinking, so qed does not ask for that", func(r *request) { r.display = "" }}, true
	}
	// The API version that the SDK sends has no parameters for sampling.
	for _, name := range []string{"temperature", "top_p", "top_k"} {
		if r.params[name] != nil && mentions(refusal, name) {
			return remedy{"refused " + name + ", so qed leaves that out", func(r *request) { delete(r.params, name) }}, true
		}
	}
	return remedy{}, false
}

// effortRemedy falls back on high, which every model that has an effort takes, and from there on none.
func effortRemedy(refused string) remedy {
	effort, instead := "", "sends none"
	if slices.Contains([]string{"xhigh", "max"}, refused) {
		effort, instead = "high", "asks for high"
	}
	return remedy{fmt.Sprintf("refused the reasoning effort %s, so qed %s", refused, instead), func(r *request) {
		if r.effort == refused {
			r.effort = effort
		}
	}}
}
