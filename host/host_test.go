package host

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

// TestMain makes the test binary act as qed when it is given qed's arguments.
func TestMain(m *testing.M) {
	if os.Getenv("TEST_AS_QED") != "" || len(os.Args) > 1 && children[os.Args[1]] != nil {
		os.Exit(Main())
	}
	goleak.VerifyTestMain(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user has a home and a workspace, and nothing else.
type user struct {
	*testing.T
	home, workspace string
}

func newUser(t *testing.T) user { return user{t, t.TempDir(), t.TempDir()} }

func (u user) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(u.T, err)
	cmd := exec.CommandContext(u.Context(), self, args...)
	cmd.Dir = u.workspace
	cmd.Env = []string{"TEST_AS_QED=1", "HOME=" + u.home, "TMPDIR=" + u.workspace, "PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE")}
	return cmd
}

// expect runs qed, and checks its exit code and all that it printed.
func (u user) expect(code int, pattern string, args ...string) {
	u.Helper()
	cmd := u.command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
		u.Errorf("qed %q: %v, want %d and a match for %s in:\n%s", args, cmd.ProcessState, code, pattern, out)
	}
}

func TestBadUsageGetsOneLineOfAdvice(t *testing.T) {
	u := newUser(t)
	for args, advice := range map[string]string{
		"--modell x":                    "did you mean --model",
		"--check true":                  "option of /goal",
		"fix the tests":                 "qed -p 'fix the tests'",
		"sesions":                       "qed sessions",
		"-p fix the tests":              "in quotes",
		"trust here":                    "qed trust --help",
		"completion csh":                "bash, zsh or fish",
		"-p x -c -r y":                  "one of them",
		"-p x --resume=":                "qed sessions",
		"-p x -y --approval-mode plan":  "one of them",
		"-p x --max-wall-time 45":       "45m",
		"-p x --max-wall-time=-1s":      "above zero",
		"-p x --output-format markdown": "stream-json",
	} {
		u.expect(2, `^qed: .*`+regexp.QuoteMeta(advice)+`.*\n$`, strings.Fields(args)...)
	}
}

func TestResultFollowsBadUsage(t *testing.T) {
	u := newUser(t)
	for _, args := range []string{"--nonesuch -o json", "-ojson stray", "--max-wall-time x -p x -o json", "-o json -p", "-o json -p x --approval-mode x", "-o json -c -p x"} {
		cmd := u.command(strings.Fields(args)...)
		out, _ := cmd.Output()
		var objects []map[string]any
		if json.Unmarshal(out, &objects) != nil || len(objects) != 1 || objects[0]["is_error"] != true || cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("qed %s: %v with %s", args, cmd.ProcessState, out)
		}
	}
}

// startGoal returns once the Goal's first command is running. That command ends when gate is closed.
func (u user) startGoal() (cmd *exec.Cmd, stdout io.ReadCloser, gate *os.File) {
	const script = `{"version": 1, "worker": [
		{"calls": [{"name": "run_shell_command", "args": {"command": "cat gate"}}]},
		{"calls": [{"name": "run_shell_command", "args": {"command": "sleep 600"}}]}]}`
	path := filepath.Join(u.home, "script.json")
	must(u.T, os.WriteFile(path, []byte(script), 0o600))
	must(u.T, syscall.Mkfifo(filepath.Join(u.workspace, "gate"), 0o600))
	cmd = u.command("--trust", "-y", "-m", "replay:"+path, "-o", "stream-json", "-p", "/goal wait")
	stdout, err := cmd.StdoutPipe()
	must(u.T, err)
	must(u.T, cmd.Start())
	for lines := bufio.NewScanner(stdout); !strings.Contains(lines.Text(), "cat gate"); {
		if !lines.Scan() {
			u.Fatalf("qed ended early: %v", cmd.Wait())
		}
	}
	gate, err = os.OpenFile(filepath.Join(u.workspace, "gate"), os.O_WRONLY, 0)
	must(u.T, err)
	u.Cleanup(func() { _ = gate.Close() })
	return cmd, stdout, gate
}

func TestSignalsPauseTheGoal(t *testing.T) {
	// Under nohup, qed would inherit the ignoring of SIGHUP. A signal that is caught here starts afresh in it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	for sig, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		u := newUser(t)
		cmd, stdout, gate := u.startGoal()
		must(t, cmd.Process.Signal(sig))
		rest, _ := io.ReadAll(stdout)
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != want || !regexp.MustCompile(`"type":"result".*"pauseKind":"interrupted".*\n$`).Match(rest) {
			t.Errorf("%v: %v with %s", sig, cmd.ProcessState, rest)
		}
		if _, err := gate.WriteString("anybody there?"); err == nil {
			t.Errorf("%v: the command outlived qed", sig)
		}
		u.expect(0, `paused \(interrupted\)`, "-c", "-p", "/goal")
	}
}

func TestClosedStdoutPausesTheGoal(t *testing.T) {
	u := newUser(t)
	cmd, stdout, gate := u.startGoal()
	must(t, stdout.Close())
	must(t, gate.Close())
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 141 {
		t.Errorf("got %v", cmd.ProcessState)
	}
	u.expect(0, `(?s)paused.*output was closed`, "-c", "-p", "/goal")
}

func TestDemoLeavesTheUsersHomeAlone(t *testing.T) {
	u := newUser(t)
	must(t, os.Mkdir(filepath.Join(u.home, ".qed"), 0o700))
	must(t, os.WriteFile(filepath.Join(u.home, ".qed", "settings.json"), []byte(`{"goals": {"verifierModel": "replay:missing"}}`), 0o600))
	u.expect(0, `(?s)scripted model.*Rejected.*now skipped.*Goal complete.*Try next`, "demo")
	u.expect(0, `No sessions yet`, "sessions", "--all")
}
