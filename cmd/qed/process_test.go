package main_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// parents maps each living process to its parent.
func parents(t *testing.T) map[int]int {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	must(t, err)
	table := map[int]int{}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) == 3 && f[2][0] != 'Z' {
			pid, err := strconv.Atoi(f[0])
			must(t, err)
			table[pid], err = strconv.Atoi(f[1])
			must(t, err)
		}
	}
	return table
}

func TestThePluginDiesWithTheHost(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	m := newMachine(t)
	m.model.Script("worker say 'Half an ans' hang")
	host := m.command("-p", "hello")
	must(t, host.Start())
	must(t, m.model.Await(mock.Worker, 1))

	var children []int
	for pid, parent := range parents(t) {
		if parent == host.Process.Pid {
			children = append(children, pid)
		}
	}
	must(t, host.Process.Kill())
	_ = host.Wait() // It reports the kill.
	if len(children) == 0 {
		t.Fatal("the request came from no subprocess")
	}
	must(t, eventually("the plugin has exited", func() bool {
		living := parents(t)
		return !slices.ContainsFunc(children, func(pid int) bool { _, ok := living[pid]; return ok })
	}))
}
