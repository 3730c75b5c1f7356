package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

const claudeMaxTokens = 128_000

// Anthropic serves a current Claude. That always thinks, writes its words before a call as thinking, which is empty
// unless it is asked for, and binds each signature to the tools and the system prompt.
func Anthropic(s *Server, w http.ResponseWriter, r request) error {
	w.Header().Set("Request-Id", "req_standin")
	switch {
	case strings.HasPrefix(r.URL.Path, "/v1/models/"):
		return sendJSON(w, object{"type": "model", "max_input_tokens": 1_000_000, "max_tokens": claudeMaxTokens})
	case r.URL.Path != "/v1/messages":
		return errNoRoute
	}
	if err := cmp.Or(checkMessagesParameters(r), checkMessages(r.body)); err != nil {
		return err
	}
	pieces := []any{r.body["tools"], r.body["system"], r.body["thinking"]}
	for _, message := range r.body.objects("messages") {
		for _, block := range message.objects("content") {
			block = maps.Clone(block)
			delete(block, "cache_control")
			pieces = append(pieces, block)
		}
	}
	step, n, err := s.next(r, pieces...)
	if err != nil {
		return err
	}
	usage := object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1}
	events := []object{{"type": "message_start", "message": object{"usage": usage}}}
	add := func(index int, block object, deltas ...object) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": block})
		for _, delta := range deltas {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
	}
	reason := "end_turn"
	switch {
	case step.Tool != "":
		reason = "tool_use"
		if r.body.object("thinking")["display"] == nil {
			step.Say = ""
		}
		add(0, object{"type": "thinking", "thinking": ""},
			object{"type": "thinking_delta", "thinking": step.Say}, object{"type": "signature_delta", "signature": signature(r.body, step.Say)})
		add(1, object{"type": "tool_use", "id": fmt.Sprint("toolu_", n), "name": step.Tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": step.Arguments})
	case step.Say != "":
		add(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.Say})
	}
	end := object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": OutputTokens}}
	sendEvents(w, append(events, end, object{"type": "message_stop"})...)
	return nil
}

func signature(body object, thinking string) string {
	return fmt.Sprint("signed-", len(encode(body["tools"])), "-", len(encode(body["system"])), "-", len(thinking))
}

func checkMessagesParameters(r request) error {
	thinking := r.body.object("thinking")
	maxTokens, _ := r.body["max_tokens"].(float64)
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return refuse("", "anthropic-version: header is required")
	case maxTokens < 1 || maxTokens > claudeMaxTokens:
		return refuse("", "max_tokens: %.0f > %d, which is the maximum allowed number of output tokens", maxTokens, claudeMaxTokens)
	case thinking != nil && thinking.text("type") != "adaptive":
		return refuse("", "thinking.type.%s is not supported for this model", thinking.text("type"))
	case thinking.text("display") == "updates" && !strings.Contains(r.Header.Get("Anthropic-Beta"), "thinking-display-updates-2026-08-18"):
		return refuse("", "thinking.adaptive.display: Input should be 'summarized' or 'omitted'")
	case strings.Count(r.raw, `"cache_control"`) > 4:
		return refuse("", "A maximum of 4 blocks with cache_control may be provided.")
	}
	err := r.body.only("model messages system tools tool_choice max_tokens stream thinking output_config metadata stop_sequences")
	for _, tool := range r.body.objects("tools") {
		err = cmp.Or(err, checkSchema(tool.object("input_schema")))
	}
	return err
}

func checkMessages(body object) (err error) {
	var open unanswered
	last := ""
	for i, message := range body.objects("messages") {
		blocks := message.objects("content")
		if last = message.text("role"); len(blocks) == 0 {
			return refuse("", "messages.%d: all messages must have non-empty content", i)
		}
		for _, block := range blocks {
			switch kind := block.text("type"); {
			case kind == "tool_result":
				err = cmp.Or(err, open.answer(block.text("tool_use_id")))
			case kind == "tool_use" && blocks[0].text("type") != "thinking":
				return refuse("", "messages.%d: expected `thinking` first, but found `tool_use`", i)
			case kind == "tool_use":
				open = append(open, block.text("id"))
			case kind == "thinking" && block.text("signature") != signature(body, block.text("thinking")):
				return refuse("", "messages.%d: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", i)
			case kind == "text" && strings.TrimSpace(block.text("text")) == "":
				return refuse("", "messages.%d: text content blocks must contain non-whitespace text", i)
			default:
				err = cmp.Or(err, open.none())
			}
		}
	}
	if last != "user" {
		return refuse("", "This model does not support assistant message prefill.")
	}
	return cmp.Or(err, open.none())
}
