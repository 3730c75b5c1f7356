package main_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// plugins describes the provider processes that were started in the workspace.
func (b *backlog) plugins() []string {
	return slices.DeleteFunc(processesIn("cwd", b.workspace), func(line string) bool { return !strings.Contains(line, " __provider ") })
}

// awaitOnlySharedPlugin returns its process id.
func (b *backlog) awaitOnlySharedPlugin() (pid int) {
	b.t.Helper()
	must(b.t, eventually("the shared plugin alone", func() bool {
		running := b.plugins()
		if len(running) != 1 || !strings.Contains(running[0], "shared-openai") {
			return false
		}
		_, err := fmt.Sscan(strings.Replace(running[0], ":", " ", 1), &pid)
		return err == nil
	}))
	return pid
}

func newHeldBacklog(t *testing.T) *backlog {
	if runtime.GOOS != "linux" {
		t.Skip("this test needs /proc")
	}
	t.Parallel()
	b := newBacklog(t, "a", "b")
	b.runs("{ env; ls -l /proc/self/fd/; } > ~/%s.inherited; touch ~/%[1]s.began; until test -e ~/go; do sleep 0.02; done; touch %[1]s.out")
	return b
}

func TestTheGoalsOfABatchShareAPluginThatTheirCommandsCannotReach(t *testing.T) {
	b := newHeldBacklog(t)
	b.batch(0, "--bg -j 2 goals/a.md goals/b.md")
	b.awaitBegun("a", "b")
	b.awaitOnlySharedPlugin()
	// Whatever runs the tests may have left sockets of its own open.
	inherited, usual := b.sh("cat ~/a.inherited"), b.sh("ls -l /proc/self/fd/")
	if strings.Contains(inherited, "QED_SHARED_PLUGIN") || strings.Count(inherited, "socket:") > strings.Count(usual, "socket:") {
		t.Errorf("a command inherited the connection:\n%s", inherited)
	}
	b.sh("touch ~/go")
	table, _ := b.batch(0, "-j 2 goals/a.md goals/b.md")
	b.shows(table, `^a +complete`, `^b +complete`)
}

func TestGoalsGoOnWhenTheirSharedPluginDies(t *testing.T) {
	b := newHeldBacklog(t)
	batch := b.command("batch", "-y", "-j", "2", "goals/a.md", "goals/b.md")
	must(t, batch.Start())
	b.awaitBegun("a", "b")
	must(t, syscall.Kill(b.awaitOnlySharedPlugin(), syscall.SIGKILL))
	b.sh("touch ~/go")
	must(t, batch.Wait())
	if b.filesOn("qed/a") != "a.out" || b.filesOn("qed/b") != "b.out" {
		t.Errorf("the branches hold %q and %q", b.filesOn("qed/a"), b.filesOn("qed/b"))
	}
}
