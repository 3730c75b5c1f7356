package main_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/browser"
	"github.com/qed/qed/cmd/qed/internal/mock"
)

// The files named web_* drive qed serve in a browser. Add -args -screenshots=FOLDER to see what they saw.

const (
	allowButton = "#panel [value=allow]"
	fixLeap     = `worker say 'The century rule is missing.' call edit '{"file_path": "leap.sh", "old_string": "[ $((year % 4)) -eq 0 ]", ` +
		`"new_string": "[ $((year % 400)) -eq 0 ] || { [ $((year % 4)) -eq 0 ] && [ $((year % 100)) -ne 0 ]; }"}' usage 1200 80` + "\n"
	finishes = "worker complete 'It is done.' usage 1400 30\nverifier accept 'The pinned check passed, and the change adds the century rule.'\n"

	draftFields = `"outcome": "The tests pass.", "done_when": [{"text": "exits 0", "command": "sh test.sh"}], "protect": ["test.sh"], ` +
		`"must_not": "skip tests", "budget": "[ASSUMPTION] 10 turns", "on_block": "say why"`
	wholeDraft         = "{" + draftFields + "}"
	draftWithAQuestion = "{" + draftFields + `, "questions": [{"question": "Which years?", "options": [{"label": "all"}, {"label": "recent"}]}]}`
)

// A site is a run of qed serve.
type site struct {
	*machine
	cmd     *exec.Cmd
	address string
}

// newCalendar is a machine whose workspace has a script with a fault, and its test.
func newCalendar(t *testing.T) *machine {
	t.Parallel()
	m := newMachine(t)
	m.workspace = filepath.Join(m.workspace, "calendar")
	must(t, os.CopyFS(m.workspace, os.DirFS("../../host/internal/demo/project")))
	return m
}

