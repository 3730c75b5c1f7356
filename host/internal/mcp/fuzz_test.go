package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/qed/qed/settings"
)

func FuzzServerOutput(f *testing.F) {
	f.Add("Listening…\r\n" + `ready{"jsonrpc":"2.0","id":1,"result":{}}` + "\n" + `[{"jsonrpc":"2.0","method":"ping"}]` + "\n[info] {")
	f.Fuzz(func(t *testing.T, output string) {
		kept, err := io.ReadAll(newMessagesOnly(io.NopCloser(strings.NewReader(output))))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(kept) {
			if !json.Valid(line) || !strings.Contains(output, string(bytes.TrimSpace(line))) {
				t.Fatalf("%q is not a message that the server sent", line)
			}
		}
	})
}

func FuzzVariables(f *testing.F) {
	for _, seed := range []string{"Bearer $TOKEN", "${env:TOKEN}/${UNSET:-x}", "${input:id}", "${workspaceFolder}${", "pa$$word"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entry := settings.MCPServer{Command: "server", Args: []string{text}, Env: map[string]string{"TOKEN": "t"}, Headers: map[string]string{"A": text}}
		e, err := expand(entry, "/project")
		if len(e.Args) != 1 {
			t.Fatalf("one argument became %q", e.Args)
		}
		if !strings.Contains(text, "$") && (err != nil || e.Args[0] != text || e.Headers["A"] != text) {
			t.Fatalf("a text with no variable became %q and %q, %v", e.Args[0], e.Headers["A"], err)
		}
	})
}
