package openai

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

// inMemory answers every request itself, so that a test can name any address and connect to none.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, r)
	return recorder.Result(), nil
}

func TestResponsesIsTheDefaultAtOpenAIsOwnAddress(t *testing.T) {
	for options, want := range map[string]string{
		``: "/v1/responses",
		`{"max_tokens":9,"reasoning_effort":"low"}`: `/v1/responses {"include":["reasoning.encrypted_content"],"max_output_tokens":9,`,
		`{"reasoning_effort":"low"}`:                `"reasoning":{"effort":"low"},"store"`,
		`{"api":"chat"}`:                            "/v1/chat/completions",
		`{"seed":1}`:                                "/v1/chat/completions",
	} {
		var got []string
		p := &client{http: &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = append(got, r.URL.Path+" "+string(body))
			reply(200, completed+done)(w, r)
		})}}
		mustAsk(t, p, &provider.Request{Config: provider.Config{APIKey: dummyKey, Options: []byte(options)}})
		if len(got) != 1 {
			t.Fatalf("%s: the requests were %q", options, got)
		}
		wantIn(t, got[0], want)
	}
}

func TestEffortIsSentInEachServersOwnWayAndOnlyWhenSet(t *testing.T) {
	for _, c := range []struct{ name, options, want string }{
		{"openai", "", `"reasoning_effort":"high"`},
		{"openrouter", `{"reasoning":{"exclude":true}}`, `"reasoning":{"effort":"high","exclude":true}`},
		{"openai", useResponses, `"reasoning":{"effort":"high","summary":"auto"}`},
	} {
		req := conversation(user("hi"))
		req.Tools = []provider.Tool{{Name: "f"}}
		if body := sent(t, c.name, c.options, req); strings.Contains(body, "effort") {
			t.Errorf("with no effort set, %s got %s", c.name, body)
		}
		req.Effort = "high"
		wantIn(t, sent(t, c.name, c.options, req), c.want)
	}
}

func TestOpenRouterIsAskedToCacheTheStepsOfClaude(t *testing.T) {
	tools := []provider.Tool{{Name: "f"}}
	for _, c := range []struct {
		name, options string
		req           provider.Request
		want          bool
	}{
		{"openrouter", "", provider.Request{Model: "anthropic/claude", Tools: tools}, true},
		{"openrouter", "", provider.Request{Model: "anthropic/claude"}, false},
		{"openrouter", "", provider.Request{Model: "openai/gpt", Tools: tools}, false},
		{"openrouter", `{"cache_control":null}`, provider.Request{Model: "anthropic/claude", Tools: tools}, false},
		{"work", "", provider.Request{Model: "anthropic/claude", Tools: tools}, false},
	} {
		o, err := parseOptions([]byte(c.options), "", c.name)
		if got := o.chatParameters(&c.req)["cache_control"] != nil; err != nil || got != c.want {
			t.Errorf("%+v: %v, %v", c, got, err)
		}
	}
}

func TestTheCacheKeyLastsAsLongAsTheConversation(t *testing.T) {
	first, later, other := conversation(user("a")), conversation(user("a"), assistant("b"), user("c")), conversation(user("z"))
	if cacheKey(&first) != cacheKey(&later) || cacheKey(&first) == cacheKey(&other) {
		t.Error(cacheKey(&first), cacheKey(&later), cacheKey(&other))
	}
}

func TestTheCostThatAServerReportsIsPassedOn(t *testing.T) {
	for fields, want := range map[string]provider.Usage{
		`"cost":0.25,"prompt_tokens_details":{"cached_tokens":3,"cache_write_tokens":4}`: {Cached: 3, CacheWritten: 4, CostUSD: 0.25, HasCost: true},
		`"cost":0`: {HasCost: true},
		`"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`: {CostUSD: 1.25, HasCost: true},
		`"cost":0.25,"cost_details":{"upstream_inference_cost":0.25}`:             {CostUSD: 0.25, HasCost: true},
		`"cost":{"total_cost":1}`: {},
		`"cost":null`:             {},
	} {
		want.Input, want.Output = 10, 2
		body := hello + data(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":2,`+fields+`}}`) + done
		if got := mustAsk(t, New(), serve(t, reply(200, body))).usage; got != want {
			t.Errorf("%s: got %+v", fields, got)
		}
	}
}

func TestOnlyAStopThatTheModelChoseEndsTheTurn(t *testing.T) {
	for body, want := range map[string]bool{end("stop") + done: true, done: false, end("length") + done: false} {
		if r := mustAsk(t, New(), serve(t, reply(200, body))); r.ended != want {
			t.Errorf("%q: %v", body, r.ended)
		}
	}
}