func (m *machine) serve(args ...string) site {
	m.t.Helper()
	// A browser is slow, so this has no limit on time but the test's own.
	cmd := exec.CommandContext(context.Background(), filepath.Join(binDir, "qed"), append([]string{"serve"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = m.workspace, m.env, &stderr
	stdout, err := cmd.StdoutPipe()
	must(m.t, err)
	must(m.t, cmd.Start())
	s := site{machine: m, cmd: cmd}
	m.t.Cleanup(func() {
		s.stop(syscall.SIGTERM)
		if err := m.model.Faults(); err != nil || stackTrace.MatchString(stderr.String()) {
			m.t.Errorf("%v\n%s", err, &stderr)
		}
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	must(m.t, err)
	s.address = strings.TrimSpace(address)
	return s
}

func (s site) stop(signal syscall.Signal) {
	if s.cmd.ProcessState == nil {
		must(s.t, s.cmd.Process.Signal(signal))
		must(s.t, s.cmd.Process.Signal(syscall.SIGCONT))
		_ = s.cmd.Wait() // It reports the signal.
	}
}

type page struct{ browser.Chromium }

func (s site) browse() page {
	need(s.t, "chromium")
	return page{browser.StartChromium(s.t)}.at(s)
}

func (p page) at(s site) page {
	p.Go(s.address)
	p.See("#mode", "")
	p.Await(`document.querySelector("#mode").textContent`)
	return p
}

func (p page) anotherTab(s site) page { return page{p.NewTab()}.at(s) }

func (p page) say(text string) {
	p.Fill("#message", text)
	p.Press(browser.Enter)
}

func (p page) idle() {
	p.Await(`document.querySelector("#stop").hidden && !document.querySelector("#outbox").hasChildNodes()`)
}

// provesLeap sets a Goal through the form, allows its edit and reviews it, in any browser.
func provesLeap(m *machine, b browser.Tab, look func(name string)) {
	m.model.Script(fixLeap + finishes)
	b.Click("#open-goals")
	b.Press("Fix leap.sh so that the tests pass\tsh test.sh\t\ttest.sh")
	b.Fill("#set-form [aria-label=Turns]", "9")
	look("form")
	b.Click("#set-goal")
	b.See("#panel .added", "year % 400")
	b.See("#usage", "/9 turns")
	look("permission")
	b.Click(allowButton)
	b.See(".card[data-status=complete]", "The pinned check passed")
	b.See("#usage", "2.7k")
	look("complete")

	b.Click("#open-review")
	b.See(".run.failed", "Before: failed with exit code 1")
	b.See(".run.passed", "After: passed")
	b.Click(".check summary")
	b.See(".outputs pre", "not ok 3 - year 1900")
	b.See(".outputs pre", "\nok 3 - year 1900")
	b.See(".file .removed", "year % 4")
	look("review")
	b.Click("#views [value=receipt]")
	b.See("#document", "Goal verified complete")
	look("receipt")
}

func TestWebShellTakesANewcomerFromAFirstMessageToAReview(t *testing.T) {
	m := newCalendar(t)
	m.env = append(m.env, "OPENAI_MODEL=")
	s := m.serve()
	p := s.browse()
	p.Await(`location.search === "" && document.cookie === ""`)
	p.Look("first")

	p.Press("hello\r")
	p.See("#panel legend", "Which provider?")
	p.Holds("#message", "hello")
	p.Miss("body", "--model")
	// Behind the picker a message and a change of mode wait, in plain sight.
	m.model.Script("worker say 'Hello yourself.'")
	p.say("hello")
	p.Click("#mode")
	p.Click("#modes [value=default]")
	p.See("#queued", "hello")
	p.See("#queued", "/approval-mode default")
	for _, choice := range []string{"openai", mock.Model} {
		p.Click("#panel [value=" + choice + "]")
		p.Click(allowButton)
	}
	p.See(".answer", "Hello yourself.")
	p.Miss("#queued *", "")

	p.Click("#open-goals")
	p.Press("anything")
	p.Click("#set-goal")
	p.See("#goals-problem", "needs a trusted folder")
	p.Click("#goals-problem button")
	p.Miss("#goals-problem", "")
	p.Fill("#set-form [aria-label=Objective]", "")
	p.Click("#close-goals")
	provesLeap(m, p.Tab, p.Look)

	p.Click("#views [value=set]")
	p.Holds("#set-form [aria-label=Objective]", "")
	p.Holds("#set-form [aria-label=Checks]", "")
	s.stop(syscall.SIGINT)
	p.See("#behind", "qed has stopped")
}

func TestWebShellInFirefox(t *testing.T) {
	m := newCalendar(t)
	program := "firefox-esr"
	if _, err := exec.LookPath("firefox"); err == nil {
		program = "firefox"
	}
	need(t, program)
	s := m.serve("--trust")
	b := browser.StartFirefox(t, program)
	b.Go(s.address)
	b.See("#workspace", "calendar")
	m.model.Script(`worker say '| a | b |\n|---|---|\n| 1 | 2 |\n' hang`)
	b.Click("#mode")
	b.Click("#modes [value=default]")
	b.Press("a table\r")
	b.See("#writing td", "2")
	b.Click("#scroller")
	b.Press(browser.Escape + "a draft")
	b.See(".answer td", "2")
	b.Go(s.address)
	b.Holds("#message", "a draft")
	m.model.Fresh()
	provesLeap(m, b, func(name string) { b.Picture("firefox-" + name) })
}

func TestWebShellWithLlamaServer(t *testing.T) {
	t.Parallel()
	need(t, "chromium")
	l := startLlama(t)
	m := l.machine(t, "chat", "none")
	// The model has no sense of its own, so each provider's grammar dictates what it writes.
	dictating := func(grammar string) string {
		return jsonText(map[string]any{
			"baseUrl": l.origin + "/v1", "apiKeyEnv": "LLAMA_API_KEY",
			"options": map[string]string{"tool_choice": "none", "grammar": "root ::= " + grammar},
		})
	}
	m.userSettings(`{"model": {"name": "words:tiny"}, "providers": {"words": %s, "asks": %s, "drafts": %s}}`,
		dictating(`([b-z]{5} " "){30}`), dictating(strconv.Quote(draftWithAQuestion)), dictating(strconv.Quote(wholeDraft)))
	m.lay("test.sh", "exit 1")
	p := m.serve("--trust").browse()
	p.Value(`new MutationObserver(() => window.streamed ||= writing.textContent)` +
		`.observe(writing, {childList: true, subtree: true})`)
	p.say("/goal --max-turns 1 say something")
	p.Await(`window.streamed && document.querySelector(".answer")?.textContent.length > 170`)
	p.See("#status", "usage limited")
	p.Await(`/\d(\.\d)?k\/.* tokens/.test(usage.textContent)`)
	p.Look("llama")

	p.say("/model asks:tiny")
	p.say("/goal-draft make the tests pass")
	p.Click("#panel [value=all]")
	p.Click(`#panel [value="Replace it"]`)
	p.say("/model drafts:tiny")
	p.See("#model", "drafts:tiny")
	p.Click(allowButton)
	p.See("#panel dd", "Outcome: The tests pass.\nDone when:")
}
