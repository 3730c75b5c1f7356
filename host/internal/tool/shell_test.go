package tool

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if line := os.Getenv("QED_TEST_HOST"); line != "" {
		s := Shell{Workspace: ".", MaxOutput: func() int { return 64_000 }}
		s.startJob(context.Background(), line+"; wait", ".", 0)
		s.Run(context.Background(), line, 0)
		s.Run(context.Background(), line+"; wait", 0)
		return
	}
	goleak.VerifyTestMain(m)
}

// A lifeline is a named pipe that commands hold open: it reads as ended once all of them are dead.
type lifeline struct {
	*bench
	read, write *os.File
}

// holding starts a child that holds the lifeline, and then reports in.
const holding = "exec 3>lifeline; sleep 600 & echo >&3"

func (b *bench) lifeline() lifeline {
	check(b, syscall.Mkfifo(b.path("lifeline"), 0o600))
	read, err := os.OpenFile(b.path("lifeline"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(b, err)
	b.Cleanup(func() { _ = read.Close() })
	write, err := os.OpenFile(b.path("lifeline"), os.O_WRONLY, 0)
	check(b, err)
	check(b, syscall.SetNonblock(int(read.Fd()), false))
	return lifeline{b, read, write}
}

func (l lifeline) started(commands int) {
	_, err := io.ReadFull(l.read, make([]byte, commands))
	check(l, err)
}

// ended hangs, and so fails the test, if a process survives.
func (l lifeline) ended() {
	check(l, l.write.Close())
	_, err := io.ReadAll(l.read)
	check(l, err)
}

func (b *bench) exits(r Result, code int, output string) {
	b.Helper()
	if r.IsError || r.ExitCode == nil || *r.ExitCode != code || !strings.Contains(r.Output, output) {
		b.Errorf("%+v, want exit %d and %q", r, code, output)
	}
}

func (b *bench) sh(command string) Result {
	b.Helper()
	return b.run("run_shell_command", args{"command": command})
}

func TestCommandsReportOutputAndExitCode(t *testing.T) {
	b := newBench(t, map[string]string{"sub/f": ""})
	b.exits(b.sh("echo out; echo err >&2; echo out; exit 3"), 3, "out\nerr\nout\n")
	b.exits(b.sh("false | cat"), 1, "")
	b.exits(b.sh("yes | head -1"), 141, "y\n[Exit 141 is SIGPIPE")
	b.exits(b.sh("kill -KILL $$"), 137, "")
	b.exits(b.sh(`printf 'a\377b'`), 0, "a\uFFFDb")
	b.exits(b.sh("exec >&- 2>&-; exit 4"), 4, "")
	b.returns("run_shell_command", args{"command": "pwd", "directory": "sub"}, b.path("sub")+"\n")
	b.fails("run_shell_command", args{"command": "pwd", "directory": "none"}, "no such folder")
	b.fails("run_shell_command", args{"command": ": " + strings.Repeat("x", 4<<20)}, "too long")
	b.shell.ExtraEnv = func() []string { return []string{"EXTRA=yes"} }
	b.exits(b.sh("echo $EXTRA"), 0, "yes")
	b.shell.Close()
	b.fails("run_shell_command", args{"command": "true"}, "closing")
}

func TestLongOutputKeepsBothEndsAndCountsTheRest(t *testing.T) {
	b := newBench(t, nil)
	for _, n := range []int{3900, 4001, 8001, 12_001, 3_000_000} {
		r := b.sh(fmt.Sprintf("printf first; head -c %d /dev/zero | tr '\\0' x; printf last", n))
		var left int
		_, note, _ := strings.Cut(r.Output, "[… ")
		_, err := fmt.Sscan(note, &left)
		if err != nil || !strings.HasPrefix(r.Output, "firstx") || !strings.HasSuffix(r.Output, "xlast") || left+strings.Count(r.Output, "x") != n {
			t.Errorf("%d bytes: %q", n, r.Output)
		}
	}
}

func TestATrailingAmpersandReturnsAtOnce(t *testing.T) {
	b := newBench(t, nil)
	l := b.lifeline()
	check(t, syscall.Mkfifo(b.path("go"), 0o600))
	b.exits(b.sh(holding+"; (read <go; echo log; echo >&3) & echo started"), 0, "started\n")
	b.exits(b.sh("echo >go"), 0, "")
	l.started(2) // The child lived on, and could still write to its output.
	b.shell.StopJobs()
	l.ended()
}

func TestTheWholeGroupDies(t *testing.T) {
	for name, line := range map[string]string{
		"children":      holding + "; wait",
		"ignoring TERM": "trap '' TERM; " + holding + "; wait",
		"exiting 0":     "trap 'exit 0' TERM; " + holding + "; wait",
		"job control":   "set -m; " + holding + "; wait",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "job control" && runtime.GOOS != "linux" {
				t.Skip("other process groups are found through /proc")
			}
			t.Parallel()
			b := newBench(t, nil)
			l := b.lifeline()
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan Result)
			go func() { result <- b.shell.Run(ctx, "echo before; "+line, 0) }()
			l.started(1)
			cancel()
			if r := <-result; r.ExitCode != nil || r.TimedOut || !r.IsError || !strings.HasPrefix(r.Output, "before\n") {
				t.Errorf("cancelled: %+v", r)
			}
			if r := b.run("run_shell_command", args{"command": line, "timeout": 100}); r.ExitCode != nil || !r.TimedOut {
				t.Errorf("timed out: %+v", r)
			}
			l.ended()
		})
	}
}

