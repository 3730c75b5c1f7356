package headless

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/host/internal/testmain"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

func TestMain(m *testing.M) {
	testmain.Run(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted returns the options of a real session, whose model plays the given lists of a replay script.
func scripted(t *testing.T, lists string) session.Options {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("QED_HOME", home)
	t.Setenv("QED_SYSTEM_SETTINGS", "")
	script := filepath.Join(home, "script.json")
	must(t, os.WriteFile(script, []byte(`{"version": 1, `+lists+`}`), 0o600))
	s, err := settings.Load(settings.Options{Workspace: t.TempDir(), Trust: true, Model: "replay:" + script, ApprovalMode: "yolo"})
	must(t, err)
	pool := plugins.NewPool(s)
	t.Cleanup(pool.Close)
	return session.Options{Options: project.Options{Settings: s, Pool: pool}}
}

func play(ctx context.Context, with session.Options, o Options) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	o.Stdout, o.Stderr = &out, &errs
	code = Run(ctx, with, o)
	return code, out.String(), errs.String()
}

func matches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no match for %s in:\n%s", pattern, text)
		}
	}
}

const (
	makeFile        = "/goal --check 'test -f made' make the file"
	rejectedThenFix = `"worker": [
		{"text": "Done.", "calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "trust me"}}]},
		{"calls": [{"name": "run_shell_command", "args": {"command": "touch made"}}]},
		{"calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "made"}}]}],
		"verifier": [{"json": {"decision": "accept", "reason": "It exists."}}]`
)

func TestTextKeepsProgressOffStdout(t *testing.T) {
	code, stdout, stderr := play(t.Context(), scripted(t, rejectedThenFix), Options{Prompt: makeFile, Format: Text})
	if code != 0 || strings.Contains(stdout, "touch made") || strings.Count(stdout+stderr, "Goal complete") != 1 {
		t.Errorf("exit %d with stdout:\n%s", code, stdout)
	}
	matches(t, stdout, `(?m)^Done\.$`, `Goal complete.*\n(  .*\n)+$`)
	matches(t, stderr, `(?s)pinned check: test -f made\n  ✗ exit 1.*Rejected.*touch made.*✓ passed`)
}

func TestJSONFormatsCarryTheSameObjects(t *testing.T) {
	for _, format := range []Format{JSON, StreamJSON} {
		_, stdout, _ := play(t.Context(), scripted(t, rejectedThenFix), Options{Prompt: makeFile, Format: format})
		if format == StreamJSON {
			stdout = "[" + strings.ReplaceAll(strings.TrimSuffix(stdout, "\n"), "\n", ",") + "]"
		}
		var objects []struct {
			Type    string
			Message struct{ Content []map[string]any }
		}
		must(t, json.Unmarshal([]byte(stdout), &objects))
		var got []string
		var call any
		for _, o := range objects {
			if o.Type != "stream_event" {
				got = append(got, o.Type)
			}
			for _, block := range o.Message.Content {
				if block["type"] == "tool_result" && block["tool_use_id"] != call {
					t.Errorf("%s: %v does not answer the call %v", format, block, call)
				}
				call = block["id"]
			}
		}
		// The two runs of the pinned check are not among the results.
		if want := strings.Fields("system assistant user assistant user assistant user result"); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", format, got, want)
		}
		matches(t, stdout, `"goal_state":\{"v":2,"goal":\{[^}]*"checkResults":\[[^\]]*\]\},"activity":"verifying"\}`,
			`"subtype":"success".*"is_error":false,"result":"It exists.","num_turns":2,.*"status":"complete"`)
	}
}

func TestEscapeSequencesStayText(t *testing.T) {
	const script = `"worker": [
		{"calls": [{"name": "read_file", "args": {"file_path": "\u001b[2J\u009b"}}]},
		{"text": "a\u001b[2J\u009b\u202eb"}]`
	for _, format := range Formats {
		_, stdout, stderr := play(t.Context(), scripted(t, script), Options{Prompt: "hi", Format: format})
		if strings.ContainsAny(stdout+stderr, "\x1b\u009b\u202e") || !strings.Contains(stdout, "[2J") {
			t.Errorf("%s: got %q and %q", format, stdout, stderr)
		}
	}
}

func TestPatchKeepsItsBytesUnlessATerminalShowsIt(t *testing.T) {
	for piped, want := range map[bool]string{true: "+a\x1b\r\n", false: "+a^[\n"} {
		var out strings.Builder
		(&textPrinter{out: &out, piped: piped}).show(event.Output{Text: "+a\x1b\r\n", Format: event.Patch})
		if out.String() != want {
			t.Errorf("piped %t: got %q", piped, &out)
		}
	}
}

func TestRetriedTextIsPrintedOnce(t *testing.T) {
	with := scripted(t, `"worker": [{"text": "half", "error": {"kind": "transient"}}, {"text": "whole"}]`)
	code, stdout, stderr := play(t.Context(), with, Options{Prompt: "hi", Format: Text})
	if code != 0 || stdout != "whole\n" || !strings.Contains(stderr, "trying again") {
		t.Errorf("exit %d with %q and %q", code, stdout, stderr)
	}
}

func TestOnlyAGoalThatRanDecidesTheExitCode(t *testing.T) {
	with := scripted(t, `"worker": [
		{"calls": [{"name": "update_goal", "args": {"status": "blocked", "reason": "needs a password"}}]},
		{"text": "Chat."}, {"error": {"kind": "auth"}}, {"error": {"kind": "auth"}}],
		"verifier": [{"json": {"decision": "accept", "reason": "It does."}}]`)
	for _, step := range []struct {
		prompt string
		want   int
	}{
		{"/goal log in", 3}, {"/goal", 0}, {"chat", 0}, {"fail", 1},
		{"/goal resume --max-turns 0", 2}, {"/goal resume", 5}, {"/goal clear", 0}, {"/goal resume", 2},
	} {
		code, stdout, _ := play(t.Context(), with, Options{Prompt: step.prompt, Format: StreamJSON})
		if code != step.want {
			t.Errorf("%s: exit %d, want %d:\n%s", step.prompt, code, step.want, stdout)
		}
		matches(t, stdout, fmt.Sprintf(`\{"type":"result".*"is_error":%t.*\n$`, step.want != 0))
		stored, _, err := journal.List(with.Settings.Home, journal.Everywhere)
		must(t, err)
		with.Resume = stored[0].ID
	}
}

func TestWallTimePausesTheGoal(t *testing.T) {
	const script = `"worker": [{"calls": [{"name": "run_shell_command", "args": {"command": "sleep 600"}}]}]`
	for prompt, want := range map[string]struct {
		code   int
		result string
	}{
		"/goal wait": {5, `--max-wall-time.*"status":"paused".*"pauseKind":"session_limit"`},
		"wait":       {1, `--max-wall-time.*"goal":null`},
	} {
		// On a slow machine the time may run out before the work has begun, and is then doubled.
		var code int
		var stdout string
		for limit := 200 * time.Millisecond; !strings.Contains(stdout, "sleep 600") && limit < time.Minute; limit *= 2 {
			code, stdout, _ = play(t.Context(), scripted(t, script), Options{Prompt: prompt, Format: StreamJSON, MaxWallTime: limit})
		}
		if code != want.code {
			t.Errorf("%s: exit %d, want %d", prompt, code, want.code)
		}
		matches(t, stdout, `\{"type":"result".*`+want.result+`.*\n$`)
	}
}
