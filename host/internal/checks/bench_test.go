package checks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/findings"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/git/gittest"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/workdir"
	"github.com/qed/qed/settings"
)

// BenchmarkProof uses a repository of 50,000 files of 4 kB in 2,500 folders, and 100,000 ignored ones in 10,000.
func BenchmarkProof(b *testing.B) {
	large := gittest.New(b, "echo node_modules/ > .gitignore")
	fill(b, large.Checkout, 50_000, 20, 256)
	fill(b, filepath.Join(large.Checkout, "node_modules"), 100_000, 10, 0)
	large.Sh(large.Checkout, "git -c core.compression=1 -c gc.auto=0 add -A; git -c gc.auto=0 commit -qm files; git repack -adq --window=0")
	j := goalIn(b, large.Checkout)
	large.Sh(large.Checkout, "for f in p1/q50/*; do echo x >> $f; done; echo x > node_modules/p7/q700/f7000.go")

	// A step is a write and a command, set against the same in an empty folder.
	b.Run("Step", func(b *testing.B) {
		small := goalIn(b, b.TempDir())
		compare(b, "x-empty-folder", func() time.Duration { return step(b, j) }, func() time.Duration { return step(b, small) })
	})
	b.Run("Findings", func(b *testing.B) {
		for b.Loop() {
			if found := findings.Gather(b.Context(), j, findings.Checks{}); len(found) != 1 || !strings.Contains(found[0], "f7000.go") {
				b.Fatalf("the findings are %q", found)
			}
		}
	})
	b.Run("Copy", func(b *testing.B) {
		state, _ := j.Look(b.Context())
		compare(b, "x-git-worktree-add", func() time.Duration {
			began := time.Now()
			c, err := NewCopy(b.Context(), j, state)
			gittest.Must(b, err)
			defer c.Close()
			return time.Since(began)
		}, func() time.Duration {
			began := time.Now()
			large.Sh(large.Checkout, "git worktree add -q --detach ../other")
			defer large.Sh(large.Checkout, "rm -rf ../other; git worktree prune")
			return time.Since(began)
		})
	})
}

// compare reports the time of ours, and its ratio to that of theirs. Each says how long the part that counts took.
func compare(b *testing.B, unit string, ours, theirs func() time.Duration) {
	var ourTime, theirTime time.Duration
	for b.Loop() {
		ourTime += ours()
		theirTime += theirs()
	}
	b.ReportMetric(float64(ourTime)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ourTime)/float64(theirTime), unit)
}

func fill(b *testing.B, root string, files, perFolder, lines int) {
	for i := range files {
		dir := fmt.Sprintf("%s/p%d/q%d", root, i/1000, i/perFolder)
		if i%perFolder == 0 {
			gittest.Must(b, os.MkdirAll(dir, 0o755))
		}
		gittest.Must(b, os.WriteFile(fmt.Sprintf("%s/f%d.go", dir, i), []byte(strings.Repeat(fmt.Sprintf("// %12d\n", i), lines)), 0o644))
	}
}

// goalIn returns a job of a Goal that has just been set in dir.
func goalIn(b *testing.B, dir string) *job.Job {
	b.Setenv("QED_HOME", b.TempDir())
	b.Setenv("QED_SYSTEM_SETTINGS", "")
	s, err := settings.Load(settings.Options{Workspace: dir, ApprovalMode: "yolo"})
	gittest.Must(b, err)
	p, _, err := project.Open(project.Options{Settings: s})
	gittest.Must(b, err)
	l, err := ledger.Open(ledger.Options{Home: s.Home, Workspace: s.Workspace})
	gittest.Must(b, err)
	b.Cleanup(l.Close)
	place := workdir.Open(p, s.Workspace, l.State, l.Mask)
	b.Cleanup(place.Close)
	taken, err := baseline.Take(b.Context(), s.Home, s.Workspace, nil, p.Config().Skills())
	gittest.Must(b, err)
	_, err = l.Step(ledger.Change{Event: goal.Set{ID: "g", Objective: "x", Checks: []string{"true"}}, Baseline: taken})
	gittest.Must(b, err)
	parts := job.Parts{Project: p, Dir: place, Ledger: l, Person: person.New(person.Abilities{}, l.Show)}
	return &job.Job{Parts: parts, Goal: l.Goal(), Baseline: taken, Memory: new(job.Memory)}
}

func step(b *testing.B, j *job.Job) time.Duration {
	began, model := time.Now(), gate.Caller{Job: j, Tools: j.Dir.Tools()}
	for name, args := range map[string]map[string]string{
		"write_file":        {"file_path": "note", "content": began.String()},
		"run_shell_command": {"command": "true"},
	} {
		if r, err := model.Call(b.Context(), gate.NewCall(name, args)); err != nil || r.Failed() {
			b.Fatalf("%s: %v %s", name, err, r.Output)
		}
	}
	return time.Since(began)
}
