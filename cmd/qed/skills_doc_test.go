package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// withExamples is a machine that has the named files of docs/skills.md.
func withExamples(t *testing.T, names ...string) *machine {
	t.Helper()
	m := newMachine(t)
	for _, name := range names {
		m.saveExample(name)
	}
	return m
}

func (m *machine) saveExample(name string) {
	m.t.Helper()
	page, err := os.ReadFile("../../docs/skills.md")
	must(m.t, err)
	block := regexp.MustCompile("(?s)```\\w+ title=\"" + regexp.QuoteMeta(name) + "\"\n(.*?)```").FindSubmatch(page)
	if block == nil {
		m.t.Fatalf("docs/skills.md has no example titled %s", name)
	}
	path := filepath.Join(m.workspace, name)
	if rest, personal := strings.CutPrefix(name, "~/.qed/"); personal {
		path = filepath.Join(m.qedHome, rest)
	}
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m.t, os.WriteFile(path, block[1], 0o600))
}

func (m *machine) exampleShell(code int, line string) {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env = m.workspace, m.env
	m.finish(code, cmd)
}

func TestTheDocsOverrideAndItsReplayTest(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/goal-draft.lua", "draft-test.json", "draft-test.sh")
	m.exampleShell(0, "touch Makefile && sh draft-test.sh")
	m.exampleShell(1, "rm -r .qed && sh draft-test.sh")
}

func TestTheDocsSkillRefusesNewlySkippedTests(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/no-new-skips.lua")
	m.exampleShell(0, `echo 't.Skip("old")' > old_test.go && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first`)

	m.model.Script(`
		worker call write_file '{"file_path":"new_test.go","content":"t.Skip()"}'
		worker complete 'done'`)
	if out, _ := m.run(5, "--trust", "--approval-mode", "auto-edit", "-p", "/goal fix the tests"); !strings.Contains(out, "Denied") {
		t.Errorf("the pause does not name the denial:\n%s", out)
	}

	m.saveExample("~/.qed/settings.json")
	m.model.Script(`
		worker call write_file '{"file_path":"new_test.go","content":"mended"}'
		worker complete 'done now'
		verifier accept 'fine'`)
	m.run(0, "--trust", "--approval-mode", "auto-edit", "-c", "-p", "/goal resume")
	if told := m.model.Requests("worker")[2].Added(); !strings.Contains(told, "new_test.go skips more tests") {
		t.Errorf("the next turn was told:\n%s", told)
	}
}

func TestTheDocsSkillDoesNotPassOnCutOutput(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/no-new-skips.lua")
	m.exampleShell(0, `for i in $(seq 300); do echo 't.Skip()' > $(printf %0200d $i); done; git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first`)
	m.model.Script(`worker complete 'done'`)
	if out, _ := m.run(5, "--trust", "-y", "-p", "/goal fix the tests"); !strings.Contains(out, "too many files") {
		t.Errorf("the pause does not name the cut:\n%s", out)
	}
}
