package standin

import (
	"cmp"
	"fmt"
	"net/http"
)

// OpenAI serves a current reasoning model, which takes tools only through the Responses API.
func OpenAI(s *Server, w http.ResponseWriter, r request) error {
	switch {
	case r.URL.Path == "/v1/chat/completions" && r.body["tools"] != nil:
		return refuse("reasoning_effort", "Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. "+
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'.", r.body.text("model"))
	case r.URL.Path != "/v1/responses":
		return errNoRoute
	}
	if err := checkResponses(r.body); err != nil {
		return err
	}
	head := []any{r.body["prompt_cache_key"], r.body["reasoning"], r.body["tools"], r.body["instructions"]}
	step, n, err := s.next(r, append(head, r.body.list("input")...)...)
	if err != nil {
		return err
	}
	reasoning := object{"type": "reasoning", "id": "rs_1", "summary": []any{}}
	if r.body["include"] != nil {
		reasoning["encrypted_content"] = fmt.Sprint("sealed-call_", n)
	}
	output := []object{reasoning}
	if step.Say != "" {
		output = append(output, object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": step.Say}}})
	}
	if step.Tool != "" {
		output = append(output, object{"type": "function_call", "id": "fc_1", "call_id": fmt.Sprint("call_", n), "name": step.Tool, "arguments": step.Arguments})
	}
	events := []object{{"type": "response.created"}, {"type": "response.output_text.delta", "delta": step.Say}}
	for _, item := range output {
		events = append(events, object{"type": "response.output_item.done", "item": item})
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens}}
	sendEvents(w, append(events, object{"type": "response.completed", "response": object{"status": "completed", "output": output, "usage": usage}})...)
	return nil
}

func checkResponses(body object) error {
	err := body.only("model input instructions tools tool_choice parallel_tool_calls stream store include reasoning text max_output_tokens prompt_cache_key")
	for _, tool := range body.objects("tools") {
		err = cmp.Or(err, tool.only("type name description parameters strict"), checkSchema(tool.object("parameters")))
	}
	if len(body.text("prompt_cache_key")) > 64 {
		err = refuse("prompt_cache_key", "The string is too long.")
	}
	var open unanswered
	sealed := ""
	for _, item := range body.objects("input") {
		if item["id"] != nil && body["store"] == false {
			return refuse("input", "Item with id '%s' not found. Items are not persisted when store is false.", item["id"])
		}
		switch id := item.text("call_id"); item.text("type") {
		case "reasoning":
			sealed = item.text("encrypted_content")
			continue
		case "function_call":
			if sealed != "sealed-"+id {
				return refuse("input", "The function_call %s was provided without its required reasoning item.", id)
			}
			open = append(open, id)
		case "function_call_output":
			err = cmp.Or(err, open.answer(id))
		default:
			err = cmp.Or(err, open.none())
		}
	}
	return cmp.Or(err, open.none())
}
