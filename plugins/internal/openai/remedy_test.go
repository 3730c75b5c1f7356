package openai

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func TestReasoningGoesBackInTheFormThatItCameIn(t *testing.T) {
	for came, want := range map[string]string{
		`"reasoning_content":"hm","content":"ok"`: `{"role":"assistant","content":"ok","reasoning_content":"hm"}`,
		`"reasoning":"hm","content":"ok"`:         `{"role":"assistant","content":"ok","reasoning":"hm"}`,
		`"content":"<think>hm</think>ok"`:         `{"role":"assistant","content":"<think>hm</think>ok"}`,
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"ok"}]`: `{"role":"assistant",` +
			`"content":[{"thinking":[{"type":"text","text":"hm"}],"type":"thinking"},{"type":"text","text":"ok"}]}`,
		`"reasoning":"hm","reasoning_details":[{"text":"hm"}],"content":"ok"`: `{"role":"assistant","content":"ok","reasoning_details":[{"text":"hm"}]}`,
	} {
		r := mustAsk(t, New(), serve(t, reply(200, d(came)+done)))
		req := conversation(user("hi"), r.Message, user("more"))
		wantIn(t, sent(t, "work", "", req), want)
		if body := sent(t, "work", `{"sendReasoning":false}`, req); strings.Contains(body, "hm") && !strings.Contains(came, "details") {
			t.Errorf("it was turned off, and yet: %s", body)
		}
	}
	plain := itemDone(`{"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}]}`) + itemDone(callItem)
	wantIn(t, sent(t, "work", useResponses, afterStep(t, plain)), `"content":[{"type":"reasoning_text","text":"hm"}]`)
}

func TestACallKeepsTheIDThatItsServerGaveIt(t *testing.T) {
	const id = "functions.f:0"
	m := mustAsk(t, New(), serve(t, reply(200, tc(`"id":"`+id+`","function":{"name":"f"}`)+done))).Message
	// The host gives a call whose id it has seen before a new one.
	again := assistant("", "RENAMED01")
	again.Calls[0].Opaque = m.Calls[0].Opaque
	req := conversation(user("hi"), m, toolResult(id, "1"), again, toolResult("RENAMED01", "2"))
	wantIn(t, sent(t, "work", "", req), `"id":"functions.f:0"`, `"tool_call_id":"functions.f:0"`, `"tool_call_id":"functions.f:1"`)
	if body := sent(t, "mistral", "", req); strings.Contains(body, "functions.f") {
		t.Errorf("Mistral got %s", body)
	}
}

func TestARefusalIsAdaptedToOnceAndRemembered(t *testing.T) {
	const toolsNeedResponses = `{"error":{"message":"Function tools with reasoning_effort are not supported for m in /v1/chat/completions. ` +
		`To use function tools, use /v1/responses or set reasoning_effort to 'none'.","param":"reasoning_effort"}}`
	for name, c := range map[string]struct {
		options, effort string
		// The server refuses a request that holds objectsTo, or else one that lacks wants.
		objectsTo, wants, refusal, notice string
	}{
		"another API": {effort: "high", wants: `"effort":"high"`, refusal: toolsNeedResponses, notice: "uses the Responses API"},
		"a summary": {options: useResponses, effort: "low", objectsTo: "summary", wants: `"effort":"low"`, notice: "summary",
			refusal: `{"error":{"message":"Your organization must be verified to generate reasoning summaries.","param":"reasoning.summary"}}`},
		"an effort": {effort: "max", wants: `"reasoning_effort":"high"`, notice: "asks for high",
			refusal: errorBody("Unsupported value: 'reasoning_effort' does not support 'max'. Supported values are: 'low', 'medium', and 'high'.")},
		"any effort":    {effort: "low", objectsTo: "effort", refusal: errorBody(`"m" does not support thinking`), notice: "sends none"},
		"a cache key":   {options: useResponses, objectsTo: "prompt_cache_key", refusal: errorBody("Unknown parameter: prompt_cache_key"), notice: "prompt_cache_key"},
		"usage":         {objectsTo: "stream_options", refusal: `{"detail":[{"loc":["body","stream_options"],"msg":"Extra"}]}`, notice: "stream_options"},
		"a temperature": {options: `{"temperature":0}`, objectsTo: "temperature", refusal: `{"error":{"message":"No.","param":"temperature"}}`, notice: "temperature"},
		"an old name": {options: `{"max_tokens":9}`, wants: `"max_completion_tokens":9`, notice: "max_completion_tokens",
			refusal: errorBody("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")},
		"its own reasoning": {objectsTo: `"reasoning"`, refusal: errorBody("messages.1.assistant.reasoning: property is unsupported"), notice: "leaves that out"},
		"no reasoning": {wants: `"content":null,"reasoning_content":"(none)"`, notice: "placeholder",
			refusal: errorBody("thinking is enabled but reasoning_content is missing in assistant tool call message at index 3")},
		"empty reasoning": {options: `{"sendReasoning":true}`, objectsTo: `"reasoning_content":""`, wants: "(none)", notice: "placeholder",
			refusal: errorBody("The `reasoning_content` in the thinking mode must be passed back to the API.")},
		"an id":        {objectsTo: "functions.f:0", refusal: errorBody("Tool call id was functions.f:0 but must be a-z, A-Z, 0-9, with a length of 9."), notice: "ids"},
		"no signature": {wants: unsignedCall, refusal: errorBody("Function call is missing a thought_signature in functionCall parts."), notice: "signature"},
	} {
		t.Run(name, func(t *testing.T) {
			bodies := make(chan string, 9)
			p, req := New(), serve(t, func(w http.ResponseWriter, r *http.Request) {
				data, _ := io.ReadAll(r.Body)
				body := string(data)
				if bodies <- body; c.objectsTo != "" && strings.Contains(body, c.objectsTo) || !strings.Contains(body, c.wants) {
					reply(400, c.refusal)(w, r)
					return
				}
				reply(200, completed+done)(w, r)
			})
			own := mustAsk(t, New(), serve(t, reply(200, d(`"reasoning":"hm"`)+tc(`"id":"functions.f:0","function":{"name":"f"}`)+done))).Message
			req.Messages = append(req.Messages, own, toolResult("functions.f:0", "1"), assistant("", "foreign"), toolResult("foreign", "2"))
			req.Config.Options, req.Effort = []byte(c.options), c.effort

			wantIn(t, mustAsk(t, p, req).notice, c.notice)
			if again := mustAsk(t, p, req); len(bodies) != 3 || again.notice != "" {
				t.Errorf("%d requests for two steps, want 3; the second said %q", len(bodies), again.notice)
			}
			req.Model = "another"
			if mustAsk(t, p, req); len(bodies) != 5 {
				t.Errorf("another model got %d requests, want 2", len(bodies)-3)
			}
		})
	}
}

func TestWhatTheUserChoseIsNotAdaptedAway(t *testing.T) {
	for options, c := range map[string]struct{ refusal, advice string }{
		`{"api":"chat"}`:             {"Use /v1/responses or set reasoning_effort to 'none'.", `"api": "responses"`},
		`{"provider":{"zdr":true}}`:  {"Unknown parameter: provider", "providers.openai.options"},
		`{"keepCallIds":true,"n":1}`: {"Tool call id was x but must be of length 9", "400"},
	} {
		handler, seen := spy(reply(400, errorBody(c.refusal)))
		req := serve(t, handler)
		req.Config.Options, req.Effort = []byte(options), "high"
		if wantFailure(t, New(), req, provider.BadRequest, c.advice); len(seen) != 1 {
			t.Errorf("%s: %d requests", options, len(seen))
		}
	}
}
