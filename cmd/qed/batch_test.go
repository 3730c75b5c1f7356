package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// A backlog is a trusted repository with Goal files. The Goal in goals/NAME.md is to make the file NAME.out.
type backlog struct {
	project
	mu sync.Mutex
	// failing are the Goals whose requests get no usable answer, and asked counts each one's requests.
	failing []string
	asked   map[string]int
	// work is what the model runs, with %s for the name.
	work string
}

var fileToMake = regexp.MustCompile(`Make the file ([\w-]+)\.out`)

func newBacklog(t testing.TB, names ...string) *backlog {
	t.Helper()
	b := &backlog{project: project{newMachine(t)}, asked: map[string]int{}, work: "touch %s.out"}
	b.lay("../home/.gitconfig", "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n")
	for _, name := range names {
		b.lay("goals/"+name+".md", fmt.Sprintf("---\ncheck: test -e %s.out\n---\nMake the file %[1]s.out\n", name))
	}
	b.sh("git init -q && " + commitAll + " && qed trust")
	b.respond(b.answer)
	return b
}

func (b *backlog) answer(kind mock.Kind, body []byte) delta {
	if kind == mock.Verifier {
		return decides("accept", "The file is there.")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	goals := fileToMake.FindAllSubmatch(body, -1)
	name := string(goals[len(goals)-1][1])
	b.asked[name]++
	switch {
	case slices.Contains(b.failing, name):
		return says("Nothing comes to mind.")
	case bytes.Contains(body, []byte("made-42")):
		return proposes(b.asked[name])
	}
	return callsTool(b.asked[name], "run_shell_command", map[string]any{"command": fmt.Sprintf(b.work, name) + "; echo made-$((6*7))"})
}

// fail sets the Goals that make no progress, and returns how often each has asked the model since the last call.
func (b *backlog) fail(names ...string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	asked := fmt.Sprint(b.asked)
	b.failing, b.asked = names, map[string]int{}
	return asked
}

// runs sets what the model runs. It takes the lock because the model's server is already listening.
func (b *backlog) runs(command string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.work = command
}

func (b *backlog) batch(code int, args string) (stdout, stderr string) {
	b.t.Helper()
	return b.run(code, strings.Fields("batch -y "+args)...)
}

func (b *backlog) filesOn(branch string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(b.sh("git diff --name-only main "+branch)), " ")
}

func TestABatchGoesOnPastAFailureAndResumesIt(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b", "c")
	const all = "-j 2 goals/a.md goals/b.md goals/c.md"
	b.fail("a")
	table, progress := b.batch(5, all)
	b.shows(table, `^GOAL +STATUS +SPEND +BRANCH +FINDINGS`, `^a +paused +\S+.* qed/a`, `^b +complete .* qed/b`, `^c +complete .* qed/c`, `^a: 3 turns in a row`)
	b.shows(progress, `b: started`, `b: complete`)

	b.fail()
	table, progress = b.batch(0, all)
	b.shows(table+progress, `^a +complete`, `a: resumed`, `b: skipped`, `git merge qed/a`)
	if asked := b.fail(); asked != "map[a:2]" || b.filesOn("qed/a") != "a.out" || b.filesOn("qed/c") != "c.out" {
		t.Errorf("the second run asked %s, and the branches hold %q and %q", asked, b.filesOn("qed/a"), b.filesOn("qed/c"))
	}

	// A Goal that is merged and removed stays done, while a file that has changed is a new Goal.
	b.sh("git merge -q qed/a && qed worktrees remove a")
	_, refused := b.run(2, "send", regexp.MustCompile(`(?m)^(\S+) .* qed/a `).FindStringSubmatch(b.sh("qed sessions"))[1], "/goal")
	b.shows(refused, `worktree .* has been removed`)
	b.lay("goals/b.md", "Make the file other.out")
	table, _ = b.batch(0, "--json "+all)
	var rows []struct{ Name, Status, Branch string }
	must(t, json.Unmarshal([]byte(table), &rows))
	if asked := b.fail(); asked != "map[other:2]" || fmt.Sprint(rows) != "[{a complete } {b complete qed/b} {c complete qed/c}]" {
		t.Errorf("the third run asked %s, and ended as %v", asked, rows)
	}
}

func TestAWorktreesGoalFileNeedNotBeCommitted(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.lay("goals/a.md", "Make the file edited.out")
	b.run(0, "--worktree", "a", "-y", "-p", "/goal --file goals/a.md")
	b.shows(b.filesOn("qed/a"), `^edited.out$`)
}

func TestAGoalWhoseSetUpFailedIsSetByTheNextResume(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	_, failure := b.run(1, "--worktree", "a", "-y", "-p", "/goal --setup 'ls ~/ready' --file goals/a.md")
	_, notice := b.run(0, "-c", "-p", "/goal")
	b.sh("touch ~/ready")
	b.run(0, "-c", "-y", "-p", "/goal resume")
	b.shows(failure+notice+b.filesOn("qed/a"), `its set-up .* failed`, `has not begun: Make the file`, `^a.out$`)
}

func TestAWorktreesFreshCopyLacksWhatItsCommitWill(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.sh("echo local | tee .worktreeinclude > local")
	_, progress := b.run(5, "--worktree", "a", "-y", "-p", "/goal --fresh --check 'test -e local' --file goals/a.md")
	b.shows(progress, `Rejected`, `fresh copy`)
}

