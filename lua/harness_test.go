package lua

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/qed/qed/settings"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == WorkerCommand {
		if os.Unsetenv("GORACE") != nil || len(os.Environ()) > 0 || ServeWorker() != nil {
			fmt.Fprintln(os.Stderr, "the worker has an environment, or could not start")
		}
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

// world makes a user's home with a trusted workspace in it, at "work", and writes files below the home.
func world(t testing.TB, files map[string]string) *settings.Settings {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for name, text := range files {
		write(t, filepath.Join(home, name), text)
	}
	return &settings.Settings{Home: filepath.Join(home, ".qed"), Workspace: filepath.Join(home, "work"), Trusted: true}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func find(t testing.TB, s *settings.Settings, name string) *Skill {
	t.Helper()
	skill, err := Discover(s, nil).Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return skill
}

// script returns a skill whose run has body, from line 2 of s.lua.
func script(t testing.TB, body string) *Skill {
	t.Helper()
	source := "return { tools = {'echo'}, run = function(ctx, args)\n" + body + "\nend }"
	return find(t, world(t, map[string]string{".qed/skills/s.lua": source}), "s")
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// A scripted host logs each call and gives set answers.
type scripted struct {
	log     []string
	replies []string
	goal    string
	err     error
	printed func()
}

func (h *scripted) Tool(_ context.Context, name string, args json.RawMessage) (ToolResult, error) {
	h.log = append(h.log, name+" "+string(args))
	return ToolResult{Output: string(args), ExitCode: new(0)}, h.err
}

func (h *scripted) Model(_ context.Context, prompt string, _ []string, check func(string) error) (reply string, err error) {
	h.log = append(h.log, prompt)
	for _, reply = range h.replies {
		if check == nil {
			break
		}
		if err = check(reply); err == nil {
			break
		}
		h.log = append(h.log, err.Error())
	}
	return reply, err
}

func (h *scripted) Ask(_ context.Context, questions json.RawMessage) ([]string, error) {
	h.log = append(h.log, string(questions))
	return h.replies, h.err
}

func (h *scripted) Goal() json.RawMessage {
	if h.goal == "" {
		return nil
	}
	return json.RawMessage(h.goal)
}

func (h *scripted) Propose(_ context.Context, p Proposal) (string, error) {
	h.log = append(h.log, fmt.Sprint(p))
	return "printed", h.err
}

func (h *scripted) Print(text string) {
	h.log = append(h.log, text)
	if h.printed != nil {
		h.printed()
	}
}
