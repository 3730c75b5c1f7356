package repl

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/repl/ptytest"
)

const finishing = `{"calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "done"}}]}],
	"verifier": [{"json": {"decision": "accept", "reason": "shown beyond doubt"}}]`

// script runs qed without a terminal, and returns what it printed.
func (p *project) script(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).Output()
	if err != nil {
		p.t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p *project) inBackground(args ...string) (id string) {
	p.t.Helper()
	id = strings.Fields(p.script(append(args, "--bg", "--trust", "-m", "replay:script.json")...))[0]
	// A test that fails half way must not leave the session running.
	p.t.Cleanup(func() { _ = p.command("send", id, "/quit").Run() })
	return id
}

// awaitListed waits for the list of sessions to match. A session that is slow to tell its state is listed as running.
func (p *project) awaitListed(pattern string) {
	p.t.Helper()
	for deadline := time.Now().Add(ptytest.Patience); ; {
		listed := p.script("sessions")
		if regexp.MustCompile(pattern).MatchString(listed) {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("the sessions were never listed as %s:\n%s", pattern, listed)
		}
	}
}

func (p *project) attach(args ...string) *ptytest.Screen {
	return ptytest.Start(p.t, p.command(append([]string{"attach"}, args...)...), p.columns)
}

func TestAttachShowsTheTranscriptAndTheDialogAndLeavingDoesNotPause(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"text": "First I look.", "calls": [{"name": "glob", "args": {"pattern": "*"}}]}, `+hold+`,
		{"expect": "use tabs", "text": "Tabs it is."}, `+finishing)
	id := p.inBackground("-p", "/goal tidy up")

	s := p.attach()
	s.Wait(`(?s)> /goal tidy up.*First I look\..*Run this command\?.*\[y\]es`)
	p.awaitListed(id + `.* waiting +active`)
	s.Type("y\r")
	s.Wait(holding)
	s.Type("use tabs\r")
	s.Wait(`queued: use tabs`)
	s.Type("/quit\r")
	s.Exit(0)
	s.Wait(`(?s)goes on in the background.*qed attach\s+` + id)

	p.write("go", "")
	if ended := p.script("wait", id); !strings.Contains(ended, "complete: shown beyond doubt") {
		t.Errorf("wait printed %q", ended)
	}
	s = p.attach(id)
	s.Wait(`(?s)> use tabs.*Tabs it is\..*Goal complete.*` + atPrompt)
	s.Type("\x04")
	s.Exit(0)
}

func TestDetachLetsTheGoalGoOnWithItsModeAndItsQueuedMessage(t *testing.T) {
	t.Parallel()
	// The new process plays the script from its start, with the queued message as its first turn.
	p := scripted(t, `"worker": [`+hold+`, `+finishing)
	s := p.start("--yolo")
	s.Type("/detach\r")
	s.Wait(`Only an active Goal`)
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Type("use tabs\r")
	s.Wait(`queued: use tabs`)
	s.Type("/detach\r")
	s.Exit(0)
	s.Wait(`qed attach\s+\S+\z`)
	words := strings.Fields(s.Text())
	id := words[len(words)-1]
	t.Cleanup(func() { _ = p.command("send", id, "/quit").Run() })

	s = p.attach(id)
	s.Wait(`(?s)> use tabs.*○ run until`)
	s.Count(`Goal paused|Not sent`, 0)
	p.write("go", "")
	s.Wait(`(?s)Goal complete.*yolo mode`)
	s.Until("a request for a notification", func() bool { return strings.Contains(s.Raw(), "\x1b]9;qed: the Goal is complete\x1b\\") })
	s.Type("\x04")
	s.Exit(0)
}

func TestSkillNamedDetachKeepsItsName(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": []`)
	if err := os.MkdirAll(filepath.Join(p.dir, ".qed", "skills"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.write(".qed/skills/detach.lua", `return { description = "d", run = function(ctx) ctx.print("HEAD is detached") end }`)
	s := p.start()
	s.Type("/detach\r")
	s.Wait(`(?s)HEAD is detached.*` + atPrompt)
	s.Type("/qed:detach\r")
	s.Wait(`Only an active Goal`)
}

func TestAttachResumesAGoalWhoseProcessWasKilled(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("test -e killed || { touch killed; kill -9 $PPID; sleep 60; }")+`, `+finishing)
	id := p.inBackground("--yolo", "-p", "/goal tidy up")
	if out, err := p.command("wait", id).Output(); err == nil || !strings.Contains(string(out), "stopped before its Goal did") {
		t.Fatalf("wait: %v, %q", err, out)
	}
	if listed := p.script("sessions"); !strings.Contains(listed, "stopped") {
		t.Errorf("the session is not listed as stopped:\n%s", listed)
	}
	s := p.attach()
	s.Wait(`(?s)Goal complete.*yolo mode`)
	s.Type("\x04")
	s.Exit(0)
}

func TestAnAttachedREPLSaysWhenTheSessionsProcessHasGone(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("until test -e go; do sleep 0.02; done; kill -9 $PPID")+`]`)
	id := p.inBackground("--yolo", "-p", "/goal tidy up")
	s := p.attach(id)
	s.Wait(holding)
	p.write("go", "")
	s.Exit(1)
	s.Wait(`process has ended`)
}

func TestAttachMakesTheCommitThatAVerifiedGoalStillLacks(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("touch made $(git rev-parse --git-common-dir)/refs/heads/qed/a.lock")+`, `+finishing)
	sh := func(line string) {
		if out, err := p.program("sh", "-c", line).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	sh("git init -q && git config user.name test && git config user.email test@example.com && git add . && git commit -qm first")
	id := p.inBackground("--yolo", "--worktree", "a", "-p", "/goal tidy up")
	if out, err := p.command("wait", id).Output(); err == nil {
		t.Fatalf("wait succeeded: %s", out)
	}
	sh("rm .git/refs/heads/qed/a.lock")
	s := p.attach(id)
	s.Wait(`Committed \w+ to the branch qed/a`)
	s.Type("\x04")
	s.Exit(0)
	sh("git cat-file -e qed/a:made")
}

func TestLeavingAnAttachedREPLLeavesItsQuestionOpen(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`]`)
	s := p.attach(p.inBackground("-p", "/goal tidy up"))
	s.Wait(`(?s)Run this command\?.*\[y\]es`)
	s.Type("\x04")
	s.Exit(0)
	s.Wait(`not answered`)
	p.awaitListed(`waiting`)
}

func TestACommandsQuestionDoesNotOutlastTheTerminalThatTypedIt(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`, `+finishing)
	id := p.inBackground("--yolo", "-p", "/goal tidy up")
	s := p.attach(id)
	s.Wait(holding)
	s.Type("/goal do something else\r")
	s.Wait(`Replace the unfinished Goal`)
	s.Type("\x04")
	s.Exit(0)
	if card := p.script("send", id, "/goal"); !strings.Contains(card, "tidy up") {
		t.Errorf("the Goal was not kept:\n%s", card)
	}
	p.write("go", "")
	p.script("wait", id)
}
