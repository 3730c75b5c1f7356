package main_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkTwentyGoals reports the proportional memory of a batch and all its processes, while 20 Goals run a command.
func BenchmarkTwentyGoals(b *testing.B) {
	b.Run("sharing a plugin", func(b *testing.B) { twentyGoals(b, `{}`) })
	// A provider with variables of its own is not shared, so this is what Goals take that were started one by one.
	b.Run("with a plugin each", func(b *testing.B) { twentyGoals(b, `{"providers": {"openai": {"env": {"TZ": "UTC"}}}}`) })
}

func twentyGoals(b *testing.B, settings string) {
	if runtime.GOOS != "linux" {
		b.Skip("this benchmark reads /proc")
	}
	var names, files []string
	for i := range 20 {
		names = append(names, fmt.Sprintf("g%02d", i))
		files = append(files, "goals/"+names[i]+".md")
	}
	var mib float64
	for b.Loop() {
		l := newBacklog(b, names...)
		l.userSettings("%s", settings)
		l.sh("mkfifo ~/gate")
		gate, err := os.OpenFile(filepath.Join(l.workspace, "../home/gate"), os.O_RDWR, 0)
		must(b, err)
		l.runs("exec 3<~/gate; touch ~/%s.began; read -r <&3; touch %[1]s.out")
		cmd := l.command(append([]string{"batch", "-y", "-j", "20"}, files...)...)
		must(b, cmd.Start())
		l.awaitBegun(names...)
		time.Sleep(3 * time.Second) // A process gives memory back once it has been waiting for a second or two.
		mib = proportionalMiB(b, cmd.Process.Pid)
		must(b, gate.Close())
		must(b, cmd.Wait())
	}
	b.ReportMetric(mib, "pss-MiB")
}

var proportionalKiB = regexp.MustCompile(`(?m)^Pss:\s+(\d+)`)

// proportionalMiB sums over a process and its descendants. A page that several share counts once.
func proportionalMiB(b *testing.B, pid int) float64 {
	memory, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // A short command may have ended.
	var mib float64
	if match := proportionalKiB.FindSubmatch(memory); match != nil {
		kib, err := strconv.Atoi(string(match[1]))
		must(b, err)
		mib = float64(kib) / 1024
	}
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	must(b, err)
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := statFields.FindSubmatch(stat); fields != nil && string(fields[1]) == strconv.Itoa(pid) {
			child, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			must(b, err)
			mib += proportionalMiB(b, child)
		}
	}
	return mib
}

// BenchmarkListSessions lists 2,000 sessions of about 100 KB each, half of them with a Goal.
func BenchmarkListSessions(b *testing.B) {
	l := newBacklog(b, "a")
	l.runs("seq 300; touch %s.out")
	l.run(0, "-y", "-p", "/goal --file goals/a.md")
	lines := bytes.SplitAfter(l.sessionFile(), []byte("\n"))
	var steps []byte
	for _, line := range lines {
		if bytes.HasPrefix(line, []byte(`{"kind":"assistant"`)) || bytes.HasPrefix(line, []byte(`{"kind":"result"`)) {
			steps = append(steps, line...)
		}
	}
	start := string(lines[0]) + `{"kind":"user","text":"hello"}` + "\n" + strings.Repeat(string(steps), 100_000/len(steps))
	texts := []string{start, start + string(bytes.Join(lines[1:], nil))}
	for i := range 1999 {
		path := filepath.Join(l.qedHome, "sessions", fmt.Sprintf("20260101-000000-%04d", i))
		l.lay(path+".jsonl", texts[i%2])
		l.lay(path+".lock", "1")
	}
	for b.Loop() {
		if table, _ := l.run(0, "sessions"); strings.Count(table, " complete ") != 1000 || strings.Count(table, "hello") != 1000 {
			b.Fatalf("the list is wrong:\n%.1000s", table)
		}
	}
}
