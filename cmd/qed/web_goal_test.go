package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/browser"
	"github.com/qed/qed/cmd/qed/internal/mock"
)

func field(form, label string) string { return fmt.Sprintf("#%s-form [aria-label=%q]", form, label) }

// pausedGoal types a Goal, and pauses it in its first turn.
func (p page) pausedGoal(m *machine, line string) {
	asked := len(m.model.Requests(mock.Worker))
	m.model.Fresh()
	m.model.Script("worker hang")
	p.say(line)
	must(m.t, m.model.Await(mock.Worker, asked+1))
	p.Click("#stop")
	p.See("#status", "paused")
	p.idle()
}

func (p page) goals(view string) {
	p.Click("#open-goals")
	p.Click("#views [value=" + view + "]")
}

func TestWebShellEditsOnlyWhatTheFormShows(t *testing.T) {
	m := newCalendar(t)
	s := m.serve("--trust")
	p := s.browse()
	p.pausedGoal(m, "/goal --check 'true\nsh test.sh' --protect test.sh fix it")

	// What was typed and abandoned is gone, and what was typed in New stays.
	p.goals("edit")
	p.Fill(field("edit", "Checks"), "")
	p.Fill(field("edit", "Protected paths"), "")
	p.Click("#views [value=set]")
	p.Press("another")
	p.Fill(field("set", "Tokens"), "-1")
	p.Click("#views [value=edit]")
	p.Holds(field("edit", "Checks"), "")
	p.Press(browser.Escape)
	p.goals("edit")
	p.Holds(field("edit", "Checks"), "true\nsh test.sh")
	p.Click("#save-goal")
	p.See("#goals-problem", "nothing to save")

	p.Fill(field("edit", "Checks")+":nth-of-type(2)", "test -f leap.sh")
	p.Fill(field("edit", "Protected paths")+":nth-of-type(2)", "nothing/*.go")
	p.Click("#save-goal")
	p.See("#edit-form [data-name=protect] .fault", "matches no file")
	p.Look("edit")
	p.Fill(field("edit", "Protected paths")+":nth-of-type(2)", "")

	other := p.anotherTab(s)
	other.say("/goal edit fix it today")
	p.See("#objective", "fix it today")
	p.Click("#save-goal")
	p.See("#goals-problem", "the Goal has changed")
	p.Holds(field("edit", "Objective"), "fix it today")
	p.Click("#save-goal")
	p.Miss("#goals", "")
	result, _ := m.beside(0, "-c", "-o", "json", "-p", "/goal")
	mustHold(t, result, `"objective":"fix it today"`, `"checks":["true\nsh test.sh","test -f leap.sh"]`, `"protect":["test.sh"]`)

	p.goals("edit")
	other.say("/goal edit fix it now")
	p.Holds(field("edit", "Objective"), "fix it now")
	p.Click("#views [value=set]")
	p.Holds(field("set", "Objective"), "another")
	p.Fill(field("set", "Turns"), "many")
	p.Click("#set-goal")
	p.See(".limits .fault", "Turns: this takes a whole number")
	p.Fill(field("set", "Turns"), "")
	m.model.Fresh()
	m.model.Script("worker hang")
	p.Click("#set-goal")
	p.See("#objective", "another")
	p.See(".card", "Limits")
	must(t, m.model.Await(mock.Worker, 2))

	p.goals("status")
	p.DoubleClick("#verbs [value=clear]")
	p.See("#clear-for-good:enabled", "")
	p.See("#status", "active")
	p.Click("#clear-for-good")
	p.See("#status", "No Goal")
}

func TestWebShellLetsADraftedGoalBeEditedAndResumedWithMoreTurns(t *testing.T) {
	m := newCalendar(t)
	m.model.Script(`side say '` + draftWithAQuestion + `'
		side say '` + wholeDraft + `'
		worker say 'Thinking.'
		worker say 'Out of turns.'`)
	p := m.serve("--trust", "-y").browse()
	p.say("/goal-draft make the tests pass")
	p.Click("#panel [value=all]")
	p.Click(allowButton)
	p.See("#panel dd", "Outcome: The tests pass.\nDone when:")
	p.Look("proposal")
	p.Press(browser.Enter)
	p.Click("#panel [value=edit]")
	p.See(field("set", "Objective"), "Must not: skip tests")
	p.Holds(field("set", "Checks"), "sh test.sh")
	p.Fill(field("set", "Objective"), "Make the tests pass.")
	p.Fill(field("set", "Turns"), "1")
	p.Click("#set-goal")
	p.See("#status", "usage limited")

	p.goals("status")
	p.Look("status")
	m.model.Script(strings.TrimSpace(fixLeap) + " after go\n" + finishes)
	p.Fill(field("resume", "Turns"), "7")
	p.Click("#verbs [value=resume]")
	p.See("#status", "active")
	p.Await(`/\/(7|8|9) turns/.test(usage.textContent)`)
	p.goals("receipt")
	p.See("#document", "Goal not complete: active")
	m.model.Release("go")
	p.See("#document", "Goal verified complete")
}

