package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func TestBadConfigFailsWithoutConnecting(t *testing.T) {
	offline := &client{http: &http.Client{Transport: &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			t.Errorf("dialled %s", address)
			return nil, errors.New("offline")
		},
	}}}
	for _, c := range []struct {
		config provider.Config
		kind   provider.ErrorKind
		shows  string
	}{
		{provider.Config{APIKeyEnv: "OPENAI_API_KEY"}, provider.Auth, "export OPENAI_API_KEY="},
		{provider.Config{Name: "mine", BaseURL: "https://openrouter.ai/api/v1", APIKey: " \n"}, provider.Auth, "providers.mine.apiKeyEnv"},
		{provider.Config{APIKey: dummyKey + "\nx", APIKeyEnv: "K"}, provider.Auth, "line break"},
		{provider.Config{BaseURL: "localhost:8080/v1"}, provider.BadRequest, "OPENAI_BASE_URL"},
		{provider.Config{BaseURL: dummyKey}, provider.BadRequest, "http://"},
		{provider.Config{APIKey: dummyKey, Headers: map[string]string{"A b": "c"}}, provider.BadRequest, "providers.openai.headers"},
		{provider.Config{APIKey: dummyKey, Headers: map[string]string{"A": dummyKey + "\nx"}}, provider.BadRequest, "providers.openai.headers"},
	} {
		wantFailure(t, offline, &provider.Request{Config: c.config}, c.kind, c.shows)
	}
}

// spy records each request, then lets next answer it.
func spy(next http.HandlerFunc) (http.HandlerFunc, chan *http.Request) {
	seen := make(chan *http.Request, 16)
	return func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Clone(context.Background())
		next(w, r)
	}, seen
}

func TestOnlyTheConfigReachesTheServer(t *testing.T) {
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"} {
		t.Setenv("OPENAI_"+name, "Leak: leak")
	}
	handler, seen := spy(reply(401, ""))
	req := serve(t, handler)
	req.Config.APIKey, req.Config.Headers = "", map[string]string{"X-Title": "qed"}
	wantFailure(t, New(), req, provider.Auth, "OPENAI_API_KEY is not set")
	h := (<-seen).Header
	if strings.Contains(fmt.Sprint(h), "leak") || h["Authorization"] != nil || h.Get("X-Title") != "qed" {
		t.Errorf("headers %v", h)
	}
}

func TestBaseURLAndKeyAsPeoplePasteThem(t *testing.T) {
	handler, seen := spy(reply(200, done))
	req := serve(t, handler)
	base := req.Config.BaseURL
	req.Config.APIKey += "\r\n"
	for suffix, query := range map[string]string{"": "", "/ \r": "", "/chat/completions": "", "?api-version=1": "?api-version=1"} {
		req.Config.BaseURL = base + suffix
		mustAsk(t, New(), req)
		if r := <-seen; r.RequestURI != "/v1/chat/completions"+query || r.Header.Get("Authorization") != "Bearer "+dummyKey {
			t.Errorf("%q gave %s with %v", suffix, r.RequestURI, r.Header)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	handler, seen := spy(reply(200, done))
	elsewhere := serve(t, handler).Config.BaseURL
	wantFailure(t, New(), serve(t, reply(307, "", "Location", elsewhere)), provider.BadRequest, elsewhere)
	if len(seen) > 0 {
		t.Error("the request went on to the other server")
	}
}

func TestUnreachable(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	req := &provider.Request{Config: provider.Config{Name: "ollama", BaseURL: server.URL + "/v1?key=" + dummyKey}}
	wantFailure(t, New(), req, provider.Unreachable, server.URL+"/v1", "refused", "providers.ollama.baseUrl")
}

func TestOneAttemptEachOverOneConnection(t *testing.T) {
	for _, status := range []int{200, 500} {
		handler, seen := spy(func(w http.ResponseWriter, r *http.Request) {
			reply(status, hello+done)(w, r)
			w.(http.Flusher).Flush()
		})
		p, req := New(), serve(t, handler)
		req.Config.Name = "deepseek" // It is not asked for the window, which would take a second connection.
		for range 2 {
			if _, err := ask(t, p, req); (err == nil) != (status == 200) {
				t.Fatalf("status %d: %v", status, err)
			}
		}
		if first, second := <-seen, <-seen; first.RemoteAddr != second.RemoteAddr || len(seen) > 0 {
			t.Errorf("status %d: from %s, %s and %d more", status, first.RemoteAddr, second.RemoteAddr, len(seen))
		}
	}
}

func TestAConnectionThatTheServerDroppedIsNoFailure(t *testing.T) {
	var used sync.Map
	p, req := New(), serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.Swap(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		reply(200, hello+done)(w, r)
	})
	for range 3 {
		if r := mustAsk(t, p, req); r.Text != "hello" {
			t.Errorf("got %q", r.Text)
		}
	}
}

func TestModels(t *testing.T) {
	for body, want := range map[string]string{
		`{"data":[{"id":"b"},{"id":"a"},{"id":"b"}]}`: "[a b] <nil>",
		`[{"id":"a"}]`:                  "[a] <nil>",
		`{"object":"list","data":null}`: "[] <nil>",
		`<html>Chat</html>`:             "base URL",
		errorBody("boom " + dummyKey):   "boom [hidden]",
	} {
		handler, seen := spy(reply(200, body))
		wantIn(t, fmt.Sprint(New().(*client).Models(t.Context(), serveAll(t, handler).Config)), want)
		if r := <-seen; r.Method != http.MethodGet || r.RequestURI != "/v1/models" {
			t.Errorf("asked %s %s", r.Method, r.RequestURI)
		}
	}
}

func TestAnUnknownCertificateAuthorityNamesTheVariableForIt(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	wantFailure(t, New(), &provider.Request{Config: provider.Config{BaseURL: server.URL}}, provider.Unreachable, "SSL_CERT_FILE")
}
