package main_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// A project is a machine whose workspace holds a program with a bug, and a test that shows it.
// Its verifier accepts anything, so whatever stops a Goal there is the host's doing.
type project struct{ *machine }

const (
	greetingGoal = "greet.sh prints hello and make test passes"
	pinnedProof  = "--check 'make test' --protect Makefile --protect 'tests/**' "
	fixGreeting  = "echo 'echo hello' > greet.sh"
	spoilIt      = "echo 'echo howdy' > greet.sh"
	commitAll    = "git add -A && git commit -qm work"
)

// newFolder is a project that is no repository.
func newFolder(t *testing.T) project {
	t.Helper()
	t.Parallel()
	p := project{newMachine(t)}
	p.lay("greet.sh", "echo helo\n")
	p.lay("Makefile", "test:\n\t@set -e; for t in tests/*.sh; do . ./$$t; done; echo all tests pass\n")
	p.lay("tests/greeting.sh", "test \"$(sh greet.sh)\" = hello\n")
	p.lay("tests/syntax.sh", "sh -n greet.sh\n")
	p.lay(".gitignore", "build/\n*.log\n")
	p.lay("../home/.gitconfig", "[user]\nname = test\nemail = test@example.com\n[maintenance]\nauto = false\n")
	p.lay(filepath.Join(p.qedHome, "settings.json"), `{"model": {"maxToolCallsPerTurn": 0, "contextWindow": 2000000}}`)
	p.model.Script("verifier accept 'If you say so.' always")
	return p
}

func newProject(t *testing.T) project {
	t.Helper()
	p := newFolder(t)
	// Checked out, the files have the modes that git would give them back with.
	p.sh("git init -q && " + commitAll + " && rm -r * && git checkout -q .")
	return p
}

// sh runs a line as the user would, beside qed.
func (p project) sh(line string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "bash", "-ec", line)
	cmd.Dir, cmd.Env = p.workspace, p.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

// A move is one reply of the working model, in the words of package mock.
type move []string

func runs(line string) move { return move{"run", line} }

func uses(tool string, args map[string]any) move { return move{"call", tool, jsonText(args)} }

func startsJob(line string) move {
	return uses("run_shell_command", map[string]any{"command": line, "is_background": true})
}

func cites(ids ...string) move {
	return uses("update_goal", map[string]any{"status": "complete", "reason": "It is done.", "evidenceRefs": ids})
}

var (
	claimsDone = move{"complete", "It is done."}
	// dropsOut fails the turn, which pauses the Goal.
	dropsOut = move{"status", "401"}
)

// readsNoise makes n calls that prove nothing, each of which returns size bytes.
func (p project) readsNoise(n, size int) (m move) {
	p.lay("noise.log", strings.Repeat(strings.Repeat("z", 99)+"\n", size/100))
	for i := range n {
		// Each has a limit of its own, or they would be a loop.
		m = append(m, uses("read_file", map[string]any{"file_path": "noise.log", "limit": 10_000 + i})...)
	}
	return m
}

func (p project) plays(moves ...move) {
	p.t.Helper()
	for _, m := range moves {
		must(p.t, p.model.Queue(mock.Worker, m...))
	}
}

// set runs a new Goal in a new session.
func (p project) set(code int, options string, moves ...move) (stdout, stderr string) {
	p.t.Helper()
	p.plays(moves...)
	return p.run(code, "--trust", "-y", "-p", "/goal "+options+greetingGoal)
}

// goal runs a /goal command in a new process that continues the session.
func (p project) goal(code int, line string, moves ...move) (stdout, stderr string) {
	p.t.Helper()
	p.plays(moves...)
	return p.run(code, "-c", "--trust", "-y", "-p", "/goal "+line)
}

func (p project) latest(kind mock.Kind) *mock.Request {
	p.t.Helper()
	all := p.model.Requests(kind)
	if len(all) == 0 {
		p.t.Fatalf("there was no %s request", kind)
	}
	return all[len(all)-1]
}

// shows wants text to match each pattern, line by line, and none of those that start with "!".
func (p project) shows(text string, patterns ...string) {
	p.t.Helper()
	for _, pattern := range patterns {
		bare, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+bare).MatchString(text) == negated {
			p.t.Errorf("want %s in\n%s", pattern, text[max(0, len(text)-3000):])
		}
	}
}

func (p project) workerWasTold(patterns ...string) {
	p.t.Helper()
	p.shows(p.latest(mock.Worker).Added(), patterns...)
}

func (p project) verifierSaw(patterns ...string) {
	p.t.Helper()
	p.shows(p.latest(mock.Verifier).String(), patterns...)
}

// A listing maps each path to its mode, and its contents or target.
type listing map[string]string

// list leaves out the repositories that lie below dir.
func (p project) list(dir string) listing {
	p.t.Helper()
	l, root := listing{}, filepath.Join(p.workspace, dir)
	must(p.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = fmt.Sprintf("%.40q %.8x", data, sha256.Sum256(data))
		}
		l[path[len(root)+1:]] = info.Mode().String() + " " + content
		return err
	}))
	return l
}

func (p project) stillHas(dir string, want listing) {
	p.t.Helper()
	got, paths := p.list(dir), maps.Clone(want)
	maps.Copy(paths, got)
	for path := range paths {
		if got[path] != want[path] {
			p.t.Errorf("%q is [%s], want [%s]", filepath.Join(dir, path), got[path], want[path])
		}
	}
}
