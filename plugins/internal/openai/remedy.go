package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// A remedy changes a request in the way that a refusal asked for. An address does not say what stands behind
// a gateway, nor a name what a model takes, so the refusal is the only thing to go by.
type remedy struct {
	// subject is what it changes. A later remedy of one subject replaces an earlier one.
	subject string
	// notice reads on from the model's name.
	notice string
	apply  func(*options)
}

// remediesFor lists what might make the server take req, the likeliest first.
func remediesFor(r *refusal, req *provider.Request, o options) []remedy {
	if r.kind() != provider.BadRequest || r.botchedCall() {
		return nil
	}
	// Such a refusal names a parameter too, but leaving that out would only make the model think less.
	if !o.responses && r.asksForResponses() {
		return switchAPI(o, true, "refused chat completions, so qed uses the Responses API")
	}
	if o.responses && r.mentions("v1/chat/completions", "not supported with the responses api") {
		return switchAPI(o, false, "refused the Responses API, so qed uses chat completions")
	}
	return slices.Concat(reasoningRemedies(r, req, o), callRemedies(r, o), effortRemedies(r, o), parameterRemedies(r, req, o))
}

func (r *refusal) asksForResponses() bool {
	return r.mentions("v1/responses", `v1\/responses`, "responses api")
}

// lacksAPI reports whether the server has no such path, which is no verdict on the request.
func (r *refusal) lacksAPI() bool {
	return r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed
}

// names reports whether the refusal is about a parameter. A server that says which one is believed.
func (r *refusal) names(parameter string) bool {
	if named := r.find(`"param"\s*:\s*"([^"]+)"`); named != "" {
		return strings.Contains(named, parameter)
	}
	return r.mentions(parameter)
}

func switchAPI(o options, responses bool, notice string) []remedy {
	if o.apiChosen {
		return nil
	}
	return []remedy{{"api", notice, func(o *options) { o.responses = responses }}}
}

func reasoningRemedies(r *refusal, req *provider.Request, o options) []remedy {
	inMessages := r.mentions("reasoning_content") || r.mentions("reasoning", "thinking") && r.mentions("messages[", "messages.", `"messages"`)
	if !inMessages || o.reasoningChosen && o.reasoning == reasoningNever {
		return nil
	}
	fill := remedy{"reasoning", "wants reasoning_content on every earlier answer, so qed sends a placeholder where there was none",
		func(o *options) { o.reasoning = reasoningNeverEmpty }}
	drop := remedy{"reasoning", "refused its earlier reasoning, so qed leaves that out", func(o *options) { o.reasoning = reasoningNever }}
	sentSome := o.reasoning != reasoningAsReceived ||
		slices.ContainsFunc(req.Messages, func(m provider.Message) bool { return decodeOpaque(m.Opaque).ReasoningForm != "" })
	switch {
	case o.reasoningChosen:
		return []remedy{fill}
	case !sentSome, r.mentions("missing", "passed back", "required", "empty"):
		return []remedy{fill, drop}
	}
	return []remedy{drop, fill}
}

func callRemedies(r *refusal, o options) []remedy {
	switch {
	case r.mentions("thought_signature") && !o.signCalls:
		return []remedy{{"signatures", "wants a thought signature on every call, so qed marks those that have none", func(o *options) { o.signCalls = true }}}
	case r.find(`(call[_ ]id|tool_use\W+ids?\b|tool_calls[\[.]\d+\]?\.id)`) != "" && o.ids != strictIDs && !o.idsChosen:
		return []remedy{{"ids", "refused the ids of earlier calls, so qed sends plainer ones", func(o *options) { o.ids = strictIDs }}}
	}
	return nil
}

// efforts runs from least to most.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// effortRemedies tries the nearest effort that the refusal lists, and then none at all.
func effortRemedies(r *refusal, o options) (remedies []remedy) {
	refused := o.effort
	if refused == "" || r.names("summary") || !r.names("reasoning") && !r.names("effort") && !r.mentions("thinking") {
		return nil
	}
	replace := func(effort, notice string) remedy {
		return remedy{"effort " + refused, fmt.Sprintf("refused the reasoning effort %s, so qed %s", refused, notice), func(o *options) {
			if o.effort == refused {
				o.effort = effort
			}
		}}
	}
	words := regexp.MustCompile(`[a-z_]+`).FindAllString(r.body, -1)
	nearest, distance := "", len(efforts)
	for i, effort := range efforts {
		d := i - slices.Index(efforts, refused)
		if d = max(d, -d); d > 0 && d <= distance && slices.Contains(words, effort) {
			nearest, distance = effort, d
		}
	}
	if nearest != "" {
		remedies = append(remedies, replace(nearest, "asks for "+nearest))
	}
	return append(remedies, replace("", "sends none"))
}

// expendable lists the parameters that a request means the same without: qed's own, and those for sampling, which
// reasoning models fix. Any other of the user's may be a condition that must hold, such as where data may go.
var expendable = []string{"stream_options", "prompt_cache_key", "cache_control", "temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty"}

func parameterRemedies(r *refusal, req *provider.Request, o options) (remedies []remedy) {
	sent := o.chatParameters(req)
	if o.responses {
		sent = o.responsesParameters(req, false)
	}
	leaveOut := func(name, what string) {
		remedies = append(remedies, remedy{name, "refused " + what + ", so qed leaves that out", func(o *options) { o.params[name] = json.RawMessage("null") }})
	}
	for _, name := range expendable {
		if sent[name] != nil && r.names(name) {
			leaveOut(name, name)
		}
	}
	if _, chosen := o.params["reasoning"]; o.responses && !chosen && len(req.Tools) > 0 && (r.names("summar") || r.names("reasoning")) {
		leaveOut("reasoning", "a summary of its reasoning")
	}
	if sent["max_tokens"] != nil && r.mentions("max_completion_tokens") {
		remedies = append(remedies, remedy{"max_tokens", "refused max_tokens, so qed calls that max_completion_tokens", func(o *options) {
			o.params["max_completion_tokens"] = o.params["max_tokens"]
			delete(o.params, "max_tokens")
		}})
	}
	return remedies
}
