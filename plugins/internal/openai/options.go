package openai

import (
	"encoding/json"
	"errors"
	"fmt"
)

// options is Config.Options laid over the defaults for a server. The keys `api`, `sendReasoning`, `keepCallIds`
// and `thinksFirst` are the plugin's. Any other is a parameter of the request, and null removes one that is sent by default.
type options struct {
	// responses selects the Responses API over chat completions.
	responses bool
	// thinksFirst says that answers begin inside a thought, whose opening tag is in the server's template.
	thinksFirst bool
	// sendReasoning puts reasoning_content on assistant messages. Some servers demand it and others refuse it.
	sendReasoning bool
	// reasoningSet means that the user chose sendReasoning, so that it is never second-guessed.
	reasoningSet bool
	// keepCallIDs is for models that read meaning into the ids they made.
	keepCallIDs bool
	// signCalls is for Gemini, which refuses a step that has no thought signature.
	signCalls bool
	params    map[string]json.RawMessage
}

func parseOptions(raw json.RawMessage, server string) (options, error) {
	o := options{
		sendReasoning: server == "deepseek" || server == "moonshot" || server == "llamacpp",
		keepCallIDs:   server == "moonshot",
		signCalls:     server == "gemini",
	}
	if len(raw) > 0 && json.Unmarshal(raw, &o.params) != nil {
		return o, errors.New(`must be an object, such as {"temperature": 0.2}`)
	}
	_, o.reasoningSet = o.params["sendReasoning"]
	for name, flag := range map[string]*bool{"sendReasoning": &o.sendReasoning, "keepCallIds": &o.keepCallIDs, "thinksFirst": &o.thinksFirst} {
		if value, ok := o.params[name]; ok && json.Unmarshal(value, flag) != nil {
			return o, fmt.Errorf("%s must be true or false", name)
		}
		delete(o.params, name)
	}
	switch text(o.params["api"]) {
	case "responses":
		o.responses = true
	case "chat", "":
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
