package main_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func TestScript(t *testing.T) {
	must(t, build())
	files, err := filepath.Glob("testdata/script/*.txtar")
	must(t, err)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	testdata, err := filepath.Abs("testdata")
	must(t, err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := &script{}
			testscript.RunT(inline{t}, testscript.Params{
				Files:              []string{file},
				Deadline:           time.Now().Add(2 * mock.Patience),
				RequireUniqueNames: true,
				Condition:          condition,
				Cmds:               s.commands(),
				Setup: func(env *testscript.Env) error {
					s.machine = machineAt(t, env.WorkDir)
					env.Cd = s.workspace
					env.Vars = append(append(env.Vars, s.env...), "WARM_GOCACHE="+strings.TrimSpace(string(goCache)), "TESTDATA="+testdata)
					env.Defer(s.checkKeyIsNotStored)
					return nil
				},
			})
		})
	}
}

// inline runs a script in the test that is already there, so that each has a deadline of its own.
type inline struct{ *testing.T }

func (t inline) Run(_ string, f func(testscript.T)) { f(t) }
func (inline) Parallel()                            {}
func (inline) Verbose() bool                        { return testing.Verbose() }

type script struct {
	*machine
	awaited *exec.Cmd
}

type command = func(ts *testscript.TestScript, neg bool, args []string)

func (s *script) commands() map[string]command {
	commands := map[string]command{}
	add := func(name string, least int, run func(*testscript.TestScript, []string)) {
		commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			if neg || len(args) < least {
				ts.Fatalf("%s takes no ! and at least %d arguments: see harness_test.go", name, least)
			}
			run(ts, args)
		}
	}
	for _, kind := range mock.Kinds {
		add(string(kind), 0, func(ts *testscript.TestScript, args []string) { ts.Check(s.model.Queue(kind, args...)) })
	}
	add("qed", 0, func(ts *testscript.TestScript, args []string) { s.exits(ts, append([]string{"0", "qed"}, args...)) })
	add("exits", 2, s.exits)
	add("result", 0, checkResult)
	add("requests", 1, s.requests)
	add("request", 2, s.request)
	add("capture", 2, capture)
	add("size", 2, size)
	add("fresh", 0, func(*testscript.TestScript, []string) { s.model.Fresh() })
	add("down", 0, s.down)
	add("await", 1, s.await)
	add("release", 1, func(_ *testscript.TestScript, args []string) { s.model.Release(args[0]) })
	add("signal", 1, s.signal)
	add("exited", 1, s.exited)
	return commands
}

func (s *script) exits(ts *testscript.TestScript, args []string) {
	s.begin(args)
	err := ts.Exec(args[1], args[2:]...)
	ts.Check(s.judge(number(ts, args[0]), err, ts.ReadFile("stderr")))
}

// down points the program at the near end of a connection. Nothing listens there, and unlike the port
// of a closed server it cannot be given to the server of another test.
func (s *script) down(ts *testscript.TestScript, _ []string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.model.Origin, "http://"))
	ts.Check(err)
	ts.Defer(func() { conn.Close() })
	ts.Setenv("OPENAI_BASE_URL", "http://"+conn.LocalAddr().String()+"/v1")
}

func (s *script) ofKind(ts *testscript.TestScript, name string) []*mock.Request {
	for _, kind := range mock.Kinds {
		if string(kind) == name {
			return s.model.Requests(kind)
		}
	}
	ts.Fatalf("%q is not one of %s", name, mock.Kinds)
	return nil
}

func (s *script) requests(ts *testscript.TestScript, args []string) {
	for _, arg := range args {
		kind, want, _ := strings.Cut(arg, "=")
		if got := len(s.ofKind(ts, kind)); got != number(ts, want) {
			ts.Fatalf("%d %s requests, want %s", got, kind, want)
		}
	}
}

func (s *script) request(ts *testscript.TestScript, args []string) {
	form, kind, n := strings.Join(args[:len(args)-2], " "), args[len(args)-2], number(ts, args[len(args)-1])
	all := s.ofKind(ts, kind)
	if n < 1 || n > len(all) {
		ts.Fatalf("there are %d %s requests", len(all), kind)
	}
	switch r := all[n-1]; form {
	case "":
		fmt.Fprint(ts.Stdout(), r)
	case "-added":
		fmt.Fprint(ts.Stdout(), r.Added())
	case "-raw":
		fmt.Fprintf(ts.Stdout(), "%s", r.Body)
	default:
		ts.Fatalf("unknown form %s", form)
	}
}

func capture(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	match := pattern.FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no group of %#q matches in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func size(ts *testscript.TestScript, args []string) {
	if got := len(ts.ReadFile(args[0])); got > number(ts, args[1]) {
		ts.Fatalf("%s has %d bytes, want at most %s", args[0], got, args[1])
	}
}

func (s *script) await(ts *testscript.TestScript, args []string) {
	running := ts.BackgroundCmds()
	if len(running) == 0 {
		ts.Fatalf("nothing runs in the background")
	}
	s.awaited = running[len(running)-1]
	if len(args) > 1 {
		ts.Check(s.model.Await(mock.Kind(args[0]), number(ts, args[1])))
		return
	}
	ts.Check(eventually(args[0]+" exists", func() bool {
		_, err := os.Stat(ts.MkAbs(args[0]))
		return err == nil
	}))
}

var signals = map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": syscall.SIGKILL}

func (s *script) signal(ts *testscript.TestScript, args []string) {
	if s.awaited == nil || signals[args[0]] == nil {
		ts.Fatalf("signal takes INT, TERM, HUP or KILL, and follows await")
	}
	ts.Check(s.awaited.Process.Signal(signals[args[0]]))
}

func (s *script) exited(ts *testscript.TestScript, args []string) {
	if s.awaited == nil || s.awaited.ProcessState == nil {
		ts.Fatalf("exited follows await and wait")
	}
	ts.Check(s.judge(number(ts, args[0]), &exec.ExitError{ProcessState: s.awaited.ProcessState}, ts.ReadFile("stderr")))
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}
