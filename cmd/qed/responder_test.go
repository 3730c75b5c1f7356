package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// A delta is a model's whole answer.
type delta map[string]any

func says(text string) delta { return delta{"content": text} }

func saysJSON(v any) delta { return says(jsonText(v)) }

func callsTool(n int, name string, args map[string]any) delta {
	function := map[string]any{"name": name, "arguments": jsonText(args)}
	return delta{"tool_calls": []any{map[string]any{"index": 0, "id": fmt.Sprintf("call%05d", n), "type": "function", "function": function}}}
}

func proposes(n int) delta {
	return callsTool(n, "update_goal", map[string]any{"status": "complete", "reason": "All of it is done."})
}

func claims(text string, refs ...string) delta {
	return saysJSON(map[string]any{"claims": []any{map[string]any{"proofKind": "external_fact", "claim": text, "sourceRefs": refs}}})
}

func decides(decision, reason string) delta {
	return saysJSON(map[string]string{"decision": decision, "reason": reason})
}

func jsonText(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// respond puts a function in the place of the script, for Goals whose course is not known beforehand or is too long
// to keep. It gets one request at a time, unparsed, and must not hold on to the body. A nil answer is an empty stream.
func (m *machine) respond(answer func(kind mock.Kind, body []byte) delta) {
	var (
		mu   sync.Mutex
		body bytes.Buffer
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// qed asks a local server for the model's context window.
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		body.Reset()
		if _, err := body.ReadFrom(r.Body); err != nil {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		if d := answer(kindOf(body.Bytes()), body.Bytes()); d != nil {
			fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s,"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":10}}`,
				jsonText(d), body.Len()/4)
			fmt.Fprint(w, "\n\ndata: [DONE]\n\n")
		}
	}))
	m.t.Cleanup(server.Close)
	m.env = append(m.env, "OPENAI_BASE_URL="+server.URL+"/v1")
}

// kindOf tells side calls by the keys of their JSON, which lies near the start and is quoted once more than the request's own.
func kindOf(body []byte) mock.Kind {
	head := body[:min(len(body), 16<<10)]
	for key, kind := range map[string]mock.Kind{"proposal": mock.Verifier, "previousClaims": mock.Checkpointer, "conversation": mock.Compaction} {
		if bytes.Contains(head, []byte(`\"`+key+`\":`)) {
			return kind
		}
	}
	return mock.Worker
}

// lay writes a file whose path is relative to the workspace, or absolute.
func (m *machine) lay(path, text string) {
	m.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.workspace, path)
	}
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m.t, os.WriteFile(path, []byte(text), 0o600))
}

// sessionFile returns the longest journal, or nothing. A kill in start-up can leave an empty one beside it.
func (m *machine) sessionFile() []byte {
	m.t.Helper()
	paths, err := filepath.Glob(filepath.Join(m.qedHome, "sessions", "*.jsonl"))
	must(m.t, err)
	var data []byte
	for _, path := range paths {
		other, err := os.ReadFile(path)
		must(m.t, err)
		if len(other) > len(data) {
			data = other
		}
	}
	return data
}