func TestNothingWaitsForAPerson(t *testing.T) {
	b := newBench(t, nil)
	b.shell.Env = append(b.shell.Env, "GIT_EDITOR=sleep 600;", "GIT_CONFIG_NOSYSTEM=1")
	b.exits(b.sh("git init -q && git -c user.name=t -c user.email=t@example.com commit --allow-empty"), 1, "-m")
	b.exits(b.sh("read answer"), 1, "")
	b.exits(b.sh(": </dev/tty"), 1, "/dev/tty")
}

func TestNoOutputIsEverLost(t *testing.T) {
	b := newBench(t, nil)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range 750 {
				want := fmt.Sprint(worker, "-", i)
				if r := b.shell.Run(t.Context(), "printf "+want, 0); r.Output != want {
					t.Errorf("%+v, want %q", r, want)
				}
			}
		})
	}
	wg.Wait()
}

func TestAPinnedCheckHasItsOwnTimeout(t *testing.T) {
	b := newBench(t, nil)
	b.shell.Timeout = func(string) time.Duration { return 10 * time.Millisecond }
	b.fails("run_shell_command", args{"command": "sleep 600"}, "Timed out after 10ms")
}

func TestCommandsDieWithAKilledHost(t *testing.T) {
	lines := []string{holding}
	if runtime.GOOS == "linux" {
		lines = append(lines, "set -m; "+holding)
	}
	for _, line := range lines {
		b := newBench(t, nil)
		l := b.lifeline()
		self, err := os.Executable()
		check(t, err)
		host := exec.Command(self)
		// Each command reports in only after the host has read a pipeful from it, and so has finished starting it.
		host.Dir, host.Env = b.dir, append([]string{"QED_TEST_HOST=printf %2000000s; " + line}, b.shell.Env...)
		check(t, host.Start())
		l.started(3)
		check(t, host.Process.Kill())
		_ = host.Wait()
		l.ended()
	}
}

// The two ways take turns, so that a busy machine slows both alike.
func BenchmarkCommand(b *testing.B) {
	w := newBench(b, nil)
	bash, err := exec.LookPath("bash")
	check(b, err)
	var bare, ours []time.Duration
	for b.Loop() {
		start := time.Now()
		cmd := exec.Command(bash, "-c", "echo x")
		cmd.Env = w.shell.Env
		_, err := cmd.CombinedOutput()
		check(b, err)
		middle := time.Now()
		w.shell.Run(b.Context(), "echo x", time.Minute)
		bare, ours = append(bare, middle.Sub(start)), append(ours, time.Since(middle))
	}
	for unit, times := range map[string][]time.Duration{"bare-µs": bare, "ours-µs": ours} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), unit)
	}
}

// Bytes allocated bound the memory that the output adds.
func BenchmarkGibibyteOfOutput(b *testing.B) {
	w := newBench(b, nil)
	w.limit = 64_000
	b.SetBytes(1 << 30)
	b.ReportAllocs()
	for b.Loop() {
		w.exits(w.sh("head -c 1073741824 /dev/zero; echo end"), 0, "end\n")
	}
}
