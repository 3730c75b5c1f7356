package plugins

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func echo(t *testing.T, p *Pool, name string, req provider.Request) (got provider.Request) {
	t.Helper()
	req.Model = "echo"
	text, err := answer(p, name, &req)
	check(t, err)
	check(t, gob.NewDecoder(strings.NewReader(text)).Decode(&got))
	return got
}

func TestRequestArrivesWhole(t *testing.T) {
	t.Setenv("MY_KEY", "dummy\r\n")
	headers, options := map[string]string{"X": "y"}, []byte(`{"a":1}`)
	p := newPool(t, map[string]settings.Provider{
		"mine": {Plugin: "probe", BaseURL: "url", APIKeyEnv: "MY_KEY", Headers: headers, Options: options},
	})
	request := func(s string) provider.Request {
		return provider.Request{
			Model: "echo", System: "s" + s, Effort: "low", MaxOutputTokens: 9,
			Tools: []provider.Tool{{Name: "n" + s, Description: "d" + s, Parameters: []byte(`{"type": "object", "properties": {}}`)}},
			Messages: []provider.Message{
				{Role: provider.RoleUser, Text: "u" + s},
				{Role: provider.RoleAssistant, Reasoning: "r" + s, Opaque: []byte{255}, Calls: []provider.Call{
					{ID: "i" + s, Name: "n" + s, Arguments: "a" + s, Opaque: []byte{254}},
				}},
				{Role: provider.RoleTool, Text: "t" + s, CallID: "i" + s, IsError: true},
			},
		}
	}
	for sent, arrives := range map[string]string{"é\x00": "é\x00", "\xff": "\uFFFD"} {
		want := request(arrives)
		want.Config = provider.Config{Name: "mine", BaseURL: "url", APIKey: "dummy", APIKeyEnv: "MY_KEY", Headers: headers, Options: options}
		if got := echo(t, p, "mine", request(sent)); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestLargeMessagesCrossBothWays(t *testing.T) {
	big := strings.Repeat("x", 20<<20)
	if got := echo(t, newPool(t, nil), "probe", provider.Request{System: big}); got.System != big {
		t.Errorf("got %d bytes back", len(got.System))
	}
}

func TestEventsArriveWhole(t *testing.T) {
	var got []provider.Event
	check(t, newPool(t, nil).Stream(t.Context(), "probe", &provider.Request{Model: "events"}, func(e provider.Event) error {
		got = append(got, e)
		return nil
	}))
	if !reflect.DeepEqual(got, probeEvents) {
		t.Errorf("got %+v", got)
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	p := newPool(t, nil)
	for _, kind := range []provider.ErrorKind{
		provider.Auth, provider.NoCredit, provider.RateLimit, provider.ContextOverflow,
		provider.Transient, provider.BadRequest, provider.Unreachable,
	} {
		_, err := ask(p, "probe", string(kind))
		if want := (&provider.Error{Kind: kind, Message: "wrapped: m", RetryAfter: time.Second, ContextWindow: 9}); !reflect.DeepEqual(err, want) {
			t.Errorf("got %#v, want %#v", err, want)
		}
	}
	_, err := ask(p, "probe", "plain")
	wantError(t, err, provider.BadRequest, "plain \uFFFD")
	_, err = ask(p, "probe", "novel_kind")
	wantError(t, err, provider.BadRequest)
}

func TestModels(t *testing.T) {
	p := newPool(t, map[string]settings.Provider{"mine": {Plugin: "probe", APIKeyEnv: "K", Env: map[string]string{"K": "dummy"}}})
	if got, err := p.Models(t.Context(), "mine"); err != nil || !slices.Equal(got, []string{"mine", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := p.Models(t.Context(), "replay"); err != nil || got != nil {
		t.Errorf("a plugin with no list gave %q, %v", got, err)
	}
	_, err := p.Models(t.Context(), "probe")
	wantError(t, err, provider.Auth, "no key")
}

func TestConcurrentCallsShareOnePlugin(t *testing.T) {
	p := newPool(t, nil)
	p.Warm("probe")
	pids := make([]string, 20)
	var calls sync.WaitGroup
	for i := range pids {
		calls.Go(func() { pids[i], _ = ask(p, "probe", "pid") })
	}
	calls.Wait()
	if pids = slices.Compact(pids); len(pids) != 1 || pids[0] == "" {
		t.Errorf("answered by %q", pids)
	}
}

// watchPipe makes a named pipe. The function returns once a writer has opened it and every writer has let go.
func watchPipe(t *testing.T) (string, func()) {
	path := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(path, 0o600))
	done := make(chan error, 1)
	go func() {
		pipe, err := os.Open(path)
		if err == nil {
			_, err = io.Copy(io.Discard, pipe)
			_ = pipe.Close()
		}
		done <- err
	}()
	return path, func() { check(t, <-done) }
}

func TestEndingACallReachesTheProvider(t *testing.T) {
	p := newPool(t, nil)
	pid := must(ask(p, "probe", "pid"))
	for _, want := range []error{context.Canceled, errors.New("from send")} {
		pipe, released := watchPipe(t)
		ctx, cancel := context.WithCancel(t.Context())
		err := p.Stream(ctx, "probe", &provider.Request{Model: "hold", System: pipe}, func(provider.Event) error {
			if errors.Is(want, context.Canceled) {
				cancel()
				return nil
			}
			return want
		})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		released()
		cancel()
	}
	if must(ask(p, "probe", "pid")) != pid {
		t.Error("the plugin was restarted")
	}
}

func TestDeadPluginIsTransientAndRestarted(t *testing.T) {
	t.Setenv("MY_KEY", "dummy-0123456789")
	p := newPool(t, map[string]settings.Provider{"mine": {Plugin: "probe", APIKeyEnv: "MY_KEY"}})
	pid := must(ask(p, "mine", "pid"))
	_, err := ask(p, "mine", "crash")
	wantError(t, err, provider.Transient, "provider mine: plugin probe died (exit status 7)", "last words about [key]")
	if len(err.Error()) > 2200 {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
	if must(ask(p, "mine", "pid")) == pid {
		t.Error("the dead plugin answered")
	}
	_, err = ask(p, "mine", "panic")
	wantError(t, err, provider.Transient, "stderr:\npanic: oops")
}

func TestAPluginGetsASchemaThatEveryServerTakes(t *testing.T) {
	tool := provider.Tool{Parameters: []byte(`{"oneOf":[{"properties":{"a":{"type":"array"}}}]}`)}
	echo, err := answer(newPool(t, nil), "probe", &provider.Request{Model: "echo", Tools: []provider.Tool{tool}})
	if want := `{"properties":{"a":{"items":{},"type":"array"}},"type":"object"}`; err != nil || !strings.Contains(echo, want) {
		t.Errorf("got %q, %v", echo, err)
	}
}
