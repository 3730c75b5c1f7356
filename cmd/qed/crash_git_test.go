package main_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// Making a worktree, taking a snapshot, committing and removing are each a series of git commands, so these tests kill
// qed at one of those. gitTrap stands in for git. At the chosen call it kills its parent, and then runs or does not.
const gitTrap = `#!/bin/sh
trap_dir=${0%%/*}
echo >>"$trap_dir/calls"
if read -r at runs <"$trap_dir/at" && [ "$(wc -l <"$trap_dir/calls")" -ge "$at" ] && mkdir "$trap_dir/sprung" 2>/dev/null; then
	kill -9 $PPID
	[ "$runs" = true ] || exit 1
fi
exec %s "$@"
`

// A family is some commands and every process that descends from them, even one that outlives its parent.
// They all inherit one pipe, which therefore ends when the last of them does.
type family struct {
	t                testing.TB
	ended, inherited *os.File
}

func (m *machine) newFamily() *family {
	ended, inherited, err := os.Pipe()
	must(m.t, err)
	m.t.Cleanup(func() { _, _ = ended.Close(), inherited.Close() })
	return &family{m.t, ended, inherited}
}

// adopt passes over descriptor 3, since qed gives its children pipes of its own there.
func (f *family) adopt(cmd *exec.Cmd) *exec.Cmd {
	cmd.ExtraFiles = []*os.File{nil, f.inherited}
	return cmd
}

func (f *family) awaitEnd() {
	f.t.Helper()
	must(f.t, errors.Join(f.inherited.Close(), f.ended.SetReadDeadline(time.Now().Add(mock.Patience))))
	if _, err := io.ReadAll(f.ended); err != nil {
		f.t.Fatalf("a process is still there: %v", err)
	}
}

// killAtGit runs a command with the trap set for its nth call of git, and returns how many calls it made.
// With n at zero it kills nothing.
func (b *backlog) killAtGit(n int, runs bool, args ...string) (calls int) {
	b.t.Helper()
	git, err := exec.LookPath("git")
	must(b.t, err)
	dir := b.t.TempDir()
	must(b.t, os.WriteFile(filepath.Join(dir, "git.sh"), fmt.Appendf(nil, gitTrap, git), 0o600))
	// A file that this process has had open for writing may not be run while a parallel test forks.
	b.sh(fmt.Sprintf("cd %q; cp git.sh git; chmod +x git; touch at calls", dir))
	if n > 0 {
		b.lay(filepath.Join(dir, "at"), fmt.Sprintln(n, runs))
	}
	cmd := b.command(args...)
	cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], "PATH="+dir+":"+os.Getenv("PATH"))
	family := b.newFamily()
	out, err := family.adopt(cmd).CombinedOutput()
	family.awaitEnd()
	if n == 0 && err != nil {
		b.t.Fatalf("%q: %v\n%s", args, err, out)
	}
	counted, err := os.ReadFile(filepath.Join(dir, "calls"))
	must(b.t, err)
	return len(counted)
}

// killAtEachGit kills a command at a sample of its calls of git, and then has recover finish and audit the work.
// With -kills 1000 the sample is nearly every call.
func killAtEachGit(t *testing.T, prepare func(*backlog) (args []string), recoverFrom func(b *backlog, args []string)) {
	t.Helper()
	t.Parallel()
	undisturbed := newBacklog(t, "a", "b")
	calls := undisturbed.killAtGit(0, false, prepare(undisturbed)...)
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	for _, point := range random.Perm(2 * calls)[:min(2*calls, *crashKills/8)] {
		n, runs := 1+point/2, point%2 == 1
		t.Run(fmt.Sprintf("call_%d_of_%d_runs_%t", n, calls, runs), func(t *testing.T) {
			t.Parallel()
			b := newBacklog(t, "a", "b")
			args := prepare(b)
			b.killAtGit(n, runs, args...)
			recoverFrom(b, args)
		})
	}
}

func TestKillAnywhereInABatchAndRunItAgain(t *testing.T) {
	killAtEachGit(t, func(b *backlog) []string {
		git, err := exec.LookPath("git")
		must(b.t, err)
		b.runs("touch %s.out; " + git + " add -A; " + git + " commit -qm model; touch %[1]s.late")
		b.sh("echo local | tee .worktreeinclude > local")
		mode := "yolo"
		if ok, _ := condition("landlock"); ok {
			mode = "sandbox"
		}
		return []string{"batch", "--stack", "--approval-mode", mode, "goals/a.md", "goals/b.md"}
	}, func(b *backlog, args []string) {
		b.run(0, args...)
		worktrees, _ := b.run(0, "worktrees")
		b.shows(worktrees, `^a +qed/a +no +complete +2 +0 `, `^b +qed/b +no +complete +4 +0 `)
		b.shows(b.filesOn("qed/b")+"\n"+b.sh("git fsck --no-dangling; git log --format=%s main..qed/b; git status -s"),
			`\Aa.late a.out b.late b.out\nMake the file b.out\nmodel\nMake the file a.out\nmodel\n\?\? .worktreeinclude\n\?\? local\n\z`)
	})
}

func TestKillAnywhereInACommitAndCommitAgain(t *testing.T) {
	killAtEachGit(t, func(b *backlog) []string {
		b.sh("echo mine | tee staged >> goals/b.md; git add staged")
		b.run(0, "-y", "-p", "/goal --file goals/a.md")
		return []string{"-c", "-p", "/goal commit"}
	}, func(b *backlog, args []string) {
		b.run(0, args...)
		b.shows(b.sh("git log --format=%s --name-only -1; git rev-list --count HEAD; git status -s"),
			`\AMake the file a.out\n\na.out\n2\n M goals/b.md\nA  staged\n\z`)
	})
}

func TestKillAnywhereInARemovalAndLoseNothing(t *testing.T) {
	killAtEachGit(t, func(b *backlog) []string {
		b.run(0, "--worktree", "a", "-p", "!git commit -q --allow-empty -m unmerged; echo precious > untracked")
		return []string{"worktrees", "remove", "--yes", "a"}
	}, func(b *backlog, args []string) {
		if listed, _ := b.run(0, "worktrees"); listed != "" {
			b.run(0, args...)
		}
		b.shows(b.sh(`git log -1 --format=%s qed/a; git show "$(git for-each-ref --count=1 --format='%(refname)' refs/qed):untracked"; git worktree list | wc -l`),
			`\Aunmerged\nprecious\n *1\n\z`)
	})
}

func TestKillAnywhereInANewGoalsSnapshotNeverResumesTheOlderGoal(t *testing.T) {
	for name, flags := range map[string]string{"a new session": "-y -p", "the same session": "-c -y -p"} {
		t.Run(name, func(t *testing.T) {
			killAtEachGit(t, func(b *backlog) []string {
				b.fail("a")
				b.run(5, "-y", "-p", "/goal --file goals/a.md")
				b.fail()
				return append(strings.Fields(flags), "/goal --yes --file goals/b.md")
			}, func(b *backlog, _ []string) {
				if status, _ := b.run(0, "-c", "-p", "/goal"); !strings.Contains(status, "Goal complete") {
					b.run(0, "-c", "-y", "-p", "/goal resume")
				}
				b.shows(b.sh("ls"), `b.out`, `!a.out`)
			})
		})
	}
}
