package main_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// BenchmarkLargeFile reports the peak memory of the host and its plugin together, over a turn with one large change.
func BenchmarkLargeFile(b *testing.B) {
	lines := func(bytes int, line string) string { return strings.Repeat(line, bytes/len(line)) }
	replace := map[string]any{"file_path": "f", "old_string": "old", "new_string": "new", "replace_all": true}
	write := map[string]any{"file_path": "f", "content": lines(10e6, "a \"new\" line of a table, 12345\n")}
	for _, c := range []struct {
		name, file, tool string
		args             map[string]any
		// piece is how much of the arguments the server sends in one event.
		piece int
	}{
		{"replace_all", lines(15e6, "an old line\n"), "edit", replace, 1000},
		{"replace_all_crlf", lines(15e6, "old\r\n"), "edit", replace, 1000},
		{"write", lines(10e6, "an old line\n"), "write_file", write, 1000},
		{"write_in_one_event", lines(10e6, "an old line\n"), "write_file", write, 20e6},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				g := newGauged(b)
				g.lay("f", c.file)
				g.streamOneCall(c.tool, jsonText(c.args), c.piece)
				g.start("-p", "Change the file.")
				g.at(func() {
					peak, _ := g.cost()
					b.ReportMetric(peak, "peak-MiB")
				})
				must(b, <-g.exited)
				if after, err := os.ReadFile(filepath.Join(g.workspace, "f")); err != nil || bytes.Contains(after, []byte("old")) {
					b.Fatalf("the file was not changed (%v)", err)
				}
			}
		})
	}
}

// streamOneCall is a model that makes one call, whose arguments are ASCII, and halts before its next step.
func (g *gauged) streamOneCall(tool, arguments string, piece int) {
	called := false
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		send := func(d delta) { fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", jsonText(d)) }
		if called {
			if kindOf(body) == mock.Worker {
				g.halt()
			}
			send(says("It is changed."))
		} else {
			called = true
			function := map[string]string{"name": tool}
			for part := range slices.Chunk([]byte(arguments), piece) {
				function["arguments"] = string(part)
				send(delta{"tool_calls": []any{map[string]any{"index": 0, "function": function}}})
				delete(function, "name")
			}
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	}))
	g.t.Cleanup(server.Close)
	g.env = append(g.env, "OPENAI_BASE_URL="+server.URL+"/v1")
}
