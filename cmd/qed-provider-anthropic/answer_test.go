package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/plugins/provider"
)

func TestStream(t *testing.T) {
	whole := fixture(t, "thinking.sse")
	for _, body := range []string{whole, strings.TrimSpace(whole), strings.ReplaceAll(whole, "\n", "\r\n"), ": hello\n\ndata:\n\n" + whole} {
		s := serve(t, stream(body))
		r := s.ask(s.step("", user("go")))
		same(t, "text", r.Text, "Café first. Then the Goal.")
		same(t, "reasoning", r.Reasoning, "Is a < b? Look.\n")
		same(t, "calls", toJSON(r.Calls), toJSON([]provider.Call{
			{ID: "toolu_01", Name: "run_shell_command", Arguments: `{"timeout": 9000, "command": "echo two >> log"}`},
			{ID: "toolu_02", Name: "get_goal", Arguments: "{}"},
		}))
		same(t, "usage", r.usage, provider.Usage{Input: 1207, Cached: 1000, CacheWritten: 200, Output: 90})
		same(t, "opaque", string(r.Opaque)+"\n", fixture(t, "opaque-v1.json"))
	}
}

func TestCutAnywhereIsTransient(t *testing.T) {
	whole := strings.TrimSpace(fixture(t, "thinking.sse"))
	for n := len(whole) - 1; n >= 0; n -= 41 {
		s := serve(t, stream(whole[:n]))
		r, err := s.try(s.step("", user("go")))
		_ = failed(t, err, provider.Transient, "broke off")
		same(t, "calls", len(r.Calls), 0)
	}
}

func TestMaxTokensNeverCompletesACall(t *testing.T) {
	for arguments, want := range map[string]string{"": "{", `{"file_path": "a"`: `{"file_path": "a"`} {
		s := serve(t, stream(call("write_file", arguments), stop("max_tokens")))
		r := s.ask(s.step("", user("go")))
		same(t, "arguments", r.Calls[0].Arguments, want)
		holds(t, r.notice, "raise max_tokens")
	}
}

func TestPingKeepsAliveAndCancelHangsUp(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		stream("event: ping\ndata: {\"type\": \"ping\"}\n\n")(w, r)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := s.provider.Stream(ctx, s.step("", user("go")), func(provider.Event) error { cancel(); return nil })
	same(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestHostsErrorEndsTheStream(t *testing.T) {
	s := serve(t, say("hi"))
	err := s.provider.Stream(t.Context(), s.step("", user("go")), func(provider.Event) error { return io.ErrClosedPipe })
	same(t, "error", err, io.ErrClosedPipe)
}

// Each case has one reply, so a retry by the SDK or a redirect that is followed fails it.
func TestErrorsAreClassified(t *testing.T) {
	const invalid = "invalid_request_error"
	midStream := func(kind string) http.HandlerFunc {
		return stream(text("so"), "event: error\ndata: "+errorBody(kind, "Busy")+"\n\n")
	}
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		want  provider.Error
	}{
		"bad key":     {refuse(401, "authentication_error", "invalid key "+dummyKey), provider.Error{Kind: provider.Auth, Message: "[hidden]. Check the key in ANTHROPIC_API_KEY"}},
		"forbidden":   {refuse(403, "permission_error", "No"), provider.Error{Kind: provider.Auth}},
		"billing":     {refuse(402, "billing_error", "Pay"), provider.Error{Kind: provider.NoCredit}},
		"low balance": {refuse(400, invalid, "Your credit balance is too low to access the Anthropic API."), provider.Error{Kind: provider.NoCredit}},
		"own limit":   {refuse(400, invalid, "You have reached your specified workspace API usage limits."), provider.Error{Kind: provider.NoCredit}},
		"tier limit": {respond(429, "application/json", `{"error":{"type":"rate_limit_error","message":"Cap","details":{"error_code":"enforced_spend_limit_reached"}}}`),
			provider.Error{Kind: provider.NoCredit}},
		"rate limit":            {refuse(429, "rate_limit_error", "Slow", "Retry-After", "26"), provider.Error{Kind: provider.RateLimit, RetryAfter: 26 * time.Second}},
		"overloaded":            {refuse(529, "overloaded_error", "Overloaded"), provider.Error{Kind: provider.Transient, Message: "529: Overloaded."}},
		"overloaded mid-stream": {midStream("overloaded_error"), provider.Error{Kind: provider.Transient, Message: "reported an error: Busy."}},
		"rate limit mid-stream": {midStream("rate_limit_error"), provider.Error{Kind: provider.RateLimit}},
		"invalid mid-stream":    {midStream(invalid), provider.Error{Kind: provider.BadRequest}},
		"gateway":               {respond(502, "text/html", "Bad\n\x1bgateway"), provider.Error{Kind: provider.Transient, Message: "Bad gateway"}},
		"odd body":              {respond(503, "application/json", `["down"]`), provider.Error{Kind: provider.Transient, Message: "down"}},
		"overflow":              {refuse(400, invalid, "prompt is too long: 214032 tokens > 200000 maximum"), provider.Error{Kind: provider.ContextOverflow, ContextWindow: 200000}},
		"overflow with output": {refuse(400, invalid, "input length and `max_tokens` exceed context limit: 198240 + 32000 > 200000, decrease input length or `max_tokens` and try again"),
			provider.Error{Kind: provider.ContextOverflow, ContextWindow: 200000}},
		"llama-server": {respond(400, "application/json", `{"error":{"type":"exceed_context_size_error","message":"the request exceeds the available context size","n_ctx":4096}}`),
			provider.Error{Kind: provider.ContextOverflow, ContextWindow: 4096}},
		"vLLM":           {refuse(400, invalid, "This model's maximum context length is 16384 tokens."), provider.Error{Kind: provider.ContextOverflow, ContextWindow: 16384}},
		"too many bytes": {refuse(413, "request_too_large", "Big"), provider.Error{Kind: provider.ContextOverflow}},
		"window filled":  {stream(text("so"), stop("model_context_window_exceeded")), provider.Error{Kind: provider.ContextOverflow}},
		"refusal": {stream(call("edit", "{}"), strings.Replace(stop("refusal"), `"refusal"`, `"refusal","stop_details":{"explanation":"Policy."}`, 1)),
			provider.Error{Kind: provider.BadRequest, Message: "declined to answer: Policy. Reword"}},
		"only thinking": {stream(firstBlock(`{"type":"thinking"}`, `{"thinking":"hm"}`), stop("max_tokens")), provider.Error{Kind: provider.Transient, Message: "room for more"}},
		"no such model": {refuse(404, "not_found_error", "model: x"), provider.Error{Kind: provider.BadRequest, Message: "model's name"}},
		"redirect":      {respond(307, "text/plain", "", "Location", "/elsewhere"), provider.Error{Kind: provider.BadRequest, Message: "Redirects are not followed"}},
		"web page":      {respond(200, "text/html", "Welcome"), provider.Error{Kind: provider.BadRequest, Message: "ANTHROPIC_BASE_URL"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.reply)
			r, err := s.try(s.step("", user("go")))
			got := failed(t, err, c.want.Kind, c.want.Message)
			same(t, "delay", got.RetryAfter, c.want.RetryAfter)
			same(t, "window", got.ContextWindow, c.want.ContextWindow)
			same(t, "calls", len(r.Calls), 0)
		})
	}
}
