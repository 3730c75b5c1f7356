// Package gittest gives tests a scratch repository, out of reach of the user's own git settings.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Machine is a scratch home with one repository.
type Machine struct {
	T testing.TB
	// Home is for qed's own files, and Checkout is on the branch main.
	Home, Checkout string
}

// New makes a repository whose first commit holds what the shell line writes.
func New(t testing.TB, line string) *Machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	t.Setenv("HOME", root)
	t.Setenv("XDG_CONFIG_HOME", root)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(root, "gitconfig"))
	Must(t, os.WriteFile(filepath.Join(root, "gitconfig"), []byte("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"), 0o600))
	m := &Machine{T: t, Home: filepath.Join(root, "qed home"), Checkout: filepath.Join(root, "my project")}
	Must(t, os.Mkdir(m.Checkout, 0o700))
	m.Sh(m.Checkout, "git init -q; "+line+"; git add -A; git commit -q --allow-empty -m first")
	return m
}

// Sh runs a shell line in dir, and returns what it prints.
func (m *Machine) Sh(dir, line string) string {
	m.T.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.T.Fatalf("%s: %v\n%s", line, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Prints fails the test unless a shell line prints exactly these lines.
func (m *Machine) Prints(dir, line string, want ...string) {
	m.T.Helper()
	if got := m.Sh(dir, line); got != strings.Join(want, "\n") {
		m.T.Errorf("%s printed\n%s\nwant\n%s", line, got, strings.Join(want, "\n"))
	}
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says fails the test unless text holds each of parts.
func Says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
