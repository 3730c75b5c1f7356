package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

const (
	scaleCalls   = 10_000
	callsPerTurn = 50
	sourceFiles  = 20
	resumptions  = 5
)

// A gauged run is one whose processes are read while the server keeps them waiting.
type gauged struct {
	*machine
	// arrived has a value when the model has stopped answering, until it is sent one on proceed.
	arrived, proceed chan struct{}
	cmd              *exec.Cmd
	exited           chan error
}

func newGauged(b *testing.B) *gauged {
	b.Helper()
	if runtime.GOOS != "linux" {
		b.Skip("this benchmark reads /proc")
	}
	return &gauged{machine: newMachine(b), arrived: make(chan struct{}), proceed: make(chan struct{})}
}

// halt is called by the model.
func (g *gauged) halt() {
	select {
	case g.arrived <- struct{}{}:
	case <-g.t.Context().Done():
	}
	select {
	case <-g.proceed:
	case <-g.t.Context().Done():
	}
}

// start has none of the deadline that a test's run has.
func (g *gauged) start(args ...string) {
	cmd := exec.CommandContext(g.t.Context(), filepath.Join(binDir, "qed"), append([]string{"--trust", "--yolo"}, args...)...)
	cmd.Dir, cmd.Env = g.workspace, g.env
	must(g.t, cmd.Start())
	exited := make(chan error, 1)
	g.cmd, g.exited = cmd, exited
	go func() { exited <- cmd.Wait(); close(exited) }()
	g.t.Cleanup(func() { <-exited })
}

// at runs f once the model has halted.
func (g *gauged) at(f func()) {
	select {
	case <-g.arrived:
		f()
		g.proceed <- struct{}{}
	case err := <-g.exited:
		journal := g.sessionFile()
		g.t.Fatalf("the run ended early (%v); its journal ends with\n%s", err, journal[max(len(journal)-2000, 0):])
	}
}

func (g *gauged) kill() {
	must(g.t, g.cmd.Process.Kill())
	<-g.exited
}

var (
	peakKiB = regexp.MustCompile(`VmHWM:\s+(\d+)`)
	// These are the parent, user time and system time of proc_pid_stat(5).
	statFields = regexp.MustCompile(`\) \S (\d+)(?: \S+){9} (\d+) (\d+)`)
)

// cost sums over the host and its children. Memory is each one's own peak, so shared pages count more than once.
func (g *gauged) cost() (mib float64, cpu time.Duration) {
	number := func(text []byte) int {
		n, err := strconv.Atoi(string(text))
		must(g.t, err)
		return n
	}
	dirs, err := filepath.Glob("/proc/[0-9]*")
	must(g.t, err)
	host, found := strconv.Itoa(g.cmd.Process.Pid), 0
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat") // Other processes come and go.
		fields := statFields.FindSubmatch(stat)
		if fields == nil || filepath.Base(dir) != host && string(fields[1]) != host {
			continue
		}
		status, _ := os.ReadFile(dir + "/status")
		if peak := peakKiB.FindSubmatch(status); peak != nil {
			found++
			mib += float64(number(peak[1])) / 1024
			cpu += time.Duration(number(fields[2])+number(fields[3])) * 10 * time.Millisecond
		}
	}
	if found < 2 {
		g.t.Fatal("the host and its plugin were not both found in /proc")
	}
	return mib, cpu
}

// source is about 1 KB of code, with the quotes, tabs and line breaks that cost something in JSON.
func source(n int) string {
	var b strings.Builder
	for i := 0; b.Len() < 950; i++ {
		fmt.Fprintf(&b, "func load%d_%d(name string) error {\n\tif len(name) < %d {\n\t\treturn fmt.Errorf(\"%%q is too short\", name)\n\t}\n\treturn nil\n}\n\n", n, i, i)
	}
	return b.String()
}

var firstEvidence = regexp.MustCompile(`\\"id\\":\\"(e\d+)\\",\\"proofKind\\":\\"external_fact`)

// A marathon is the model of a long Goal. It halts after every thousand calls, and at every request after the last.
type marathon struct {
	*gauged
	calls, turnEnd int
	requests       map[mock.Kind]int
}

func (m *marathon) answer(kind mock.Kind, body []byte) delta {
	m.requests[kind]++
	switch kind {
	case mock.Verifier:
		return decides("accept", "Every file was read.")
	case mock.Compaction:
		return says(strings.Repeat("The files read so far were in order. ", 50))
	case mock.Checkpointer:
		return claims(strings.Repeat("A file was in order. ", 50), string(firstEvidence.FindSubmatch(body)[1]))
	}
	if m.calls == scaleCalls {
		m.halt()
		return proposes(m.calls + 1)
	}
	if m.calls%callsPerTurn == 0 && m.calls > m.turnEnd {
		m.turnEnd = m.calls
		return says("These are in order.")
	}
	if m.calls%1000 == 0 {
		m.halt()
	}
	m.calls++
	file := fmt.Sprintf("src/load%d.go", m.calls/2%sourceFiles)
	if m.calls%2 == 0 {
		return callsTool(m.calls, "read_file", map[string]any{"file_path": file, "limit": 100 + m.calls})
	}
	return callsTool(m.calls, "run_shell_command", map[string]any{"command": fmt.Sprintf("head -n %d %s", 100+m.calls, file)})
}