func TestWebShellShowsAllOfAStoppedSessionAndWhyNothingRuns(t *testing.T) {
	m := newCalendar(t)
	m.model.Script("worker complete 'too soon'\n" + fixLeap + "worker hang")
	s := m.serve("--trust", "-y")
	p := s.browse()
	p.say("/goal --check 'sh test.sh' fix it")
	must(t, m.model.Await(mock.Worker, 3))
	p.Click("#stop")
	p.idle()
	p.goals("status")
	p.Click("#verbs [value=undo]")
	p.See("#panel", "Put these files back?")
	p.Await(`document.activeElement.id === "panel"`)
	p.Press("yes\r")
	p.See(".notice", "Undone.")
	m.model.Fresh()
	m.model.Script("worker hang")
	p.Click("#go-on")
	must(t, m.model.Await(mock.Worker, 4))
	p.See("#status", "active")
	const kinds = `[...transcript.children].map(e => e.matches(".card") ? e.dataset.status : e.textContent).join("\n")`
	before := p.Value(kinds)
	mustHold(t, before, "not ok 3 - year 1900", "century rule", "To get them back")
	s.stop(syscall.SIGKILL)

	p.at(m.serve("-c", "-y"))
	p.See("#held", "Nothing runs: this folder is not trusted")
	if after := p.Value(kinds); !strings.HasPrefix(after, before) {
		t.Errorf("the transcript was:\n%s\n\nand is:\n%s", before, after)
	}
	p.Look("held")
	p.Click("#trust")
	p.See("#held", "until you resume")
	m.model.Fresh()
	m.model.Script("worker hang")
	p.Click("#go-on")
	p.See("#status", "active")
	must(t, m.model.Await(mock.Worker, 5))
}

