package main_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/creack/pty"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// during runs a new Goal, and calls look while the nth worker request waits at the gate "look".
func (m cramped) during(n int, look func()) (stdout string) {
	m.t.Helper()
	var out strings.Builder
	cmd := m.command("--trust", "-y", "-p", "/goal read the page")
	cmd.Stdout = &out
	must(m.t, cmd.Start())
	must(m.t, m.model.Await(mock.Worker, n))
	look()
	m.model.Release("look")
	_ = cmd.Wait() // The card on stdout says how it ended.
	return out.String()
}

func TestAFailureWithRoomShowsOnlyWhileActive(t *testing.T) {
	m := newCramped(t)
	m.turn(due)
	m.fold("No.")
	m.model.Script("worker status 401 after look")
	last := m.during(3, func() { m.want(m.card(), "^Goal active", "checkpoint failed.*unusable reply", "!stalled") })
	m.want(last, "^Goal paused", "!checkpoint failed")
}

func TestAStreakShowsUntilTheGoalIsComplete(t *testing.T) {
	m := newCramped(t)
	m.turn(overflowed)
	m.turn(0)
	m.fold("No.", "times", "2")
	m.model.Script("worker call get_goal '{}'\nworker status 401 after look")
	last := m.during(6, func() { m.want(m.card(), "^Goal active", "checkpoint 2/3 stalled.*unusable reply") })
	m.want(last, "^Goal paused", "checkpoint 2/3 stalled.*unusable reply")
	m.want(m.sent(mock.Worker, 6), `^tool: .*"checkpointStalls":2,"lastCheckpointFailure":"unusable reply`)

	// No checkpoint stands between a proposal and its verdict.
	m.succeed("e1")
	m.want(m.card(), "^Goal complete", "!stalled|unusable")
}

func TestThePillShowsTheStreak(t *testing.T) {
	m := newCramped(t)
	m.turn(overflowed)
	m.fold("No.")
	m.pause()

	m.model.Script("worker hang always")
	m.model.Fresh() // The REPL has two tools that the headless runs lacked.
	repl := m.command("--trust", "-y", "-c")
	repl.Env = append(repl.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(repl, &pty.Winsize{Rows: 40, Cols: 120})
	must(t, err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	for _, step := range [][2]string{{"Goal paused", "/goal resume\r"}, {"goal checkpoint 1/3 stalled", "/quit\r"}} {
		if !regexp.MustCompile(step[0]).MatchReader(screen) {
			t.Fatalf("%q never showed", step[0])
		}
		_, err := terminal.WriteString(step[1])
		must(t, err)
	}
	_, _ = screen.WriteTo(io.Discard) // A terminal ends with an error.
	must(t, m.judge(0, repl.Wait(), ""))
}

func TestThreeStallsStopTheGoalAndResumeStartsAfresh(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pages  int
		queue  func(cramped)
		reason string
	}{
		"capacity": {150, func(m cramped) {
			m.fold(many(32, claim("Read.", "e1")))
			m.fold(many(32, claim("Read.", "c1")), "always")
		}, "capacity.*Narrow the objective"},
		"unusable reply": {overflowed, func(m cramped) { m.fold("No.", "times", "3") }, "unusable reply.*will not help"},
		"rate limit":     {overflowed, func(m cramped) { m.fold("", "status", "429", "times", "3") }, "no answer.*rate-limited"},
		"outage":         {overflowed, func(m cramped) { m.fold("", "status", "503", "times", "3") }, "no answer.*unreachable"},
		"the last one counts": {overflowed, func(m cramped) {
			m.fold("No.", "times", "2")
			m.fold("bad field", "status", "400")
		}, "no answer.*error in the check.*bad field"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newCramped(t)
			m.turn(c.pages)
			m.turn(0)
			m.turn(0)
			c.queue(m)
			m.want(m.work(4, "read the page").field("goal"), `"limitKind":"evidence_catalog"`, `"checkpointStalls":3`, `"lastReason":".*`+c.reason)
			m.want(m.card(), `^Goal usage_limited \(evidence_catalog\)`, "checkpoint 3/3 stalled")
			calls := len(m.model.Requests(mock.Checkpointer))
			if calls > 3*8 {
				t.Errorf("three checks made %d calls, at most eight each", calls)
			}

			m.turn(0)
			m.want(m.succeed("e1").field("goal"), "!(?i)checkpoint")
			m.want(m.sent(mock.Verifier, 1), `^evidence: .*"id":"e1"`)
			if len(m.model.Requests(mock.Checkpointer)) > calls {
				t.Error("the old window was checked again after resume")
			}
		})
	}
}

func TestARequestTooLargeStopsTheGoalAtOnce(t *testing.T) {
	m := newCramped(t)
	m.turn(due)
	m.fold("prompt is too long", "status", "400", "always")
	m.want(m.work(4, "read the page").field("goal"), `"limitKind":"checkpoint_request"`, `"lastCheckpointFailure":".*one record`, "!checkpointStalls")
	m.want(m.card(), "checkpoint failed.*one record")
	m.turn(0)
	m.want(m.succeed("e1").field("goal"), "!(?i)checkpoint")
}

func TestUnreadableEvidenceClearsTheFailureAndKeepsTheStreak(t *testing.T) {
	m := newCramped(t)
	m.turn(overflowed)
	m.fold("No.")
	m.model.Script("worker say On. after look")
	last := m.during(3, func() {
		files, err := filepath.Glob(filepath.Join(m.qedHome, "sessions", "*.jsonl"))
		must(t, err)
		data, err := os.ReadFile(files[0])
		must(t, err)
		must(t, os.WriteFile(files[0], bytes.Replace(data, []byte(`"evidence":1,`), []byte(`"evidence"?1,`), 1), 0o600))
	})
	m.want(last, `^Goal usage_limited`, `could not be read.*\.jsonl`, "checkpoint 1/3 stalled$")
}

func TestTheFailureIsOneShortLine(t *testing.T) {
	m := newCramped(t)
	m.turn(due)
	m.fold("first\nsecond\x1b[2J\a"+strings.Repeat("é", 900), "status", "400")
	failure := m.pause().field("goal.lastCheckpointFailure")
	if !strings.Contains(failure, "first second") || utf8.RuneCountInString(failure) > 500 || strings.ContainsFunc(failure, unicode.IsControl) {
		t.Errorf("the failure is %q", failure)
	}
}
