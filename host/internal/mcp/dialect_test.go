package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/settings"
)

const answerHello = `reply 3 '"result":{"content":[{"type":"text","text":"hello"}]}'; cat >/dev/null`

func TestLinesOnStdoutThatAreNoMessagesAreSkipped(t *testing.T) {
	t.Parallel()
	entry := scripted(`echo '[INFO] ready'; echo '{"level":30,"msg":"a log"}'; echo; printf 'Working... '; ` + answerHello)
	entry.Args[1] = "echo 'Server v1 running on stdio'\n" + entry.Args[1]
	want(t, call(t.Context(), t, open(t, entry, patient), "").Output, `^hello$`)

	s := open(t, settings.MCPServer{Command: "sh", Args: []string{"-c", "read -r _; echo Usage: db-mcp --stdio"}}, patient)
	s.Await(t.Context())
	want(t, s.Statuses()[0].State, `^failed: (?s).*no message: Usage: db-mcp --stdio`)
}

// newest answers as a server does that knows only the revision without a handshake.
func newest(method string) (member string, status int) {
	switch method {
	case "server/discover":
		return `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`, http.StatusOK
	case "tools/list":
		return `"result":{"tools":[{"name":"t"}]}`, http.StatusOK
	case "tools/call":
		return `"result":{"content":[{"type":"text","text":"hello"}]}`, http.StatusOK
	}
	return `"error":{"code":-32601,"message":"Method not found"}`, http.StatusNotFound
}

func TestAServerThatDoesNotKnowInitializeIsReached(t *testing.T) {
	t.Parallel()
	script := `n=0; while read -r line; do n=$((n+1)); case $line in `
	for _, method := range []string{"server/discover", "tools/list", "tools/call", "initialize"} {
		member, _ := newest(method)
		script += fmt.Sprintf(`*'"%s"'*) echo '{"jsonrpc":"2.0","id":'$n',%s}';; `, method, member)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     int
			Method string
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		member, status := newest(request.Method)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,%s}`, request.ID, member)
	}))
	t.Cleanup(web.Close)
	for _, entry := range []settings.MCPServer{{Command: "sh", Args: []string{"-c", script + "esac; done"}}, {HTTPURL: web.URL}} {
		want(t, call(t.Context(), t, open(t, entry, patient), "").Output, `^hello$`)
	}
}

func TestAnSSEServerIsReachedWhetherOrNotItsEntrySaysSo(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for _, name := range []string{"drop", "query", "vacuum"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return nil, map[string]string{"ran": name}, nil
		})
	}
	web := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	for _, sse := range []bool{true, false} {
		s := open(t, settings.MCPServer{HTTPURL: web.URL, SSE: sse, IncludeTools: []string{"drop", "query"}, ExcludeTools: []string{"drop"}}, patient)
		want(t, fmt.Sprint(call(t.Context(), t, s, "").Output, len(s.Tools())), `^\{"ran":"query"\}1$`)
	}
}

func TestADisabledServerIsListedAndNotStarted(t *testing.T) {
	t.Parallel()
	s := open(t, settings.MCPServer{Command: "touch", Args: []string{"started"}, Disabled: true}, patient)
	s.Restart("s")
	s.Await(t.Context())
	want(t, s.Statuses()[0].State, `^disabled$`)
	if _, err := os.Stat(filepath.Join(s.Dir, "started")); err == nil {
		t.Error("it was started")
	}
}

func TestVariablesAreFilledInEveryField(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("TOKEN", "sesame-123")
	e, err := expand(settings.MCPServer{
		Command: "~/bin/${NAME:-db}", Cwd: "sub", HTTPURL: "https://a.example/${env:TOKEN}",
		Env:     map[string]string{"AUTH": "Bearer $TOKEN", "PASSWORD": "pa$s"},
		Headers: map[string]string{"Authorization": "${AUTH}"},
		Args:    []string{"--token=${TOKEN}", "$TOKEN", "${AUTH}", "${workspaceFolder}/x", "x=1; echo ${x} $TOKEN"},
	}, "/work")
	got := fmt.Sprintf("%v %s %s %s %v %q %s", err, e.Command, e.Cwd, e.HTTPURL, e.Headers, e.Args, e.Env["PASSWORD"])
	if wanted := `<nil> /home/me/bin/db /work/sub https://a.example/sesame-123 map[Authorization:Bearer sesame-123] ` +
		`["--token=sesame-123" "sesame-123" "Bearer sesame-123" "/work/x" "x=1; echo ${x} $TOKEN"] pa$s`; got != wanted {
		t.Errorf("\n got %s\nwant %s", got, wanted)
	}
	e, _ = expand(settings.MCPServer{Command: "npx -y server", Args: []string{"a b"}}, "/work")
	want(t, fmt.Sprintf("%s %q", e.Command, e.Args), `^npx \["-y" "server" "a b"\]$`)
	_, err = expand(settings.MCPServer{Headers: map[string]string{"Key": "${input:api-key}"}}, "/work")
	want(t, fmt.Sprint(err), `only VS Code asks for`)
}

func TestStructuredContentThatRepeatsTheTextIsSentOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ texts, structured, want string }{
		{"hello", `{"result":"hello"}`, "hello"},
		{"42", `{"result":42}`, "42"},
		{`a|{"n": 1}`, `{"result":["a",{"n":1}]}`, "a\n{\"n\": 1}"},
		{`{"n": 1}`, `{"n":1}`, `{"n": 1}`},
		{"hello", `{"result":"other"}`, "hello\n{\"result\":\"other\"}"},
		{"hello", `{"more":1,"result":"hello"}`, "hello\n{\"more\":1,\"result\":\"hello\"}"},
	} {
		var result sdk.CallToolResult
		_ = json.Unmarshal([]byte(c.structured), &result.StructuredContent)
		for text := range strings.SplitSeq(c.texts, "|") {
			result.Content = append(result.Content, &sdk.TextContent{Text: text})
		}
		if got := render(&result).Output; got != c.want {
			t.Errorf("%s with %s gives %q", c.texts, c.structured, got)
		}
	}
}

func TestCallsSideBySideStartAStoppedServerOnce(t *testing.T) {
	t.Parallel()
	s := open(t, scripted(`[ -e starts ] || { echo >starts; read -r _; exit; }; echo >>starts
		while read -r line; do id=${line#*'"id":'}; printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[]}}\n' "${id%%,*}"; done`), patient)
	want(t, call(t.Context(), t, s, "").Output, `failed during the call`)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { want(t, call(t.Context(), t, s, "").Output, `no content`) })
	}
	calls.Wait()
	starts, _ := os.ReadFile(filepath.Join(s.Dir, "starts"))
	want(t, string(starts), `^\n\n$`)
}
