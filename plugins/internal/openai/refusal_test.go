package openai

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/plugins/provider"
)

func errorBody(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name   string
		status int
		body   string
		kind   provider.ErrorKind
		shows  string
	}{
		{"502 in the stream", 200, openF + closeF + data(`{"error":{"code":502,"message":"boom"}}`), provider.Transient, ": boom."},
		{"401 in the stream", 200, data(`{"error":{"code":"401","message":"boom"}}`), provider.Auth, "OPENAI_API_KEY"},
		{"error event", 200, "event: error\n" + data(`{"type":"rate_limit_error","message":"boom"}`), provider.RateLimit, "boom"},
		{"error in a choice", 200, data(`{"choices":[{"error":{"code":400,"message":"boom"}}]}`), provider.BadRequest, "boom"},
		{"error with no code", 200, hello + data(`{"error":"boom"}`) + done, provider.Transient, "boom"},
		{"error field", 200, hello + `error: {"code":500,"message":"boom"}` + "\n\n" + done, provider.Transient, ": boom."},
		{"error field first", 200, `error: {"code":400,"message":"exceeds the available context size"}` + "\n" + done, provider.ContextOverflow, "400"},
		{"long error field", 200, hello + "error: " + errorBody(strings.Repeat("boom ", 2000)) + "\n\n" + done, provider.Transient, ": boom boom"},
		{"error with no field", 200, hello + end("stop") + errorBody("boom"), provider.Transient, ": boom."},
		{"error with no envelope", 200, hello + data(`{"code":"InternalError","message":"boom"}`) + done, provider.Transient, ": boom."},
		{"refusal with no envelope", 200, hello + data(`{"code":"DataInspectionFailed","message":"boom"}`) + done, provider.BadRequest, ": boom."},
		{"detail in the stream", 200, hello + data(`{"detail":"boom"}`) + done, provider.Transient, ": boom."},
		{"the user's own max_tokens", 400, errorBody("max_tokens must be at least 1, got -1."), provider.BadRequest, "got -1"},
		{"quota per minute", 429, `{"error":{"message":"boom, see error-code#token-limit","code":"insufficient_quota"}}`, provider.RateLimit, "boom"},
		{"free quota", 429, `{"error":{"message":"Free allocated quota exceeded.","code":"insufficient_quota"}}`, provider.NoCredit, "out of credit"},
		{"error document", 200, `{"error":{"code":429,"message":"boom"}}`, provider.RateLimit, "boom"},
		{"web page", 200, `<!doctype html><title>Chat</title>`, provider.BadRequest, "/v1"},
		{"another API", 200, `{"status":"ok"}`, provider.BadRequest, "base URL"},
		{"error body: list", 400, `[{"error":{"message":"boom"}}]`, provider.BadRequest, ": boom."},
		{"error body: string", 500, `{"error":"boom"}`, provider.Transient, ": boom."},
		{"error body: object", 400, `{"object":"error","message":"boom"}`, provider.BadRequest, ": boom."},
		{"error body: detail", 422, `{"detail":[{"msg":"boom"}]}`, provider.BadRequest, ": boom."},
		{"error body: gateway", 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"boom"}}}`, provider.BadRequest, "error boom."},
		{"error body: HTML", 502, "<html><style>p{}</style>\n<h1>Down &amp; out</h1></html>", provider.Transient, ": Down & out."},
		{"error body: nothing", 503, "", provider.Transient, "503 Service Unavailable."},
		{"error body: long and unprintable", 400, "\x1b[2J" + strings.Repeat("boom\n", 1e5), provider.BadRequest, "…"},
		{"parser off", 500, errorBody("tools param requires --jinja flag"), provider.BadRequest, "--jinja"},
		{"usage refused", 400, errorBody("unknown field stream_options"), provider.BadRequest, `"stream_options": null`},
		{"quota", 429, `{"error":{"message":"boom","code":"insufficient_quota"}}`, provider.NoCredit, "out of credit"},
		{"payment", 402, errorBody("boom"), provider.NoCredit, "boom"},
		{"key echoed", 401, errorBody("bad key " + dummyKey), provider.Auth, "Check the key in OPENAI_API_KEY"},
		{"key echoed at the cut", 401, strings.Repeat("x", maxQuote-10) + dummyKey, provider.Auth, "[hidden]"},
		{"bad key as 400", 400, `[{"error":{"message":"API key not valid."}}]`, provider.Auth, "OPENAI_API_KEY"},
		{"moderation as 403", 403, errorBody("Your input was flagged"), provider.BadRequest, "flagged"},
		{"model of an API that the server lacks", 404, errorBody("This model is only supported in v1/responses"), provider.BadRequest, "v1/responses"},
		{"a quota of zero", 429, errorBody("Quota exceeded for metric: requests, limit: 0, model: m\nPlease retry in 57s."), provider.NoCredit, "waiting will not help"},
		{"a quota of zero at the end", 429, errorBody("Tokens per min: Limit 0."), provider.NoCredit, "waiting will not help"},
		{"a quota below one", 429, errorBody("Quota exceeded, limit: 0.5 a second"), provider.RateLimit, "Quota"},
		{"Ollama dropped the task", 500, errorBody("no user query found in messages"), provider.ContextOverflow, "OLLAMA_CONTEXT_LENGTH"},
		{"not found", 404, "404 page not found", provider.BadRequest, "/v1) and the model name"},
		{"filtered", 200, hello + end("content_filter") + done, provider.BadRequest, "content filter"},
	} {
		t.Run(c.name, func(t *testing.T) { wantFailure(t, New(), serve(t, reply(c.status, c.body)), c.kind, c.shows) })
	}
}

func TestAnOverflowIsRecognized(t *testing.T) {
	for message, limit := range map[string]int{
		"Your input exceeds the context window of this model.":                                                0,
		"The input (9000 tokens) exceeds the context window of 8,192 tokens":                                  8192,
		"This model's maximum context length is 128000 tokens. However, you requested 130001 tokens.":         128000,
		"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it":           4096,
		"Trying to keep 6000 tokens, greater than the context length (n_keep: 6000 >= n_ctx: 4096)":           4096,
		"The number of tokens to keep is greater than the context length of 2048":                             2048,
		"Please reduce the length of the messages or completion.":                                             0,
		"prompt is too long: 210000 tokens > 200000 maximum":                                                  200000,
		"input length and max_tokens exceed context limit: 190000 + 21000 > 200000":                           200000,
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).":             1048576,
		"The model is loaded with context length of only 7866 tokens, which is not enough.":                   7866,
		"Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)":                                          7424,
		"`inputs` tokens + `max_new_tokens` must be <= 2048. Given: 3474 `inputs` tokens":                     2048,
		"`inputs` must have less than 4096 tokens. Given: 4545":                                               4096,
		"max_tokens must be at least 1, got -7584.":                                                           0,
		"The prompt (total length 25938) is too long to fit into the model (context length 4096).":            4096,
		"prompt token count of 20000 exceeds the limit of 16384":                                              16384,
		"Range of input length should be [1, 129024]":                                                         129024,
		"Prompt contains 40000 tokens, too large for model with 32768 maximum context length":                 32768,
		"This model's maximum prompt length is 131072 but the request contains 140000 tokens.":                131072,
		"Your request exceeded model token limit: 262144":                                                     262144,
		"The input (40000 tokens) is longer than the model's context length (32768 tokens).":                  32768,
		"Input tokens exceed the configured limit of 272000 tokens. Please reduce the length of the messages": 272000,
	} {
		for status, body := range map[int]string{400: errorBody(message), 500: message, 200: data(errorBody(message))} {
			if e := wantFailure(t, New(), serve(t, reply(status, body)), provider.ContextOverflow); e.ContextWindow != limit {
				t.Errorf("%d %s: limit %d, want %d", status, body, e.ContextWindow, limit)
			}
		}
	}
	for status, body := range map[int]string{
		400: `{"error":{"message":"the request exceeds the available context size","n_prompt_tokens":9000,"n_ctx":6000}}`,
		413: errorBody("Too large on tokens per minute (TPM): Limit 6000, Requested 9000"),
		429: errorBody("Request too large for m on tokens per min (TPM): Limit 6000, Requested 9000."),
	} {
		if e := wantFailure(t, New(), serve(t, reply(status, body)), provider.ContextOverflow); e.ContextWindow != 6000 {
			t.Errorf("%s: limit %d", body, e.ContextWindow)
		}
	}
}

func TestACallThatTheServerCannotParseIsRetriedThreeTimes(t *testing.T) {
	const botched = `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`
	for status, body := range map[int]string{400: botched, 200: hello + data(botched)} {
		p, req := New(), serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mend") != "" {
				reply(200, hello+done)(w, r)
				return
			}
			reply(status, body)(w, r)
		})
		mended := *req
		mended.Config.Headers = map[string]string{"Mend": "yes"}
		wantFailure(t, p, req, provider.Transient)
		mustAsk(t, p, &mended)
		for _, kind := range []provider.ErrorKind{provider.Transient, provider.Transient, provider.Transient, provider.BadRequest, provider.Transient} {
			wantFailure(t, p, req, kind, "Failed to call")
		}
	}
}

func TestTheRetryDelayIsRead(t *testing.T) {
	for _, c := range []struct {
		body    string
		headers []string
		want    time.Duration
	}{
		{"", nil, 0},
		{"", []string{"Retry-After", "7"}, 7 * time.Second},
		{"", []string{"Retry-After", "-7"}, 0},
		{"", []string{"Retry-After", "1", "Retry-After-Ms", "250"}, 250 * time.Millisecond},
		{"", []string{"Date", "Mon, 02 Jan 2006 15:04:05 GMT", "Retry-After", "Mon, 02 Jan 2006 15:05:05 GMT"}, time.Minute},
		{`[{"error":{"message":"You exceeded your current quota","details":[{"retryDelay": "26s"}]}}]`, nil, 26 * time.Second},
		{errorBody("Please try again in 1m2.5s."), nil, 62500 * time.Millisecond},
		{errorBody("Please retry after 6 seconds."), nil, 6 * time.Second},
	} {
		if e := wantFailure(t, New(), serve(t, reply(429, c.body, c.headers...)), provider.RateLimit); e.RetryAfter != c.want {
			t.Errorf("%+v: got %v", c, e.RetryAfter)
		}
	}
}
