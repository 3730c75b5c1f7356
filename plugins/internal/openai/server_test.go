package openai

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

const (
	dummyKey = "sk-dummy-0123456789"
	done     = "data: [DONE]\n\n"
)

func data(event string) string { return "data: " + event + "\n\n" }
func d(delta string) string    { return data(`{"choices":[{"index":0,"delta":{` + delta + `}}]}`) }
func tc(piece string) string   { return d(`"tool_calls":[{` + piece + `}]`) }
func end(reason string) string {
	return data(`{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`)
}

// serve starts a loopback server and returns a request addressed to it. Only the model's calls reach handler.
func serve(t testing.TB, handler http.HandlerFunc) *provider.Request {
	mux := http.NewServeMux()
	mux.Handle("POST /", handler)
	return serveAll(t, mux)
}

func serveAll(t testing.TB, handler http.Handler) *provider.Request {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &provider.Request{
		Config:   provider.Config{Name: "openai", BaseURL: server.URL + "/v1", APIKey: dummyKey, APIKeyEnv: "OPENAI_API_KEY"},
		Model:    "m",
		Messages: []provider.Message{user("hi")},
		Tools:    []provider.Tool{{Name: "f"}},
	}
}

// reply plays the given bytes. Headers are given as name, value.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func user(text string) provider.Message { return provider.Message{Role: provider.RoleUser, Text: text} }

func assistant(text string, ids ...string) provider.Message {
	m := provider.Message{Role: provider.RoleAssistant, Text: text}
	for _, id := range ids {
		m.Calls = append(m.Calls, provider.Call{ID: id, Name: "f", Arguments: "{}"})
	}
	return m
}

func toolResult(id, text string) provider.Message {
	return provider.Message{Role: provider.RoleTool, CallID: id, Text: text}
}

// A result gathers events as the host would.
type result struct {
	provider.Message
	usage  provider.Usage
	notice string
	window int
	ended  bool
}

func (r *result) take(e provider.Event) error {
	r.Text += e.Text
	r.Reasoning += e.Reasoning
	r.notice += e.Notice
	r.window, r.ended = max(r.window, e.ContextWindow), r.ended || e.EndedTurn
	if e.Call != nil {
		r.Calls = append(r.Calls, *e.Call)
	}
	if e.Usage != nil {
		r.usage = *e.Usage
	}
	if e.Opaque != nil {
		r.Opaque = e.Opaque
	}
	return nil
}

func (r *result) calls() string {
	var calls []string
	for _, c := range r.Calls {
		calls = append(calls, c.ID+":"+c.Name+c.Arguments)
	}
	return strings.Join(calls, " ")
}

func ask(t testing.TB, p provider.Provider, req *provider.Request) (*result, error) {
	r := &result{Message: assistant("")}
	return r, p.Stream(t.Context(), req, r.take)
}

func mustAsk(t testing.TB, p provider.Provider, req *provider.Request) *result {
	t.Helper()
	r, err := ask(t, p, req)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// wantFailure checks that req fails with kind, in one line that holds each phrase and no key, and yields no call.
func wantFailure(t *testing.T, p provider.Provider, req *provider.Request, kind provider.ErrorKind, phrases ...string) provider.Error {
	t.Helper()
	r, err := ask(t, p, req)
	e, ok := errors.AsType[*provider.Error](err)
	if !ok || e.Kind != kind || len(r.Calls) > 0 {
		t.Fatalf("got %#v and calls %q, want only an error of kind %s", err, r.calls(), kind)
	}
	wantIn(t, e.Message, phrases...)
	if strings.Contains(e.Message, dummyKey[:8]) || strings.ContainsAny(e.Message, "\n\x1b") || len(e.Message) > 1000 {
		t.Errorf("unfit to show: %q", e.Message)
	}
	return *e
}

func wantIn(t *testing.T, s string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(s, phrase) {
			t.Errorf("no %s in %s", phrase, s)
		}
	}
}

// sent returns the body that a server receives for req, as provider name with the given options.
func sent(t *testing.T, name, options string, req provider.Request) string {
	t.Helper()
	bodies := make(chan string, 1)
	req.Config = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		if strings.HasSuffix(r.URL.Path, "/responses") {
			_, _ = io.WriteString(w, completed)
		}
		_, _ = io.WriteString(w, done)
	}).Config
	req.Model, req.Config.Name, req.Config.Options = "m", name, []byte(options)
	mustAsk(t, New(), &req)
	return <-bodies
}
