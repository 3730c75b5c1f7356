// These tests run the built program against a scripted server, in a scratch home with a clean environment.
// Most are testscript files in testdata/script; one runs alone with go test ./cmd/qed -run TestScript/NAME.
// Those that need loops, a terminal or a process's insides are Go, and start from newMachine.
//
// A script starts in the workspace $WORK/project. $HOME is $WORK/home, $QED_HOME is $HOME/.qed, and the
// system settings are $WORK/system.json. $TESTDATA is the testdata folder. Beside testscript's own commands it has:
//
//	worker, verifier, checkpointer, compaction, side
//	                        queue a reply: these are the lines of package mock's scripts
//	qed ARGS                run the program, which must exit 0 and use up every queued reply
//	exits CODE qed ARGS     the same for another exit code; sh -c LINE may stand for qed ARGS
//	result PATH=TEXT PATH~PATTERN ...
//	                        stdout is well-formed json or stream-json, and its result has these fields
//	requests KIND=N ...     so many requests have come since the script began
//	request [-added|-raw] KIND N
//	                        put the Nth request on stdout, as Request.String, Request.Added or its body
//	capture NAME PATTERN    set $NAME to the pattern's first group in stdout
//	size FILE MOST          FILE, which may be stdout, has at most so many bytes
//	fresh                   the next worker request may start anew, as it may in a run without --continue or --resume
//	down                    nothing listens at $OPENAI_BASE_URL any more
//
// For a run in the background, after [!] exec qed ARGS & (which needs fresh before it to start a second session):
//
//	await KIND N            wait for the Nth request
//	await FILE              wait until FILE exists
//	release GATE            send the replies that are held by "after GATE"
//	signal NAME             send INT, TERM, HUP or KILL
//	exited CODE             after wait: the exit code of the run that was last awaited
//
// Every test also fails on a stack trace, on a request for another host, on the key in a file under $QED_HOME
// and, on Linux, on a process that outlives it.
package main_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

const dummyKey = "sk-dummy-5f1d0c7e9b3a"

var binDir string

func TestMain(m *testing.M) {
	// Under nohup, qed would inherit the ignoring of SIGHUP. A signal that is caught here starts afresh in it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	var err error
	if binDir, err = os.MkdirTemp("", "qed-bin"); err != nil {
		panic(err)
	}
	code := m.Run()
	// A Lua worker runs in no test's folder, so only its program gives it away.
	if err := noProcessIn("exe", binDir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.RemoveAll(binDir)
	os.Exit(code)
}

var build = sync.OnceValue(func() error {
	out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir+"/", "../...").CombinedOutput()
	if err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
})

// A machine is all that one test's runs of the program can see.
type machine struct {
	t         testing.TB
	model     *mock.Server
	workspace string
	qedHome   string
	env       []string
}

func newMachine(t testing.TB) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := machineAt(t, root)
	t.Cleanup(m.checkKeyIsNotStored)
	return m
}

func machineAt(t testing.TB, root string) *machine {
	t.Helper()
	must(t, build())
	home, tmp := filepath.Join(root, "home"), filepath.Join(root, ".tmp")
	m := &machine{t: t, model: mock.New(t), workspace: filepath.Join(root, "project"), qedHome: filepath.Join(home, ".qed")}
	for _, dir := range []string{m.workspace, home, tmp} {
		must(t, os.MkdirAll(dir, 0o700))
	}
	t.Cleanup(func() { must(t, noProcessIn("cwd", root)) })
	m.env = []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"TMPDIR=" + tmp,
		"QED_HOME=" + m.qedHome,
		"QED_SYSTEM_SETTINGS=" + filepath.Join(root, "system.json"),
		"GIT_CONFIG_NOSYSTEM=1",
		"GORACE=" + os.Getenv("GORACE"),
		"OPENAI_API_KEY=" + dummyKey,
		"OPENAI_BASE_URL=" + m.model.Origin + "/v1",
		"OPENAI_MODEL=" + mock.Model,
		// A request for any other host comes to the server too, which fails the test.
		"HTTP_PROXY=" + m.model.Origin,
		"HTTPS_PROXY=" + m.model.Origin,
	}
	return m
}

// command is the program, ready to start. It is killed if it outlasts the test's patience.
func (m *machine) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), mock.Patience)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(binDir, "qed"), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.workspace, m.env, time.Second
	return cmd
}

// run runs the program to its end, which must come with the given exit code.
func (m *machine) run(code int, args ...string) (stdout, stderr string) {
	m.t.Helper()
	return m.finish(code, m.command(args...))
}

func (m *machine) finish(code int, cmd *exec.Cmd) (stdout, stderr string) {
	m.t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	m.begin(cmd.Args)
	if err := m.judge(code, cmd.Run(), errs.String()); err != nil {
		m.t.Fatalf("%.500q: %v\n[stdout]\n%.4000s\n[stderr]\n%.4000s", cmd.Args, err, &out, &errs)
	}
	return out.String(), errs.String()
}

var resumes = regexp.MustCompile(`qed(?s: .*)? (-c|-r|--continue|--resume)\b`)

// begin tells the server whether a run, which may be inside a shell line, goes on with the conversation before it.
func (m *machine) begin(args []string) {
	if !resumes.MatchString(strings.Join(args, " ")) {
		m.model.Fresh()
	}
}

var stackTrace = regexp.MustCompile(`(?m)^(panic: |goroutine \d+ .*\[)`)

// judge says what is wrong with a run that has ended with err.
func (m *machine) judge(want int, err error, stderr string) error {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if got != want {
		err = errors.Join(err, fmt.Errorf("exit code %d, want %d", got, want))
	}
	if stackTrace.MatchString(stderr) {
		err = errors.Join(err, errors.New("it printed a stack trace"))
	}
	return errors.Join(err, m.model.Faults(), m.model.Unused())
}

func (m *machine) checkKeyIsNotStored() {
	err := filepath.WalkDir(m.qedHome, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(dummyKey)) {
			m.t.Errorf("the key is in %s", path)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.t.Error(err)
	}
}

// eventually waits for a state of the system that nothing announces.
func eventually(what string, ready func() bool) error {
	for deadline, tick := time.Now().Add(mock.Patience), time.Tick(5*time.Millisecond); !ready(); {
		if (<-tick).After(deadline) {
			return fmt.Errorf("gave up waiting until %s", what)
		}
	}
	return nil
}

// need skips a test that lacks a program, except in CI.
func need(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this test needs %s", program)
	} else {
		must(t, err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
