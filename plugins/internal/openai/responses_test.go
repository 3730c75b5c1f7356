package openai

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

const (
	useResponses = `{"api":"responses"}`

	sealedItem = `{"type":"reasoning","id":"rs_1","status":"completed","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"sealed"}`
	helloItem  = `{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"hello"}]}`
	callItem   = `{"type":"function_call","id":"fc_1","call_id":"abcdefgh1","name":"f","arguments":"{\"x\":1}"}`
	allItems   = `"output":[` + sealedItem + `,` + helloItem + `,` + callItem + `]`
	counted    = `"usage":{"input_tokens":100,"output_tokens":7,"total_tokens":107,"input_tokens_details":{"cached_tokens":64}}`
)

func event(kind, fields string) string {
	return "event: response." + kind + "\n" + data(`{"type":"response.`+kind+`",`+fields+`}`)
}
func itemDone(item string) string { return event("output_item.done", `"item":`+item) }
func ended(status, fields string) string {
	return event(status, `"response":{"status":"`+status+`",`+fields+`}`)
}

var (
	completed = ended("completed", `"error":null,"output":[]`)
	callBegun = event("output_item.added", `"item":{"type":"function_call","call_id":"abcdefgh1","name":"f","arguments":""}`) +
		event("function_call_arguments.delta", `"delta":"{\"x\":"`)
	step = event("created", `"response":{"status":"in_progress","error":null,"output":[]}`) +
		event("output_item.added", `"item":{"type":"reasoning","summary":[],"encrypted_content":"sea"}`) +
		event("reasoning_summary_part.added", `"summary_index":0`) + event("reasoning_summary_text.delta", `"delta":"hm"`) + itemDone(sealedItem) +
		event("output_item.added", `"item":{"type":"message"}`) + event("output_text.delta", `"delta":"hel"`) +
		event("output_text.delta", `"delta":"lo"`) + itemDone(helloItem) + callBegun + itemDone(callItem)
)

func serveResponses(t *testing.T, handler http.HandlerFunc) *provider.Request {
	req := serve(t, handler)
	req.Config.Options = []byte(useResponses)
	return req
}

func TestResponsesAnswers(t *testing.T) {
	// Sessions hold this form: when it changes, version 1 must still be read.
	const kept = `{"v":1,"output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"sealed"},` +
		`{"type":"message","phase":"commentary"},{"type":"function_call"}]}`
	for name, body := range map[string]string{
		"as documented":          step + ended("completed", allItems+","+counted),
		"noise":                  ": keep-alive\n\ndata:\n\n" + event("new_kind", `"delta":{}`) + step + ended("completed", counted) + done,
		"no blank lines":         strings.ReplaceAll(step+ended("completed", counted), "\n\n", "\n"),
		"no deltas":              itemDone(sealedItem) + itemDone(helloItem) + itemDone(callItem) + ended("completed", counted),
		"output only at the end": ended("completed", allItems+","+counted),
		"a whole JSON answer":    `{"object":"response","status":"completed","error":null,` + allItems + "," + counted + "}",
	} {
		t.Run(name, func(t *testing.T) {
			r := mustAsk(t, New(), serveResponses(t, reply(200, body)))
			if r.Text != "hello" || r.Reasoning != "hm" || r.calls() != `abcdefgh1:f{"x":1}` || string(r.Opaque) != kept ||
				r.usage != (provider.Usage{Input: 100, Output: 7, Cached: 64}) || r.notice != "" {
				t.Errorf("got %+v, keeping %s", r, r.Opaque)
			}
		})
	}
}

func TestResponsesTagsAndTheTokenLimit(t *testing.T) {
	body := event("output_text.delta", `"delta":"<think>hm</think>hel"`) + ended("incomplete", `"incomplete_details":{"reason":"max_output_tokens"}`)
	r := mustAsk(t, New(), serveResponses(t, reply(200, body)))
	if r.Text != "hel" || r.Reasoning != "hm" || decodeOpaque(r.Opaque).ReasoningForm != "<think>" || !strings.Contains(r.notice, "max_output_tokens") {
		t.Errorf("got %+v", r)
	}
}

