package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// options says how one request is written: Config.Options laid over the defaults for a server, and then amended by
// whatever the model has refused before. The keys `api`, `sendReasoning`, `keepCallIds` and `thinksFirst` are the
// plugin's. Any other is a parameter of the request, and null removes one that is sent by default.
type options struct {
	dialect
	// What the user has chosen is never second-guessed.
	apiChosen, reasoningChosen, idsChosen bool
	// thinksFirst says that answers begin inside a thought, whose opening tag is in the server's template.
	thinksFirst bool
	// openRouter has parameters of its own for effort and caching.
	openRouter bool
	effort     string
	params     map[string]json.RawMessage
}

// A dialect is the part of the options that decides how the conversation is written.
type dialect struct {
	// responses selects the Responses API over chat completions.
	responses bool
	reasoning reasoningReplay
	ids       idReplay
	// signCalls is for Gemini, which refuses a step that has no thought signature.
	signCalls bool
}

// chatOnly lists the parameters that the Responses API has no counterpart of.
var chatOnly = []string{"frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "n", "seed", "stop", "response_format", "prediction", "verbosity"}

// parseOptions takes the hosted service at the endpoint's address, if any, and the provider's name.
func parseOptions(raw json.RawMessage, hosted, name string) (options, error) {
	o := defaultOptions(hosted, name)
	if len(raw) > 0 && json.Unmarshal(raw, &o.params) != nil {
		return o, errors.New(`must be an object, such as {"max_tokens": 16000}`)
	}
	if o.params == nil {
		o.params = map[string]json.RawMessage{}
	}
	var sendReasoning, keepCallIDs bool
	_, o.reasoningChosen = o.params["sendReasoning"]
	_, o.idsChosen = o.params["keepCallIds"]
	for name, flag := range map[string]*bool{"sendReasoning": &sendReasoning, "keepCallIds": &keepCallIDs, "thinksFirst": &o.thinksFirst} {
		if value, ok := o.params[name]; ok && json.Unmarshal(value, flag) != nil {
			return o, fmt.Errorf("%s must be true or false", name)
		}
		delete(o.params, name)
	}
	if o.reasoningChosen {
		o.reasoning = map[bool]reasoningReplay{true: reasoningAlways, false: reasoningNever}[sendReasoning]
	}
	if o.idsChosen {
		o.ids = map[bool]idReplay{true: keepAllIDs, false: strictIDs}[keepCallIDs]
	}
	switch api := text(o.params["api"]); api {
	case "responses", "chat":
		o.responses, o.apiChosen = api == "responses", true
	case "":
		// OpenAI's current models take tools only through Responses.
		o.responses = hosted == "openai" && !slices.ContainsFunc(chatOnly, func(name string) bool { return present(o.params[name]) })
	default:
		return o, errors.New(`api must be "chat" or "responses"`)
	}
	delete(o.params, "api")
	for _, name := range []string{"model", "messages", "tools", "input", "instructions", "previous_response_id", "conversation"} {
		if _, ok := o.params[name]; ok {
			return o, fmt.Errorf("remove %q, which qed fills in itself", name)
		}
	}
	return o, nil
}

// defaultOptions spares the servers whose demands are known a first refusal.
func defaultOptions(hosted, name string) (o options) {
	if hosted != "" {
		name = hosted
	}
	switch name {
	case "deepseek", "llamacpp":
		o.reasoning = reasoningAlways
	case "moonshot":
		o.reasoning, o.ids = reasoningAlways, keepAllIDs
	case "mistral":
		o.ids = strictIDs
	case "gemini":
		o.signCalls = true
	case "openrouter":
		o.openRouter = true
	}
	return o
}
