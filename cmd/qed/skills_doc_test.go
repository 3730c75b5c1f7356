package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// withExamples is a machine that has the named files of the pages on skills.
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
	var page []byte
	for _, doc := range []string{"skills.md", "lua.md", "recipes.md"} {
		text, err := os.ReadFile("../../docs/" + doc)
		must(m.t, err)
		page = append(page, text...)
	}
	block := regexp.MustCompile("(?s)```\\w+ title=\"" + regexp.QuoteMeta(name) + "\"\n(.*?)```").FindSubmatch(page)
	if block == nil {
		m.t.Fatalf("the docs have no example titled %s", name)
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

func TestTheDocsExtendGoalDraftAndTestThat(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/goal-draft.lua", ".qed/skills/goal-draft/skill_test.lua")
	m.run(0, "skills", "test", "--trust")
	m.exampleShell(1, "sed -i.old s/CHANGELOG/NEWS/ .qed/skills/goal-draft.lua && qed skills test --trust")
}

// toldAfter gives the model one turn of calls, and returns what it is told of them.
func (m *machine) toldAfter(calls string) string {
	m.t.Helper()
	m.model.Script("worker " + calls + "\nworker say 'Done.'")
	m.run(0, "--trust", "--approval-mode", "auto-edit", "-p", "go")
	requests := m.model.Requests("worker")
	return requests[len(requests)-1].Added()
}

func TestTheDocsFirstSkill(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/build.lua")
	m.lay("Makefile", "all:\n")
	for _, input := range []string{"/build", "/build all"} {
		out, _ := m.run(0, "--trust", "-y", "-p", input)
		mustHold(t, out, "It builds.")
	}
	mustHold(t, m.toldAfter("run 'git push --force'"), "Never force-push.")
}

func TestTheDocsFormatter(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/format.lua", "~/.qed/settings.json")
	told := m.toldAfter(`call write_file '{"file_path":"it''s $a.go","content":"package  a"}' call write_file '{"file_path":"b.go","content":"("}'`)
	mustHold(t, told, "it's $a.go has been formatted", "The formatter failed")
	m.exampleShell(0, `grep -x 'package a' it*.go`)
}

func TestTheDocsGuard(t *testing.T) {
	t.Parallel()
	told := withExamples(t, ".qed/skills/guard.lua").toldAfter("run 'npm install x' run 'pnpm install' run 'git commit -m x --no-verify'")
	mustHold(t, told, "Do not skip it.")
	if strings.Count(told, "This project uses pnpm") != 1 {
		t.Errorf("only npm must be refused:\n%s", told)
	}
}

func TestTheDocsTool(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/todos.lua", "~/.qed/settings.json")
	m.exampleShell(0, "mkdir src && echo '// TODO: mend' > src/a.go && git init -q && git add src")
	mustHold(t, m.toldAfter(`call list_todos '{"folder":"src"}' call list_todos '{"folder":"; touch made"}'`), "src/a.go:1:// TODO: mend", "There are none.")
	m.exampleShell(1, "test -e made")
}

// A script stands in for gh, and a bare repository for the server.
func TestTheDocsPullRequest(t *testing.T) {
	t.Parallel()
	m := withExamples(t, ".qed/skills/pull-request.lua")
	m.exampleShell(0, `git config --global user.name t && git config --global user.email t@example.com &&
		git init -q --bare ../server && git init -q && git remote add origin ../server && git add . && git commit -qm first &&
		printf '#!/bin/sh\nprintf "%%s\\n" "$@" > ../request; echo https://example.com/pull/7\n' > ~/gh && chmod +x ~/gh`)
	m.model.Script(`
		worker call write_file '{"file_path":"hi.txt","content":"hi"}'
		worker complete 'written'
		verifier accept 'the file''s there'`)
	m.exampleShell(0, `PATH=$HOME:$PATH qed --trust -y -p "/goal write Ada's \$(touch made) file" | grep 'Opened https://example.com/pull/7'`)
	m.exampleShell(0, `grep -F "Ada's" ../request && grep -F "s there" ../request && git -C ../server log --all --stat | grep hi.txt && test ! -e made`)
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
