package main_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func TestADeadPluginIsStartedAgain(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	m := newMachine(t)
	m.model.Script("worker say 'Half an ans' hang\nworker complete done\nverifier accept fine")
	var stderr strings.Builder
	host := m.command("--trust", "-p", "/goal tidy up")
	host.Stderr = &stderr
	must(t, host.Start())
	must(t, m.model.Await(mock.Worker, 1))
	for pid, parent := range parents(t) {
		if parent == host.Process.Pid {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	err := host.Wait()
	must(t, m.judge(0, err, stderr.String()))
	if !strings.Contains(stderr.String(), "trying again") {
		t.Errorf("the wait was not shown in\n%s", &stderr)
	}
}

// A limit on the size of files stands in for the disk. It grows until the whole Goal fits.
func TestAFullDiskAtAnyPointStopsTheGoalAndSaysWhy(t *testing.T) {
	t.Parallel()
	// Each record is padded past a block of the limit, so that each is the one to fail in some run.
	padding := strings.Repeat("x", 512)
	m := newMachine(t)
	m.model.Script("worker run 'echo " + padding + "' complete " + padding + " always\nverifier accept " + padding + " always")
	sh, err := exec.LookPath("sh")
	must(t, err)
	wasSet := false
	for blocks := 1; blocks < 100; blocks++ {
		must(t, os.RemoveAll(m.qedHome))
		m.model.Fresh()
		cmd := m.command("--trust", "-y", "-p", "/goal --check 'echo "+padding+"' tidy up")
		cmd.Path, cmd.Args = sh, append([]string{"sh", "-c", `ulimit -f $0; exec "$@"`, strconv.Itoa(blocks)}, cmd.Args...)
		out, err := cmd.CombinedOutput()
		if err == nil {
			if card, _ := m.run(0, "-c", "-p", "/goal"); !strings.HasPrefix(card, "Goal complete") {
				t.Errorf("with %d blocks it reported success, but stored\n%s", blocks, card)
			}
			return
		}
		// Until the Goal itself fits, nothing runs and there is nothing to resume.
		wasSet = wasSet || strings.Contains(string(out), "Goal active")
		if !wasSet && m.judge(1, err, string(out)) == nil && strings.Contains(string(out), "annot save the session") {
			continue
		}
		if m.judge(5, err, string(out)) != nil || !strings.Contains(string(out), "annot save the session") {
			t.Fatalf("with %d blocks: %v\n%s", blocks, err, out)
		}
		m.model.Fresh()
		m.run(0, "--trust", "-y", "-c", "-p", "/goal resume")
	}
	t.Fatal("the Goal never fitted")
}
