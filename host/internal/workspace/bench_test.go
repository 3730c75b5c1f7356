package workspace

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkLargeTree uses a clean repository of 50,000 files of 4 kB in 2,500 folders.
func BenchmarkLargeTree(b *testing.B) {
	p := newProject(b, "printf '*.o\n*.log\nbuild/\n' >.gitignore")
	for i := range 50_000 {
		dir := fmt.Sprintf("%s/p%d/q%d", p.dir, i/1000, i/20)
		p.ok(os.MkdirAll(dir, 0o755))
		p.ok(os.WriteFile(fmt.Sprintf("%s/f%d.go", dir, i), []byte(strings.Repeat(fmt.Sprintf("// %12d\n", i), 256)), 0o644))
	}
	p.sh(commit)
	take := func(b *testing.B) {
		start := cpuTime()
		for b.Loop() {
			p.take()
		}
		b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
	}
	b.Run("Take/loose", take)
	p.sh("git repack -adq --window=0; git status")
	b.Run("Take/packed", take)

	s := p.take()
	p.sh("for f in p1/q50/*; do echo x >>$f; done")
	againstGit := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			var git time.Duration
			for b.Loop() {
				work()
				b.StopTimer()
				start := time.Now()
				p.sh("git status --porcelain")
				git += time.Since(start)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(git), "x-git-status")
		})
	}
	againstGit("State", func() { p.state(s) })
	againstGit("State/reopened", func() { p.state(p.reopen(s)) })
	againstGit("Changes", func() { p.changes(s, 50_000) })
}

// cpuTime includes git's, and says more than wall time on a busy machine.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u)
		total += time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	return total
}
