package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

const chatParameters = "model messages tools tool_choice stream stream_options max_tokens temperature "

// OpenRouter lists one model, with this context window.
const OpenRouterModel, OpenRouterWindow = "anthropic/claude-standin", 150_000

// OpenRouter serves Claude, whose signed reasoning must come back with each call, and reports the cost.
func OpenRouter(s *Server, w http.ResponseWriter, r request) error {
	if r.URL.Path == "/api/v1/models" {
		return sendJSON(w, object{"data": []object{{"id": OpenRouterModel, "context_length": OpenRouterWindow}}})
	}
	details := func(id string) []object {
		return []object{{"type": "reasoning.text", "index": 0, "text": "Thinking.", "signature": "signed-" + id}}
	}
	return chat{
		path: "/api/v1/chat/completions", parameters: chatParameters + "reasoning cache_control",
		messageMembers: "reasoning reasoning_details", cost: ReportedCost,
		sign: func(delta, call object) {
			delta["reasoning"], delta["reasoning_details"] = "Thinking.", details(call.text("id"))
		},
		check: func(message, call object) error {
			if encode(message["reasoning_details"]) != encode(details(call.text("id"))) {
				return refuse("", "Provider returned error: invalid signature in thinking block.")
			}
			return nil
		},
	}.serve(s, w, r)
}

// Gemini refuses any member that it does not know, and a call that comes back without its thought signature.
func Gemini(s *Server, w http.ResponseWriter, r request) error {
	signature := func(id string) object { return object{"google": object{"thought_signature": "signed-" + id}} }
	return chat{
		path: "/v1beta/openai/chat/completions", parameters: chatParameters + "reasoning_effort extra_body",
		sign: func(_, call object) {
			call["extra_content"] = signature(call.text("id"))
			delete(call, "index")
		},
		check: func(_, call object) error {
			if encode(call["extra_content"]) != encode(signature(call.text("id"))) {
				return refuse("", "Function call is missing a thought_signature in functionCall parts.")
			}
			return nil
		},
	}.serve(s, w, r)
}

// A chat is one server's way with chat completions.
type chat struct {
	path, parameters, messageMembers string
	cost                             any
	// sign adds to an answer what must come back with its call, and check demands that.
	sign  func(delta, call object)
	check func(message, call object) error
}

func (c chat) serve(s *Server, w http.ResponseWriter, r request) error {
	if r.URL.Path != c.path {
		return errNoRoute
	}
	if err := c.checkRequest(r.body); err != nil {
		return err
	}
	step, n, err := s.next(r, append([]any{r.body["tools"]}, r.body.list("messages")...)...)
	if err != nil {
		return err
	}
	delta := object{"role": "assistant", "content": step.Say}
	if step.Tool != "" {
		call := object{"index": 0, "id": fmt.Sprint("tool-call-", n), "type": "function", "function": object{"name": step.Tool, "arguments": step.Arguments}}
		c.sign(delta, call)
		delta["tool_calls"] = []object{call}
	}
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens}, "cost": c.cost}
	sendEvents(w, object{"choices": []object{{"delta": delta}}}, object{"choices": []object{{"delta": object{}, "finish_reason": "stop"}}, "usage": usage})
	fmt.Fprint(w, "data: [DONE]\n\n")
	return nil
}

func (c chat) checkRequest(body object) error {
	err := body.only(c.parameters)
	for _, tool := range body.objects("tools") {
		err = cmp.Or(err, checkSchema(tool.object("function").object("parameters")))
	}
	var open unanswered
	for _, message := range body.objects("messages") {
		err = cmp.Or(err, message.only("role content tool_calls tool_call_id "+c.messageMembers))
		if strings.TrimSpace(message.text("content")) == "" && message["tool_calls"] == nil {
			return refuse("", "A message must have content.")
		}
		if message.text("role") == "tool" {
			err = cmp.Or(err, open.answer(message.text("tool_call_id")))
			continue
		}
		err = cmp.Or(err, open.none())
		for _, call := range message.objects("tool_calls") {
			err, open = cmp.Or(err, c.check(message, call)), append(open, call.text("id"))
		}
	}
	return cmp.Or(err, open.none())
}
