package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A machine is a scratch home folder and workspace, and the paths of their settings files.
type machine struct {
	testing.TB
	home, workspace                              string
	user, qwenUser, project, qwenProject, system string
}

func newMachine(t testing.TB) *machine {
	if _, err := os.Lstat(systemFile); err == nil {
		t.Skip(systemFile + " would take part in the test")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "TMPDIR" && name != "CI" {
			t.Setenv(name, "")
		}
	}
	m := &machine{TB: t, home: root + "/home", workspace: root + "/work", system: root + "/system.json"}
	m.user, m.qwenUser = m.home+"/.qed/settings.json", m.home+"/.qwen/settings.json"
	m.project, m.qwenProject = m.workspace+"/.qed/settings.json", m.workspace+"/.qwen/settings.json"
	must(t, os.Mkdir(m.workspace, 0o755))
	t.Setenv("HOME", m.home)
	t.Setenv("QED_SYSTEM_SETTINGS", m.system)
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) write(path, content string) {
	m.Helper()
	must(m, os.MkdirAll(filepath.Dir(path), 0o755))
	must(m, os.WriteFile(path, []byte(content), 0o644))
}

func (m *machine) read(path string) string {
	m.Helper()
	data, err := os.ReadFile(path)
	must(m, err)
	return string(data)
}

func (m *machine) loadWith(o Options) *Settings {
	m.Helper()
	if o.Workspace == "" {
		o.Workspace = m.workspace
	}
	s, err := Load(o)
	must(m, err)
	return s
}

func (m *machine) load() *Settings {
	m.Helper()
	return m.loadWith(Options{Trust: true})
}

// refuses checks that loading fails with an error that holds every part.
func (m *machine) refuses(o Options, parts ...string) {
	m.Helper()
	o.Workspace, o.Trust = m.workspace, true
	if _, err := Load(o); err == nil || !holds(err.Error(), parts...) {
		m.Errorf("Load: %v; want an error with %q", err, parts)
	}
}

func holds(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func warned(s *Settings, parts ...string) bool {
	return slices.ContainsFunc(s.Warnings, func(w string) bool { return holds(w, parts...) })
}

func (m *machine) wantWarning(s *Settings, parts ...string) {
	m.Helper()
	if !warned(s, parts...) {
		m.Errorf("warnings %q; want one with %q", s.Warnings, parts)
	}
}

// same compares values as JSON, which reads well in a failure.
func (m *machine) same(got, want any) {
	m.Helper()
	if compact(got) != compact(want) {
		m.Errorf("\n got %s\nwant %s", compact(got), compact(want))
	}
}

// row is several values to compare at once.
type row = []any
