package mcp

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/settings"
)

var patient = Limits{Wait: time.Minute, Start: time.Minute, Call: time.Minute}

func open(t *testing.T, entry settings.MCPServer, limits Limits) *Servers {
	s := &Servers{
		Dir: t.TempDir(), Limits: limits, Notify: func(string) {},
		Withheld: func() []string { return nil }, MaxOutput: func() int { return 1000 },
	}
	t.Cleanup(s.Close)
	s.Use(map[string]settings.MCPServer{"s": entry})
	return s
}

func call(ctx context.Context, t *testing.T, s *Servers, args string) tool.Result {
	t.Helper()
	s.Await(t.Context())
	if len(s.Tools()) == 0 {
		t.Fatal(s.Statuses())
	}
	c, err := s.Tools()[0].Prepare(json.RawMessage(args))
	if err != nil {
		t.Fatal(err)
	}
	return c.Run(ctx)
}

func want(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("no %#q in %q", pattern, got)
	}
}

// scripted is a server that lists one tool and then goes on with the given shell line.
func scripted(then string) settings.MCPServer {
	return settings.MCPServer{Command: "sh", Args: []string{"-c", `
		reply() { read -r _; printf '{"jsonrpc":"2.0","id":%s,%s}\r\n' "$1" "$2"; }
		reply 1 '"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}'; read -r _
		reply 2 '"result":{"tools":[null,{"name":"t"}]}'
		` + then}}
}

func TestOddRepliesAreToolErrors(t *testing.T) {
	t.Parallel()
	for reply, pattern := range map[string]string{
		`"error":{"code":-32602,"message":"bad row"}`: `answered with an error.*bad row`,
		`"result":{"content":[{"type":"smell"}]}`:     `failed during the call.*smell`,
		`"result":{"content":[null]}`:                 `failed during the call`,
		`"result":7`:                                  `failed during the call`,
	} {
		r := call(t.Context(), t, open(t, scripted(`reply 3 '`+reply+`'; cat >/dev/null`), patient), "")
		want(t, fmt.Sprint(r.IsError, r.Output), `^true.*`+pattern)
	}
}

func TestAMissingSchemaIsFilledIn(t *testing.T) {
	t.Parallel()
	s := open(t, scripted(`reply 3 '"result":{"content":[]}'`), patient)
	want(t, call(t.Context(), t, s, "").Output, `^\[no content\]$`)
	want(t, string(s.Tools()[0].Parameters), `^\{"properties":\{\},"type":"object"\}$`)
}

func TestACallEndsEvenIfTheServerHasStoppedReading(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"{}", `{"a":"` + strings.Repeat("x", 2<<20) + `"}`} {
		s := open(t, scripted("exec sleep 600"), Limits{Wait: time.Minute, Start: time.Minute, Call: time.Millisecond})
		want(t, call(t.Context(), t, s, args).Output, `no answer within 1ms`)

		s = open(t, scripted("exec sleep 600"), patient)
		s.Await(t.Context())
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		want(t, call(ctx, t, s, args).Output, `cancelled`)
		cancel()
	}
}

func TestASilentServerIsWaitedForOnlySoLong(t *testing.T) {
	t.Parallel()
	silent := settings.MCPServer{Command: "sleep", Args: []string{"600"}}
	s := open(t, silent, patient)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s.Await(ctx)
	want(t, s.Statuses()[0].State, `^starting$`)

	s = open(t, silent, Limits{Wait: time.Minute, Start: time.Millisecond})
	s.Await(t.Context())
	want(t, s.Statuses()[0].State, `^failed: it gave no answer within 1ms`)
}

func TestChangedToolsAreListedAtTheNextAwait(t *testing.T) {
	t.Parallel()
	// The client answers the ping only after it has dealt with the notification.
	s := open(t, scripted(`read -r _
		echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
		echo '{"jsonrpc":"2.0","id":"p","method":"ping"}'
		reply 3 '"result":{"content":[]}'
		reply 4 '"result":{"tools":[{"name":"z"},{"name":"a"}]}'; cat >/dev/null`), patient)
	names := func() (all string) {
		for _, t := range s.Tools() {
			all += t.Name + " "
		}
		return all
	}
	call(t.Context(), t, s, "")
	want(t, names(), `^mcp__s__t $`)
	s.Await(t.Context())
	want(t, names(), `^mcp__s__a mcp__s__z $`)
}

func TestAnHTTPServerMayForgetItsSessionOrSendRubbish(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "t"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return nil, map[string]int{"n": 1}, nil
	})
	var rubbish atomic.Bool
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rubbish.Swap(false) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "<html>")
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	s := open(t, settings.MCPServer{HTTPURL: web.URL}, patient)
	s.Await(t.Context())
	rubbish.Store(true)
	want(t, call(t.Context(), t, s, "").Output, `failed during the call`)
	want(t, call(t.Context(), t, s, "").Output, `^\{"n":1\}$`)
	for session := range server.Sessions() {
		_ = session.Close()
	}
	want(t, call(t.Context(), t, s, "").Output, `^\{"n":1\}$`)
}

func TestARedirectToAnotherOriginIsNotFollowed(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was followed") }))
	t.Cleanup(other.Close)
	web := httptest.NewServer(http.RedirectHandler(other.URL+"?key=hush", http.StatusTemporaryRedirect))
	t.Cleanup(web.Close)
	s := open(t, settings.MCPServer{HTTPURL: web.URL + "?key=hush"}, patient)
	s.Await(t.Context())
	want(t, s.Statuses()[0].State, `\?…".*another origin`)
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	valid := regexp.MustCompile(`^[\w-]{1,63}$`)
	names := rapid.SliceOfDistinct(rapid.StringMatching(`(x{60})?[a_.é]{0,3}`), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		servers, tools, seen := aliases{}, names.Draw(t, "tools"), map[string]bool{}
		servers.add(names.Draw(t, "servers"), maxServerName, serverWord)
		for _, word := range slices.Sorted(maps.Values(servers)) {
			listed := map[string]*sdk.Tool{}
			for _, name := range tools {
				listed[name] = &sdk.Tool{}
			}
			for _, offered := range (&server{prefix: Prefix + word + "__"}).offer(listed) {
				if seen[offered.Name] || !valid.MatchString(offered.Name) || strings.Split(offered.Name, "__")[1] != word {
					t.Fatalf("server %q has the tool %q", word, offered.Name)
				}
				seen[offered.Name] = true
			}
		}
	})
}