// commitWorkspace makes the workspace a repository with one commit, and returns a way to run git in it.
func (m *machine) commitWorkspace() (git func(args ...string) string) {
	git = func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = m.workspace, m.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			m.t.Fatalf("git %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	git("init", "-q", "-b", "main")
	git("config", "user.name", "Tester")
	git("config", "user.email", "tester@example.com")
	git("add", ".")
	git("commit", "-qm", "Start")
	return git
}

func TestWebShellReviewsEveryFileOfALargeChangeAndCommitsIt(t *testing.T) {
	m := newCalendar(t)
	git := m.commitWorkspace()
	names := []string{"a.txt", "b b.txt", "c.txt", "d é.txt", "e.txt"}
	m.model.Script(`worker run 'for f in "` + strings.Join(names, `" "`) + `"; do seq -f "line %g of $f" 6000 > "$f"; done; echo "exit 0" > test.sh'` + "\n" + finishes)
	p := m.serve("--trust", "-y").browse()
	p.say("/goal --check 'sh test.sh' write five files")
	p.Click("#open-review")
	p.See(".findings li", "test.sh")
	p.See("h3", "6 changed files")
	p.Look("findings")
	for _, name := range names {
		file := fmt.Sprintf("#document [data-path=%q]", name)
		p.Click(file + " summary")
		p.Await(fmt.Sprintf(`(rows => rows.length === 6000 && rows.every(e => e.textContent.endsWith(%s)))([...document.querySelectorAll(%s)])`,
			browser.Quote(" of "+name+"\n"), browser.Quote(file+" .added")))
		p.Click(file + " summary")
	}
	p.Click(".actions [value=commit]")
	p.Miss("#goals", "")
	p.See("#transcript", "Committed")
	mustHold(t, git("show", "--stat", "HEAD"), "write five files", "6 files changed")

	m.lay("a.txt", "changed later")
	p.Click("#open-review")
	p.See(".card .banner", "Files have changed since the verdict")
	p.Press(browser.Escape)
	p.say("/goal diff")
	p.Await(`document.querySelectorAll("#transcript .file").length === 6`)
}

func TestWebShellStartsAGoalInAWorktreeAndWatchesIt(t *testing.T) {
	m := newCalendar(t)
	git := m.commitWorkspace()
	m.model.Script(strings.TrimSpace(fixLeap) + " after go\n" + finishes)
	s := m.serve("--trust")
	p := s.browse()
	p.AllowNotifications()
	p.Click("#open-sessions")
	p.Click("#new-in-worktree")
	p.Press("Fix leap.sh\tsh test.sh")
	p.Fill(field("set", "Worktree"), "no/../good name")
	p.Click("#set-goal")
	p.See("[data-name=worktree] .fault", "name")
	p.Fill(field("set", "Worktree"), "leap")
	p.Click("#set-goal")
	p.Await(`location.search.startsWith("?session=")`)
	p.See("#objective", "Fix leap.sh")
	p.See("#branch", "qed/leap")

	// From the server's own session the other one is listed, asks for the user, and is opened.
	p.Click("#open-sessions")
	p.Click(`.session[href="/"]`)
	p.See("#status", "No Goal")
	p.Click("#open-sessions")
	p.See(".session", "running")
	p.See("#notifying", "You are notified")
	p.Value(`(window.told = [], window.Notification = class extends Notification { constructor(title, o) { super(title, o); told.push(title + ": " + o.body) } })`)
	m.model.Release("go")
	p.See("#need-you", "1")
	p.See(".session", "qed/leap")
	p.Await(`told.join() === "qed needs you: Fix leap.sh"`)
	p.Look("sessions")
	other := p.anotherTab(s)
	other.Click("#open-sessions")
	other.Click(".session[data-status=blocked]")
	other.See("#transcript", "not ok 3 - year 1900")
	other.Click(allowButton)
	other.See("#status", "complete")
	p.Await(`told.at(-1) === "Goal complete: Fix leap.sh"`)
	p.See(".session[data-status=complete]", "qed/leap · ")
	p.See(".session[data-status=complete]", "k tokens")
	other.idle()
	other.Click("#open-review")
	other.See(".file .added", "year % 400")
	mustHold(t, git("show", "qed/leap"), "year % 400")
	if script, err := os.ReadFile(filepath.Join(m.workspace, "leap.sh")); err != nil || strings.Contains(string(script), "400") {
		t.Errorf("the checkout has changed: %v\n%s", err, script)
	}
}

func TestWebShellOpensAStoppedSessionAndANewOne(t *testing.T) {
	m := newCalendar(t)
	m.model.Script("worker say 'An earlier answer.'")
	m.run(0, "-p", "an earlier question")
	s := m.serve("--trust")
	p := s.browse()
	p.say("/resume")
	p.Click("#panel [type=radio]")
	p.Click(allowButton)
	p.See(".answer", "An earlier answer.")

	id, _ := strings.CutPrefix(p.Value("location.search"), "?session=")
	must(t, syscall.Kill(m.processOf(id), syscall.SIGTERM))
	p.See("#problem", "process has ended")
	p.Click("#reconnect")
	p.Miss("#connection", "")
	m.model.Fresh()
	m.model.Script("worker say 'A later answer.'")
	p.say("a later question")
	p.See(".answer", "A later answer.")

	p.say("/new")
	p.See("#welcome", "")
	m.model.Fresh()
	m.model.Script("worker say 'A new answer.'")
	p.Await(`document.querySelector("#mode").textContent`)
	p.say("a new question")
	p.See(".answer", "A new answer.")
	s.stop(syscall.SIGTERM)
	p.See("#problem", "qed has stopped")
}

func TestWebShellWatchesAGoalOfABatchToItsReview(t *testing.T) {
	m := newCalendar(t)
	m.lay("leap.md", "---\ncheck: sh test.sh\n---\nFix leap.sh\n")
	m.commitWorkspace()
	m.model.Script(strings.TrimSpace(fixLeap) + " after go\n" + finishes)
	p := m.serve("--trust").browse()
	batch := m.command("batch", "--trust", "-y", "leap.md")
	must(t, batch.Start())
	p.Click("#open-sessions")
	p.See(".session[data-status=active]", "qed/leap")
	p.Click(".session[data-status=active]")
	p.See("#transcript", "not ok 3")
	m.model.Release("go")
	// Its process ends with the Goal, and a tab that is watching does not hold the batch up.
	must(t, batch.Wait())
	p.See("#status", "complete")
	p.Click("#open-review")
	p.See(".file .added", "year % 400")
}
