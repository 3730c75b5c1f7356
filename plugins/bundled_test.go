package plugins

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/qed/qed/settings"
)

func TestOpenAIIsBundled(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n",
			r.Header.Get("Authorization"))
	}))
	defer server.Close()
	t.Setenv("MY_KEY", "dummy")
	p := newPool(t, map[string]settings.Provider{"local": {Plugin: "openai", BaseURL: server.URL, APIKeyEnv: "MY_KEY"}})
	if got, err := answer(p, "local", conversation("hello")); err != nil || got != "Bearer dummy" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUnknownBundledName(t *testing.T) {
	if ServeBundled("nonesuch") == nil {
		t.Error("it was served")
	}
}