// BenchmarkLongGoal runs a Goal of 10,000 calls with the default context window, kills it, and resumes it to its verdict.
func BenchmarkLongGoal(b *testing.B) {
	for b.Loop() {
		m := &marathon{gauged: newGauged(b), requests: map[mock.Kind]int{}}
		m.respond(m.answer)
		m.lay(filepath.Join(m.qedHome, "settings.json"), `{"model": {"goalTokenBudget": -1}}`)
		for i := range sourceFiles {
			m.lay(fmt.Sprintf("src/load%d.go", i), source(i))
		}
		m.start("-p", "/goal --check true Read every file, again and again.")
		m.work(b)
		m.resume(b)
		if m.requests[mock.Checkpointer] == 0 || m.requests[mock.Compaction] == 0 {
			b.Fatalf("the Goal lacked a checkpoint or a compaction: %v", m.requests)
		}
		b.ReportMetric(float64(m.requests[mock.Checkpointer]), "checkpoints")
		b.ReportMetric(float64(m.requests[mock.Compaction]), "compactions")
		b.ReportMetric(float64(len(m.sessionFile()))/(1<<20), "journal-MiB")
	}
}

func (m *marathon) work(b *testing.B) {
	b.Helper()
	const last = scaleCalls / 1000
	// Seconds for a thousand steps are milliseconds for one.
	var wall, cpu, mib [last + 1]float64
	began := time.Now()
	for i := range last + 1 {
		m.at(func() {
			peak, used := m.cost()
			wall[i], cpu[i], mib[i] = time.Since(began).Seconds(), used.Seconds(), peak
			if i == last {
				m.kill()
			}
		})
	}
	b.ReportMetric(wall[2]-wall[1], "second-ms/step")
	b.ReportMetric(wall[last]-wall[last-1], "last-ms/step")
	b.ReportMetric(cpu[2]-cpu[1], "second-cpu-ms/step")
	b.ReportMetric(cpu[last]-cpu[last-1], "last-cpu-ms/step")
	b.ReportMetric(mib[2], "second-MiB")
	b.ReportMetric(mib[last], "last-MiB")
}

// resume times from the launch to the worker's first request, and reports the median.
func (m *marathon) resume(b *testing.B) {
	b.Helper()
	var took, cpu []time.Duration
	for len(took) < resumptions {
		began := time.Now()
		m.start("--continue", "-p", "/goal resume")
		m.at(func() {
			took = append(took, time.Since(began))
			_, used := m.cost()
			if cpu = append(cpu, used); len(took) < resumptions {
				m.kill()
			}
		})
	}
	must(b, <-m.exited)
	for unit, times := range map[string][]time.Duration{"resume-ms": took, "resume-cpu-ms": cpu} {
		slices.Sort(times)
		b.ReportMetric(times[resumptions/2].Seconds()*1000, unit)
	}
}

// BenchmarkHugeOutput compares the peak memory after a command that prints 1 KiB with that after one that prints 1 GiB.
func BenchmarkHugeOutput(b *testing.B) {
	sizes := []int{1 << 10, 1 << 30}
	for b.Loop() {
		g, step := newGauged(b), 0
		g.respond(func(mock.Kind, []byte) delta {
			g.halt()
			if step++; step > len(sizes) {
				return says("That was a lot.")
			}
			command := fmt.Sprintf("head -c %d < <(yes 'ok   example.com/project/store   0.012s')", sizes[step-1])
			return callsTool(step, "run_shell_command", map[string]any{"command": command})
		})
		var before, after float64
		var began time.Time
		g.start("-p", "Print a little, then a lot.")
		g.at(func() {})
		g.at(func() { before, _ = g.cost(); began = time.Now() })
		g.at(func() { b.ReportMetric(time.Since(began).Seconds(), "s/GiB"); after, _ = g.cost() })
		must(b, <-g.exited)
		if !regexp.MustCompile(`\b107\d{7} bytes left out`).Match(g.sessionFile()) {
			b.Fatal("the result does not tell of a gibibyte left out")
		}
		b.ReportMetric(before, "before-MiB")
		b.ReportMetric(after-before, "added-MiB")
	}
}

// BenchmarkFirstRequest times one prompt from launch until the server has its request.
func BenchmarkFirstRequest(b *testing.B) {
	m := newMachine(b)
	arrivals := make(chan time.Time, 1)
	m.respond(func(mock.Kind, []byte) delta {
		arrivals <- time.Now()
		return says("hi")
	})
	var waits []time.Duration
	for b.Loop() {
		launched := time.Now()
		m.run(0, "--trust", "-y", "-p", "say hi")
		waits = append(waits, (<-arrivals).Sub(launched))
	}
	slices.Sort(waits)
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
}

// BenchmarkSmallestGoal runs one command, a proposal and a verdict, from launch to exit.
func BenchmarkSmallestGoal(b *testing.B) {
	var m *machine
	for b.Loop() {
		b.StopTimer()
		m = newMachine(b)
		m.model.Script("worker run 'echo built'\nworker complete 'it is built'\nverifier accept 'e1 shows it'")
		b.StartTimer()
		m.run(0, "--trust", "-y", "-p", "/goal build it")
	}
	sent := 0
	for _, r := range slices.Concat(m.model.Requests(mock.Worker), m.model.Requests(mock.Verifier)) {
		sent += len(r.Body)
	}
	b.ReportMetric(float64(sent), "request-bytes")
}
