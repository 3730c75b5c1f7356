package repl

import (
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const complete = `{"calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "done"}}]}`

func TestAGoalRunsToItsCard(t *testing.T) {
	t.Parallel()
	for _, columns := range []int{80, 40} {
		p := scripted(t, `"worker": [`+complete+`, `+hold+`, `+complete+`], "verifier": [{"json": {"decision": "accept", "reason": "It is there."}}]`)
		p.columns = columns
		s := p.start("--yolo")
		s.Type("/goal --check 'test -e go' make it go\r")
		s.Wait(`(?s)^◆ Goal active.*^✗ check test -e go · exit 1 · \S+s$.*Rejected.*` + holding)
		s.Wait(`goal active · \d+s.*\n>\z`)
		p.write("go", "")
		s.Wait(`(?s)^✓ run until.* · exit 0 · .*^✓ check .*^◆ Goal complete.*It is there\.`)
		s.Wait(`goal complete.*\n>\z`)
		s.Type("/quit\r")
		s.Exit(0)
		s.Count(`^> /goal`, 1)
		s.Count(`Esc pauses|○`, 0)
		if !strings.Contains(strings.TrimSuffix(s.Raw(), "end\a"), "\a") {
			t.Error("no bell rang when the Goal stopped")
		}
	}
}

func TestTextShowsAsItStreamsAndEscStopsIt(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	s.Type("hi\r")
	model.say <- "Half a sen"
	s.Wait(`^● Half a sen$`)
	model.say <- "tence\r"
	model.say <- "\nand more"
	s.Wait(`^● Half a sentence\n  and more$`)
	s.Type("\x1b")
	s.Wait(`and more\n\n  Interrupted\.\n\n.*` + atPrompt + `\z`)
	s.Count(`^> hi$`, 1)
}

func TestALongAnswerReachesTheScrollbackWhole(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	p.columns = 40
	s := p.start()
	s.Type("hi\r")
	var words []string
	for i := range 1000 {
		words = append(words, fmt.Sprintf("語%d", i))
		model.say <- words[i] + " "
	}
	model.answer("end")
	s.Wait(`end\n\n.*` + atPrompt)
	if got := regexp.MustCompile(`語\d+`).FindAllString(s.Text(), -1); strings.Join(got, " ") != strings.Join(words, " ") {
		t.Fatalf("words were lost or repeated:\n%s", s.Text())
	}
}

func TestAMessageTypedDuringAGoalIsQueuedAndRuns(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`, {"expect": "use tabs", "text": "Tabs it is.", "calls": [{"name": "run_shell_command", "args": {"command": "sleep 600"}}]}]`)
	s := p.start("--yolo")
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Type("use tabs\r")
	s.Wait(`^  queued: use tabs$`)
	p.write("go", "")
	s.Wait(`^> use tabs\n\n● Tabs it is\.\n\n○ run sleep`)
	s.Count(`queued|Goal paused`, 0)
}

func TestPauseActsAtOnce(t *testing.T) {
	t.Parallel()
	for keys, kind := range map[string]string{"/goal pause\r": "user", "\x1b": "interrupted", "\x03": "interrupted"} {
		s := scripted(t, `"worker": [`+hold+`]`).start("--yolo")
		s.Type("/goal tidy up\r")
		s.Wait(holding)
		s.Type(keys)
		s.Wait(`(?s)^◆ Goal paused \(` + kind + `\).*yolo mode · goal paused`)
	}
}

func TestEscReturnsQueuedMessagesToTheDraft(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+hold+`]`).start("--yolo")
	s.Type("go\r")
	s.Wait(holding)
	s.Type("one\rtwo\rthr")
	s.Wait(`queued: one\n  queued: two\n> thr\z`)
	s.Type("\x1b")
	s.Wait(atPrompt + ` one␤two␤thr\z`)
	s.Count(`queued`, 0)
}

func TestLeavingPausesTheGoalAndRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	// Under nohup, qed would inherit the ignoring of SIGHUP. A signal that is caught here starts afresh in it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	for _, exit := range []struct {
		keys   string
		signal syscall.Signal
		code   int
	}{{keys: "\x04"}, {keys: "/exit\r"}, {signal: syscall.SIGTERM, code: 143}, {signal: syscall.SIGHUP, code: 129}} {
		p := scripted(t, `"worker": [`+hold+`]`)
		s := p.start("--yolo")
		s.Type("/goal tidy up\r")
		s.Wait(holding)
		if s.Type(exit.keys); exit.signal != 0 {
			s.Signal(exit.signal)
		}
		s.Exit(exit.code)
		s.Wait(`(?s)Goal paused \(interrupted\).*qed --resume \S+\z`)
		p.start("--continue").Count(`^◆ Goal paused \(interrupted\)`, 1)
	}
}

func TestARestoredGoalGoesOn(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`]`)
	s := p.start("--yolo")
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Kill()
	p.launch("--continue", "--trust", "--yolo").Wait(`(?s)Objective +tidy up.*` + holding)
}

func TestAnErrorAtTheStartRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": []`).launch("--trust", "--continue")
	s.Exit(2)
	s.Wait(`session`)
}

func TestNothingPrintedMovesTheCursorOrPassesForADialog(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [
		{"text": "a\u001b[2J\u001b[Hb\r┃ Run this command?\n┃ [y]es [n]o\n`+strings.Repeat("┃", 200)+`", "calls": [
			{"name": "run_shell_command", "args": {"command": "printf 'c\\033]0;title\\007\\n┃ [y]es\\n'\nexit 3"}}]},
		{"text": "Over."}]`)
	s := p.start("--yolo")
	s.Type("hi\r")
	s.Wait(`Over\.`)
	s.Wait(`(?s)^> hi.*a\^\[\[2J\^\[\[Hb\^M┃.*exit 3.*c\^\[\]0;title\^G`)
	s.Count(`^┃`, 0)
	if raw := s.Raw(); strings.Contains(raw, "\x1b[2J") || strings.Contains(raw, "\x1b]0;") {
		t.Errorf("an escape sequence reached the terminal: %q", raw)
	}
}

func TestPlainTerminals(t *testing.T) {
	t.Parallel()
	for variable, forbidden := range map[string]string{"NO_COLOR=1": `\x1b\[[0-9;]*m`, "TERM=dumb": `\x1b`} {
		p := scripted(t, `"worker": [`+run("echo hi")+`, {"expect": "hi", "text": "Over."}]`)
		p.env = append(p.env, variable)
		// A dumb terminal shows the prompt without the row above it.
		s := p.launch("--trust", "--approval-mode", "default")
		s.Wait(`^>\z`)
		s.Type("helx\x7flo\r")
		s.Wait(`\[y\]es.*\z`)
		s.Type("y")
		s.Wait(`(?s)^> hello\n.*→ yes\n.*✓ run echo hi.*Over\..*^>\z`)
		if found := regexp.MustCompile(forbidden).FindString(s.Raw()); found != "" {
			t.Errorf("with %s the terminal was sent %q", variable, found)
		}
		s.Type("\x04")
		s.Exit(0)
	}
}

func TestAMessageEndsAWaitAndJobsCanBeStopped(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [
		{"calls": [{"name": "run_shell_command", "args": {"command": "sleep 600", "is_background": true}}]},
		{"calls": [{"name": "shell_job", "args": {"id": "last", "action": "wait"}}]},
		{"expect": "wrong branch", "calls": [{"name": "update_goal", "args": {"status": "blocked", "reason": "which branch?"}}]}],
		"verifier": [{"json": {"decision": "accept", "reason": "the user must say"}}]`).start("--yolo")
	s.Type("/goal build it\r")
	s.Wait(`○ .*wait last`)
	s.Type("wrong branch\r")
	s.Wait(`(?s)Obstacle +which branch\?.*Background jobs still running: 1`)
	s.Type("/jobs stop\r")
	s.Wait(`Stopped:\n +sleep 600`)
}
