package web

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/host/internal/testmain"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

const patience = 40 * time.Second

func TestMain(m *testing.M) {
	testmain.Run(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a real session behind a real server. Its model plays the given lists of a replay script.
type site struct {
	*testing.T
	settings.Options
	home, origin, token string
	stop                func()
}

func newSite(t *testing.T, lists string) *site {
	s := &site{T: t, home: t.TempDir()}
	s.Options = settings.Options{Workspace: filepath.Join(t.TempDir(), "calendar"), Trust: true, Model: "replay:script.json"}
	t.Setenv("HOME", s.home)
	t.Setenv("QED_HOME", s.home)
	t.Setenv("QED_SYSTEM_SETTINGS", "")
	t.Setenv("OPENAI_MODEL", "")
	must(t, os.CopyFS(s.Workspace, os.DirFS("../demo/project")))
	t.Chdir(s.Workspace)
	must(t, os.WriteFile("script.json", []byte(`{"version": 1, `+lists+`}`), 0o600))
	return s
}

func (s *site) serve(restore bool) *site {
	load := func() (*settings.Settings, error) { return settings.Load(s.Options) }
	loaded, err := load()
	must(s.T, err)
	resume := ""
	if restore {
		stored, _, err := journal.List(s.home, journal.Everywhere)
		must(s.T, err)
		resume = stored[0].ID
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(s.T, err)
	pool := plugins.NewPool(loaded)
	ctx, cancel := context.WithCancel(context.Background())
	out, in := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer pool.Close()
		defer in.Close()
		if err := Run(ctx, Options{Session: session.Options{Options: project.Options{Settings: loaded, Reload: load, Pool: pool}, Resume: resume}}, listener, in, io.Discard); err != nil {
			s.Error(err)
		}
	})
	s.stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(s.stop)
	address, err := bufio.NewReader(out).ReadString('\n')
	must(s.T, err)
	s.origin, s.token, _ = strings.Cut(strings.TrimSpace(address), "/?token=")
	return s
}

func (s *site) url(path string) string { return s.origin + path + "?token=" + s.token }

// send returns the status, the header and the body.
func (s *site) send(method, url string, body io.Reader, header ...string) (int, http.Header, string) {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, url, body)
	must(s.T, err)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	must(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.T, err)
	return response.StatusCode, response.Header, string(text)
}

func (s *site) post(want int, path, body string) {
	s.Helper()
	if status, _, text := s.send(http.MethodPost, s.url(path), strings.NewReader(body)); status != want {
		s.Fatalf("%s %.80q: %d %s, want %d", path, body, status, text, want)
	}
}

func (s *site) say(text string) { s.post(http.StatusNoContent, "/message", text) }

// A client reads the stream as a tab does.
type client struct {
	*testing.T
	io.Closer
	lines      *bufio.Reader
	transcript string
	now        present
}

func (s *site) attach() *client {
	response, err := (&http.Client{Timeout: patience}).Get(s.url("/events"))
	must(s.T, err)
	s.Cleanup(func() { response.Body.Close() })
	return &client{T: s.T, Closer: response.Body, lines: bufio.NewReader(response.Body)}
}

// until reads frames until each text is in the JSON of the transcript or of the present.
func (c *client) until(texts ...string) *client {
	c.Helper()
	for {
		view, all := c.transcript+string(plain.JSON(c.now)), true
		for _, text := range texts {
			all = all && strings.Contains(view, text)
		}
		if all {
			return c
		}
		line, err := c.lines.ReadString('\n')
		if err != nil {
			c.Fatalf("%v while waiting for %q in %s", err, texts, view)
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			var f frame
			must(c.T, json.Unmarshal([]byte(data), &f))
			for _, e := range f.Entries {
				c.transcript += string(e) + "\n"
			}
			c.now = f.Now
		}
	}
}

func (c *client) dialog() string {
	for c.now.Dialog == "" {
		c.now.Mode = ""
		c.until(`"mode":"default"`)
	}
	return c.now.Dialog
}
