package openai

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// parameters are the members of a request's body, apart from the conversation.
type parameters map[string]any

func (o options) chatParameters(req *provider.Request) parameters {
	p := parameters{}
	if stream, ok := o.params["stream"]; !ok || string(stream) == "true" {
		p["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	// Claude caches only on request. A side call is made once, so its write, which costs extra, would never be read.
	if o.openRouter && strings.Contains(req.Model, "anthropic/") && len(req.Tools) > 0 {
		p["cache_control"] = json.RawMessage(`{"type":"ephemeral"}`)
	}
	p.complete(req, o)
	switch {
	case o.effort != "" && o.openRouter:
		p.setReasoning("effort", o.effort)
	case o.effort != "":
		p["reasoning_effort"] = o.effort
	}
	return p
}

func (o options) responsesParameters(req *provider.Request, encrypted bool) parameters {
	p := parameters{"store": false, "prompt_cache_key": cacheKey(req)}
	if encrypted {
		p["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.System != "" {
		p["instructions"] = req.System
	}
	// Nobody is shown the reasoning of a side call.
	if len(req.Tools) > 0 {
		p["reasoning"] = json.RawMessage(`{"summary":"auto"}`)
	}
	p.complete(req, o)

	// Options that were written for chat completions keep their meaning.
	p.rename("max_completion_tokens", "max_output_tokens")
	p.rename("max_tokens", "max_output_tokens")
	if effort := cmp.Or(o.effort, text(o.params["reasoning_effort"])); effort != "" {
		p.setReasoning("effort", effort)
	}
	delete(p, "reasoning_effort")
	return p
}

// complete adds to the default parameters of an API those that both have, and then the user's.
func (p parameters) complete(req *provider.Request, o options) {
	p["model"], p["stream"] = req.Model, true
	for name, value := range o.params {
		p[name] = value
		if !present(value) {
			delete(p, name)
		}
	}
	if len(req.Tools) == 0 {
		// Servers refuse these without tools, and the same options serve calls that have none.
		delete(p, "tool_choice")
		delete(p, "parallel_tool_calls")
	}
}

func (p parameters) rename(old, name string) {
	if p[old] != nil && p[name] == nil {
		p[name] = p[old]
	}
	delete(p, old)
}

// setReasoning sets one member of the parameter `reasoning`, and keeps the others.
func (p parameters) setReasoning(name, value string) {
	members := map[string]any{}
	if given, ok := p["reasoning"].(json.RawMessage); ok {
		_ = json.Unmarshal(given, &members) // What is no object is replaced.
	}
	members[name] = value
	p["reasoning"] = members
}

// cacheKey sends the steps of one conversation to the machine that has cached it. It is made from the start of
// the conversation, so it survives a restart and says nothing about the user.
func cacheKey(req *provider.Request) string {
	const enough = 4096
	start := req.System
	if len(req.Messages) > 0 {
		first := req.Messages[0].Text
		start += first[:min(len(first), enough)]
	}
	sum := sha256.Sum256([]byte(start))
	return "qed-" + hex.EncodeToString(sum[:12])
}