func TestABatchChecksEveryFileBeforeItStartsAny(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.lay("typo.md", "---\nchek: true\n---\nDo it\n")
	b.lay("other/a.md", "Do it\n")
	b.lay("unguarded.md", "---\nprotect: missing/**\n---\nDo it\n")
	b.lay("denied.md", "---\ncheck: rm x\n---\nDo it\n")
	b.lay(".qed/settings.json", `{"permissions": {"deny": ["Bash(rm *)"]}}`)
	_, problems := b.batch(2, "goals/a.md typo.md other/a.md gone.md unguarded.md denied.md")
	b.shows(problems, `typo.md:2: `, `other/a.md: .*rename`, `gone.md: `, `unguarded.md: .*missing`, `denied.md: .*denied`)
	for args, want := range map[string]string{"": "name the Goal files", "-j 0 goals/a.md": "-j", "--stack -j 2 goals/a.md": "one at a time"} {
		_, problems = b.batch(2, args)
		b.shows(problems, want)
	}
	b.sh("qed trust --revoke")
	_, problems = b.batch(2, "goals/a.md")
	b.shows(problems+b.sh("git branch"), `trusted`, `!qed/a`)
}

func TestAStackBuildsOnTheGoalBeforeAndStopsAtAFailure(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b", "c")
	const all = "--stack goals/a.md goals/b.md goals/c.md"
	b.fail("b")
	table, _ := b.batch(5, all)
	b.shows(table+b.sh("git branch"), `^a +complete`, `^b +paused`, `^c +not started`, `!qed/c`)
	b.fail()
	table, _ = b.batch(0, all)
	b.shows(table, `git merge qed/c`, `!git merge qed/a`)
	if files := b.filesOn("qed/c"); files != "a.out b.out c.out" {
		t.Errorf("the last branch holds %s", files)
	}

	// Once the first Goal has been changed and run again, merging the last branch is no longer enough.
	b.lay("goals/a.md", "Make the file other.out")
	table, _ = b.batch(0, all)
	b.shows(table, `^b: its branch lacks the latest commits of qed/a`, `git merge qed/a`, `!git merge qed/b`, `git merge qed/c`)
}

// hold makes each Goal's command leave NAME.began in the home folder, and wait there for the file "go".
func (b *backlog) hold() {
	b.runs("touch ~/%s.began; until test -e ~/go; do sleep 0.02; done; touch %[1]s.out")
}

func (b *backlog) awaitBegun(names ...string) {
	b.t.Helper()
	must(b.t, eventually("the Goals have begun", func() bool {
		return slices.Equal(strings.Fields(b.sh("cd; ls | sed -n 's/.began//p'")), names)
	}))
}

func TestAnInterruptedBatchPausesItsGoalsAndStartsNoMore(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b", "c")
	b.hold()
	var table bytes.Buffer
	cmd := b.command("batch", "-y", "-j", "2", "goals/a.md", "goals/b.md", "goals/c.md")
	cmd.Stdout = &table
	must(t, cmd.Start())
	b.awaitBegun("a", "b")
	must(t, cmd.Process.Signal(syscall.SIGINT))
	must(t, b.judge(130, cmd.Wait(), ""))
	b.shows(table.String(), `^a +paused`, `^b +paused`, `^c +not started`)
}

func TestABatchRunAgainWaitsForTheGoalsThatOutlivedIt(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b")
	b.hold()
	first := b.command("batch", "-y", "goals/a.md", "goals/b.md")
	must(t, first.Start())
	b.awaitBegun("a")
	must(t, first.Process.Kill())
	_ = first.Wait()

	second := b.command("batch", "-y", "-j", "2", "goals/a.md", "goals/b.md")
	must(t, second.Start())
	b.awaitBegun("a", "b")
	b.sh("touch ~/go")
	must(t, second.Wait())
	if asked := b.fail(); asked != "map[a:2 b:2]" || b.filesOn("qed/a") != "a.out" {
		t.Errorf("the Goals asked %s, and the first one's branch holds %q", asked, b.filesOn("qed/a"))
	}
}

func TestABackgroundBatchSaysThatAGoalsProcessDiedAndGoesOn(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b")
	b.hold()
	family := b.newFamily()
	b.finish(0, family.adopt(b.command("batch", "--bg", "-y", "goals/a.md", "goals/b.md")))
	b.awaitBegun("a")
	must(t, syscall.Kill(b.processOf(b.onlySession()), syscall.SIGKILL))
	b.awaitBegun("a", "b")
	b.sh("touch ~/go")
	family.awaitEnd()
	b.shows(b.sh("cat $QED_HOME/batches/*"), `^a +unfinished`, `^b +complete`, `^a: (its process|the session) ended before`, `/goal report`)
}

func TestABackgroundBatchOutlivesItsStarterAndWaitsForAnswers(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a", "b")
	b.lay("bad.md", "---\nchek: true\n---\nDo it\n")
	b.batch(2, "--bg goals/a.md bad.md")

	started, _ := b.run(0, "batch", "--bg", "goals/a.md", "goals/b.md")
	for _, name := range []string{"a", "b"} {
		var waiting []string
		must(t, eventually(name+" waits for an answer", func() bool {
			listed, _ := b.run(0, "sessions")
			waiting = regexp.MustCompile(`(?m)^(\S+) .* waiting .* qed/` + name).FindStringSubmatch(listed)
			return waiting != nil
		}))
		b.run(0, "send", waiting[1], "/goal pause")
	}
	log := regexp.MustCompile(`go to (.*)`).FindStringSubmatch(started)[1]
	closingTable := regexp.MustCompile(`FINDINGS\na +paused.*\nb +paused`)
	must(t, eventually("the batch has ended with both Goals paused", func() bool { return closingTable.MatchString(b.sh("cat '" + log + "'")) }))

	b.batch(0, "--bg -j 2 goals/a.md goals/b.md")
	table, _ := b.batch(0, "goals/a.md goals/b.md")
	b.shows(table+b.filesOn("qed/b"), `^a +complete`, `^b +complete`, `^b.out$`)
}