func TestResponsesFailures(t *testing.T) {
	failed := func(code string) string {
		return step + ended("failed", `"instructions":"prompt is too long","error":{"code":"`+code+`","message":"boom"}`)
	}
	for _, c := range []struct {
		name, body string
		kind       provider.ErrorKind
		shows      string
	}{
		{"mid-call", callBegun, provider.Transient, "broke off"},
		{"after a call", step, provider.Transient, "broke off"},
		{"DONE from a gateway", step + done, provider.Transient, "broke off"},
		{"a call never done", callBegun + completed, provider.Transient, "broke off"},
		{"garbled event", step + data("{oops") + completed, provider.Transient, "not JSON"},
		{"still running", `{"status":"queued","output":[]}`, provider.Transient, "queued"},
		{"failed", failed("server_error"), provider.Transient, ": boom."},
		{"failed with no cause", step + ended("failed", `"error":null`), provider.Transient, "failed"},
		{"policy", failed("invalid_prompt"), provider.BadRequest, "boom"},
		{"flat error", data(`{"type":"error","code":"rate_limit_exceeded","message":"boom"}`), provider.RateLimit, "boom"},
		{"nested error", data(`{"type":"error","error":{"code":"too_many_requests","message":"boom"}}`), provider.RateLimit, "boom"},
		{"error document", errorBody("boom"), provider.Transient, "boom"},
		{"web page", "<html>Chat</html>", provider.BadRequest, "base URL"},
		{"overflow", failed("context_length_exceeded"), provider.ContextOverflow, "boom"},
		{"quota", failed("insufficient_quota"), provider.NoCredit, "out of credit"},
		{"filtered", step + ended("incomplete", `"incomplete_details":{"reason":"content_filter"}`), provider.BadRequest, "content filter"},
	} {
		t.Run(c.name, func(t *testing.T) { wantFailure(t, New(), serveResponses(t, reply(200, c.body)), c.kind, c.shows) })
	}
	wantFailure(t, New(), serveResponses(t, reply(404, "")), provider.BadRequest, "Responses API")
}

// afterStep is a conversation that goes on from the answer in body.
func afterStep(t *testing.T, body string) provider.Request {
	r := mustAsk(t, New(), serveResponses(t, reply(200, body+completed)))
	return conversation(user("hi"), r.Message, toolResult("abcdefgh1", "1"))
}

func TestResponsesReasoningReturnsInPlace(t *testing.T) {
	req := afterStep(t, step+itemDone(`{"type":"reasoning","encrypted_content":"led nowhere"}`))
	req.System, req.Tools = "s", []provider.Tool{{Name: "f", Parameters: []byte(`{"type":"object"}`)}}
	want := `{"include":["reasoning.encrypted_content"],"instructions":"s","model":"m","prompt_cache_key":"` + cacheKey(&req) + `",` +
		`"reasoning":{"summary":"auto"},"store":false,"stream":true,` +
		`"tools":[{"type":"function","name":"f","parameters":{"type":"object"},"strict":false}],"input":[` +
		`{"type":"message","role":"user","content":"hi"},` +
		`{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"sealed"},` +
		`{"type":"message","role":"assistant","content":"hello","phase":"commentary"},` +
		`{"type":"function_call","call_id":"abcdefgh1","name":"f","arguments":"{\"x\":1}"},` +
		`{"type":"function_call_output","call_id":"abcdefgh1","output":"1"}]}`
	if got := sent(t, "openai", useResponses, req); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := sent(t, "openai", "", req); strings.Contains(got, "sealed") {
		t.Errorf("chat completions got %s", got)
	}
	req.Messages = append(req.Messages, user("more"), assistant("b", "call_0"), toolResult("call_0", "2"))
	if got := sent(t, "openai", useResponses, req); !strings.HasPrefix(got, strings.TrimSuffix(want, "]}")) {
		t.Errorf("%s\ndoes not extend\n%s", got, want)
	}
}

func TestResponsesPlainReasoningGoesBackPerEndpoint(t *testing.T) {
	const plain = `{"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}],"summary":[]},{"type":"function_call"`
	for name, want := range map[string]bool{"llamacpp": true, "openai": false} {
		if body := sent(t, name, useResponses, thoughtful()); strings.Contains(body, plain) != want {
			t.Errorf("%s: %s", name, body)
		}
	}
}

func TestResponsesRefusedReasoningIsLeftOut(t *testing.T) {
	const invalid = `"error":{"code":"invalid_encrypted_content","message":"It could not be verified."}`
	for name, c := range map[string]struct {
		objectsTo  string
		refuse     http.HandlerFunc
		takesFresh bool
	}{
		"of another account": {`"sealed"`, reply(400, "{"+invalid+"}"), true},
		"in the stream":      {`"sealed"`, reply(200, ended("failed", invalid)), true},
		"by a plain model":   {"encrypted", reply(400, errorBody("Encrypted content is not supported with this model.")), false},
	} {
		t.Run(name, func(t *testing.T) {
			bodies := make(chan string, 8)
			p, req := New(), serveResponses(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if bodies <- string(body); strings.Contains(string(body), c.objectsTo) {
					c.refuse(w, r)
					return
				}
				reply(200, strings.ReplaceAll(step, "sealed", "fresh")+completed)(w, r)
			})
			req.Messages = afterStep(t, step).Messages
			req.Messages = append(req.Messages, mustAsk(t, p, req).Message, toolResult("abcdefgh1", "2"))
			mustAsk(t, p, req)
			if len(bodies) != 3 {
				t.Fatalf("%d requests for two steps, want 3", len(bodies))
			}
			if _, _, last := <-bodies, <-bodies, <-bodies; strings.Contains(last, "fresh") != c.takesFresh {
				t.Errorf("the second step was %s", last)
			}
			always := serveResponses(t, c.refuse)
			always.Messages = req.Messages
			wantFailure(t, p, always, provider.BadRequest)
		})
	}
}
