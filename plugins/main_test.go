package plugins

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// The test binary is also qed's bundled plugins, a stranger's plugin, and a host that can be killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "__provider":
		if err := ServeBundled(os.Args[2]); err != nil {
			panic(err)
		}
	case len(os.Args) == 2 && os.Args[1] == "__host":
		host()
	case filepath.Base(os.Args[0]) == "qed-provider-probe":
		provider.Serve(probe{})
	default:
		goleak.VerifyTestMain(m)
	}
}

// host prints its plugin's process id, and lives until its input ends.
func host() {
	pid, err := ask(NewPool(&settings.Settings{Home: os.Getenv("QED_HOME")}), "probe", "pid")
	if err != nil {
		panic(err)
	}
	fmt.Println(pid)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

var probeEvents = []provider.Event{
	{},
	{Text: "caf\xc3", Reasoning: "\xff"},
	{Text: "\xa9", Notice: "note", Opaque: []byte{0, 255}},
	{Call: &provider.Call{ID: "1", Name: "f", Arguments: "{", Opaque: []byte{254}}},
	{Usage: &provider.Usage{Input: 3, Output: 2, Cached: 1}},
	{Usage: &provider.Usage{CacheWritten: 1, HasCost: true, CostEstimated: true}, ContextWindow: 4096, EndedTurn: true, CutOff: true},
}

// A probe does what the model's name says.
type probe struct{}

func (probe) Models(_ context.Context, config provider.Config) ([]string, error) {
	if config.APIKey == "" {
		return nil, &provider.Error{Kind: provider.Auth, Message: "no key"}
	}
	return []string{config.Name, "b"}, nil
}

func (probe) Stream(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	say := func(text string) error { return send(provider.Event{Text: text}) }
	switch req.Model {
	case "pid":
		return say(strconv.Itoa(os.Getpid()))
	case "key": // It takes only a key that is named by System.
		if req.Config.APIKey != req.System {
			return &provider.Error{Kind: provider.Auth, Message: req.Config.APIKey + " from " + req.Config.APIKeyEnv}
		}
		return say("welcome")
	case "env":
		return say(strings.Join(os.Environ(), "\n"))
	case "echo":
		var b bytes.Buffer
		return errors.Join(gob.NewEncoder(&b).Encode(req), say(b.String()))
	case "events":
		for _, e := range probeEvents {
			_ = send(e)
		}
		return nil
	case "hold": // The pipe named by System stays open for as long as the call does.
		pipe, err := os.OpenFile(req.System, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_ = say("held")
		<-ctx.Done()
		return pipe.Close()
	case "crash":
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 50_000), "last words about ", req.Config.APIKey)
		os.Exit(7)
	case "panic":
		panic("oops")
	case "plain":
		return errors.New("plain \xff")
	}
	return fmt.Errorf("wrapped: %w", &provider.Error{Kind: provider.ErrorKind(req.Model), Message: "m", RetryAfter: time.Second, ContextWindow: 9})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var self = must(os.Executable())

func installProbe(t testing.TB, dir string) {
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.Symlink(self, filepath.Join(dir, "qed-provider-probe")))
}

// newPool moves to an empty workspace, with a scratch home in which the probe is installed.
func newPool(t testing.TB, providers map[string]settings.Provider) *Pool {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("QED_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	installProbe(t, filepath.Join(os.Getenv("QED_HOME"), "plugins"))
	p := NewPool(&settings.Settings{Providers: providers, Home: os.Getenv("QED_HOME"), Workspace: must(os.Getwd())})
	t.Cleanup(p.Close)
	return p
}

// installScript adds a plugin written in shell, in which $PROBE is the probe.
func installScript(t *testing.T, name, script string) {
	dir := filepath.Join(os.Getenv("QED_HOME"), "plugins")
	text := fmt.Sprintf("#!/bin/sh\nPROBE='%s/qed-provider-probe'\n%s\n", dir, script)
	check(t, os.WriteFile(filepath.Join(dir, "qed-provider-"+name), []byte(text), 0o700))
}

func answer(p *Pool, name string, req *provider.Request) (string, error) {
	var text strings.Builder
	err := p.Stream(context.Background(), name, req, func(e provider.Event) error {
		text.WriteString(e.Text)
		return nil
	})
	return text.String(), err
}

func ask(p *Pool, name, model string) (string, error) {
	return answer(p, name, &provider.Request{Model: model})
}

func wantError(t *testing.T, err error, kind provider.ErrorKind, parts ...string) {
	t.Helper()
	e, ok := errors.AsType[*provider.Error](err)
	if !ok || e.Kind != kind {
		t.Fatalf("got %#v, want kind %s", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(e.Message, part) {
			t.Errorf("%q lacks %q", e.Message, part)
		}
	}
}
