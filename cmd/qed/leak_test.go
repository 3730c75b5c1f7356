package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// processesIn describes the processes whose link, "cwd" or "exe", leads into dir. Without /proc it finds none.
func processesIn(link, dir string) (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if target, err := os.Readlink(filepath.Join(process, link)); err == nil && strings.HasPrefix(target+"/", dir+"/") {
			line, _ := os.ReadFile(filepath.Join(process, "cmdline"))
			found = append(found, fmt.Sprintf("%s: %.200s", filepath.Base(process), bytes.ReplaceAll(line, []byte{0}, []byte(" "))))
		}
	}
	return found
}

// noProcessIn has to wait, since the children of a killed run end a moment after it.
func noProcessIn(link, dir string) error {
	var left []string
	if eventually("", func() bool { left = processesIn(link, dir); return left == nil }) != nil {
		return fmt.Errorf("processes were left behind: %q", left)
	}
	return nil
}

func TestTheHarnessSeesAProcessLeftBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test needs /proc")
	}
	m := newMachine(t)
	stray := exec.CommandContext(t.Context(), "sleep", "600")
	stray.Dir = m.workspace
	must(t, stray.Start())
	if found := processesIn("cwd", filepath.Dir(m.workspace)); len(found) != 1 || !strings.HasPrefix(found[0], fmt.Sprint(stray.Process.Pid, ":")) {
		t.Errorf("found %q, want process %d", found, stray.Process.Pid)
	}
	must(t, stray.Process.Kill())
	_ = stray.Wait() // It reports the kill.
}
