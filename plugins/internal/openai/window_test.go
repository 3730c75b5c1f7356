package openai

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qed/qed/plugins/provider"
)

var namesModel = data(`{"model":"m","choices":[]}`)

func TestABareImitationOfTheAPIGetsOnlyPrompts(t *testing.T) {
	p := &client{http: &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" {
			t.Errorf("a request for %s", r.URL)
		}
		reply(200, hello+done)(w, r)
	})}}
	mustAsk(t, p, &provider.Request{Model: "m", Config: provider.Config{BaseURL: "http://127.0.0.1/v1"}})
}

func TestTheWindowIsReadFromTheServersListOfModels(t *testing.T) {
	for list, want := range map[string]int{
		`{"data":[{"id":"x","max_model_len":1},{"id":"m","max_model_len":8192}]}`:    8192,
		`{"data":[{"id":"m","context_length":1000000}]}`:                             1_000_000,
		`{"data":[{"id":"f.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":99}}]}`: 4096,
		`{"data":[{"id":"m","context_length":"large"}]}`:                             0,
		`<html>`: 0,
	} {
		// The fake clock stands still until the lookup has ended, however busy the machine is.
		synctest.Test(t, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.Handle("GET /v1/models", reply(200, list))
			mux.Handle("GET /props", reply(200, `{"default_generation_settings":{"n_ctx":4096}}`))
			mux.Handle("POST /", reply(200, namesModel+hello+done))
			p := &client{http: &http.Client{Transport: inMemory(mux.ServeHTTP)}}
			if r := mustAsk(t, p, &provider.Request{Model: "m", Config: provider.Config{BaseURL: "http://127.0.0.1/v1"}}); r.window != want {
				t.Errorf("%s: got %d", list, r.window)
			}
		})
	}
}

func TestASlowListOfModelsHoldsUpNoRequestAndIsAskedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lookups atomic.Int32
		began := time.Now()
		p := &client{http: &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				lookups.Add(1)
				time.Sleep(10 * time.Second)
				reply(200, `{"data":[{"id":"m","context_length":8192}]}`)(w, r)
				return
			}
			reply(200, namesModel+hello+done)(w, r)
		})}}
		req := &provider.Request{Model: "m", Config: provider.Config{BaseURL: "http://127.0.0.1/v1"}}
		if mustAsk(t, p, req).window+mustAsk(t, p, req).window != 0 || time.Since(began) > lookupGrace {
			t.Errorf("two steps took %v", time.Since(began))
		}
		time.Sleep(time.Minute)
		if r := mustAsk(t, p, req); r.window != 8192 || lookups.Load() != 1 {
			t.Errorf("a window of %d after %d lookups", r.window, lookups.Load())
		}
	})
}

// A fakeOllama has a window of 4,096 tokens, of two bytes each, and answers as if whatever it got had fitted.
type fakeOllama struct {
	loaded, answerTokens int
	paths                []string
}

func (o *fakeOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.paths = append(o.paths, r.URL.Path)
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	switch tokens := len(body) / 2; r.URL.Path {
	case "/api/ps":
		_ = json.NewEncoder(w).Encode(map[string]any{"models": []any{map[string]any{"name": "m:latest", "context_length": o.loaded}}})
	case "/api/generate":
		o.loaded = 4096
		reply(200, `{"done_reason":"load"}`)(w, r)
	case "/api/chat":
		if tokens > 4096 && strings.Contains(string(body), `"truncate":false`) {
			reply(400, `{"error":"the input length exceeds the context length"}`)(w, r)
			return
		}
		reply(200, `{"done":true}`)(w, r)
	default:
		o.loaded = 4096
		usage := fmt.Sprintf(`{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, min(tokens, 3900), o.answerTokens)
		reply(200, hello+data(usage)+done)(w, r)
	}
}

func (o *fakeOllama) provider(name string, bytes int) (provider.Provider, *provider.Request) {
	p := &client{http: &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/models" {
			o.ServeHTTP(w, r)
		}
	})}}
	return p, &provider.Request{Model: "m", Config: provider.Config{Name: name, BaseURL: "http://127.0.0.1/v1"}, Messages: []provider.Message{user(strings.Repeat("x", bytes))}}
}

func (o *fakeOllama) count(path string) int { return strings.Count(strings.Join(o.paths, " "), path) }

func TestARequestThatOllamaWouldCutIsNotMade(t *testing.T) {
	o := new(fakeOllama)
	p, req := o.provider("ollama", 9000)
	if e := wantFailure(t, p, req, provider.ContextOverflow, "4096 tokens", "OLLAMA_CONTEXT_LENGTH"); e.ContextWindow != 4096 || o.count("/v1/chat") != 0 {
		t.Errorf("%+v after %q", e, o.paths)
	}
}

func TestOllamaIsKnownByItsAnswerUnderAnyName(t *testing.T) {
	o := new(fakeOllama)
	p, req := o.provider("work", 9000)
	wantFailure(t, p, req, provider.ContextOverflow, "OLLAMA_CONTEXT_LENGTH")
	if wantFailure(t, p, req, provider.ContextOverflow); o.count("/v1/chat") != 1 {
		t.Errorf("it was forgotten: %q", o.paths)
	}
}

func TestAnAnswerThatRanPastOllamasWindowIsVoid(t *testing.T) {
	o := &fakeOllama{answerTokens: 4000}
	p, req := o.provider("ollama", 1000)
	wantFailure(t, p, req, provider.ContextOverflow, "OLLAMA_CONTEXT_LENGTH")
}

func TestOllamaIsAskedWhetherARequestFitsOnlyWhenThatIsInDoubt(t *testing.T) {
	o := new(fakeOllama)
	p, req := o.provider("ollama", 5000)
	if r := mustAsk(t, p, req); r.window != 4096 || !strings.Contains(r.notice, "OLLAMA_CONTEXT_LENGTH") || o.count("/api/chat") != 1 {
		t.Errorf("%+v after %q", r, o.paths)
	}
	req.Messages = append(req.Messages, assistant("hello"), user("a little more"))
	if r := mustAsk(t, p, req); r.notice != "" || o.count("/api/chat") != 1 {
		t.Errorf("%+v after %q", r, o.paths)
	}
}
