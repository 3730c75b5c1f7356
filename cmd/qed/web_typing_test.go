package main_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/browser"
	"github.com/qed/qed/cmd/qed/internal/mock"
)

const asksColour = `worker call ask_user_question '{"questions": [{"question": "Which colour?", "options": [{"label": "red"}, {"label": "blue"}]}]}'` + "\n"

func (m *machine) awaitDraft(text string) {
	m.t.Helper()
	must(m.t, eventually("the draft is stored", func() bool {
		files, err := filepath.Glob(filepath.Join(m.qedHome, "drafts", "*.json"))
		if err != nil || len(files) == 0 {
			return false
		}
		stored, _ := os.ReadFile(files[0])
		return strings.Contains(string(stored), text)
	}))
}

func TestWebShellKeepsWhatWasTypedOverAReloadAndACrash(t *testing.T) {
	m := newCalendar(t)
	m.model.Script(asksColour)
	s := m.serve("--trust")
	p := s.browse()
	p.say("paint it")
	p.See("#panel", "Which colour?")
	long := strings.Repeat("a long message ", 40) + "and its end"
	p.say(long)
	p.See("#queued", long)
	p.Await(`!outbox.hasChildNodes()`)
	p.Fill("#panel [type=text]", "a pale green")
	p.Fill("#message", "a draft with "+dummyKey)
	p.Reload()
	p.Holds("#panel [type=text]", "a pale green")
	p.Holds("#message", "a draft with "+dummyKey)

	m.awaitDraft("a draft with")
	s.stop(syscall.SIGKILL)
	p.See("#problem", "connection is lost")
	p.See("#queued small", "Not sent")
	p.Miss("#queued small", "Queued")

	p.at(m.serve("--trust", "-c"))
	p.See(".returned", long)
	p.Holds("#message", "a pale green\na draft with [key]")
	p.Click(".unsent button")
	p.See("#message", long)
}

func TestWebShellOpensADraftOfVersion1(t *testing.T) {
	m := newCalendar(t)
	stored, err := os.ReadFile("testdata/draft-v1.json")
	must(t, err)
	// The file's name is part of the format, since it is how a later run finds the draft.
	workspace, err := filepath.EvalSymlinks(m.workspace)
	must(t, err)
	name := fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(workspace)))
	m.lay(filepath.Join(m.qedHome, "drafts", name), string(stored))

	p := m.serve("--trust").browse()
	// The question has gone and the message never arrived, so both come back to the box.
	p.Await(`message.value.split("\n").sort().join("|") === "a pale green|half a thought, café|sent as the server died"`)
	p.Click("#open-goals")
	for label, value := range map[string]string{
		"Objective": "Fix leap.sh", "Checks": "cd .\nsh test.sh", "Protected paths": "test.sh", "Set-up": "make deps",
		"Worktree": "leap", "Turns": "9", "Minutes": "30", "Tokens": "-1", "Dollars": "2.50",
	} {
		p.Holds(field("set", label), value)
	}
	p.Await(`document.querySelector("#set-form [type=checkbox]").checked`)
}

func TestWebShellSendsOnceThroughASuspendedServer(t *testing.T) {
	m := newCalendar(t)
	m.model.Script("worker say 'Heard once.'")
	s := m.serve("--trust")
	p := s.browse()
	// The first try fails after it has been sent, as it does when a connection breaks.
	p.Value(`(real => window.fetch = (url, init) => {
		if (!url.startsWith("/input")) return real(url, init);
		window.fetch = real;
		real(url, init);
		return Promise.reject(new TypeError("lost"));
	})(fetch.bind(window))`)
	must(t, s.cmd.Process.Signal(syscall.SIGSTOP))
	p.say("/tmp is full, please look")
	p.See("#outbox", "Not sent yet")
	must(t, s.cmd.Process.Signal(syscall.SIGCONT))
	p.See(".answer", "Heard once.")
	p.idle()
	p.Holds("#message", "")
	if said := p.Value(`document.querySelectorAll("#transcript .said").length`); said != "1" || len(m.model.Requests(mock.Worker)) != 1 {
		t.Errorf("it was said %s times", said)
	}

	p.say("/goal --chek x fix it")
	p.See(".error", "unknown option")
	p.Holds("#message", "/goal --chek x fix it")
}

func TestWebShellTakesTheKeyboardAsItWasMeant(t *testing.T) {
	m := newCalendar(t)
	m.model.Script(asksColour + asksColour + asksColour + "worker run 'touch made'\nworker say 'Denied, then.'\nworker hang")
	s := m.serve("--trust")
	p := s.browse()
	p.Click("#mode")
	p.Await(`document.activeElement.value === "default"`)
	p.Look("modes")
	p.Press(browser.Down + browser.Down + browser.Down + "yes keep going")
	p.Holds("#message", "yes keep going")
	p.Fill("#message", "")
	p.Click("#mode")
	p.Click("#modes [value=auto-edit]")
	p.Press("yes keep going\r")

	// An answer that is typed at once, one that is pasted, and one that is reached with Tab past a draft.
	p.Await(`document.activeElement.id === "panel"`)
	p.Press("green\r")
	p.Await(`document.querySelectorAll("#transcript .call").length === 1 && document.activeElement.id === "panel"`)
	p.Value(`(data => (data.setData("text/plain", "mauve"), panel.dispatchEvent(new ClipboardEvent("paste", {clipboardData: data, bubbles: true}))))(new DataTransfer())`)
	p.Press("\r")
	p.Await(`document.querySelectorAll("#transcript .call").length === 2 && document.activeElement.id === "panel"`)
	p.Fill("#message", "a draft")
	p.Press("\t" + browser.Down + "\r")

	p.See("#panel", "touch made")
	mustHold(t, m.lastRequest(mock.Worker), "yes keep going", "green", "mauve", `answered "blue"`)
	if commands := p.Value(`[...document.querySelectorAll(".command")].map(e => e.textContent)`); commands != "/approval-mode auto-edit" {
		t.Errorf("the modes applied were %s", commands)
	}
	p.Click("#mode")
	p.Click("#modes [value=plan]")
	p.See("#mode", "plan")
	p.Click(allowButton)
	p.See(".call.failed", "denied")
	p.idle()
	if _, err := os.Stat(filepath.Join(m.workspace, "made")); err == nil {
		t.Error("the command ran in plan mode")
	}

	p.say("/goal think about it")
	must(t, m.model.Await(mock.Worker, 6))
	p.Click("#scroller")
	p.Press(browser.Escape)
	p.See(".card", "paused (interrupted)")
}

func TestWebShellSendsImagesAndKeepsThoseThatAreRefused(t *testing.T) {
	m := newCalendar(t)
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 30, 20))))
	m.lay("shot.png", picture.String())
	m.lay("broken.png", "no image")
	m.model.Script("worker say 'It is black.'")
	p := m.serve("--trust").browse()
	p.Upload("#files", filepath.Join(m.workspace, "shot.png"), filepath.Join(m.workspace, "broken.png"))
	p.Await(`document.querySelector("#images img")?.naturalWidth === 30`)
	p.say("what is this?")
	p.See(".error", "broken.png")
	p.Holds("#message", "what is this?")
	p.Look("images")
	p.Click(`[aria-label="Remove broken.png"]`)
	p.Value(`(data => (data.items.add(new File([Uint8Array.fromBase64("` + base64.StdEncoding.EncodeToString(picture.Bytes()) + `")], "pasted.png", {type: "image/png"})),
		message.dispatchEvent(new ClipboardEvent("paste", {clipboardData: data, bubbles: true}))))(new DataTransfer())`)
	p.Click("#send")
	p.See(".answer", "It is black.")
	p.See(".notice", "pasted.png")
	p.Miss("#images", "")
	if asked := m.lastRequest(mock.Worker); strings.Count(asked, "<png 30x20>") != 2 {
		t.Errorf("want two images in:\n%s", asked)
	}
}

func TestWebShellDropsAnErrorWithItsCause(t *testing.T) {
	m := newCalendar(t)
	m.model.Script(asksColour + "worker say 'Red it is.'")
	s := m.serve("--trust")
	p := s.browse()
	p.say("paint it")
	p.Click(allowButton)
	p.See("#panel .fault", "each question needs an answer")
	p.Click("#open-goals")
	p.See("#behind", "waiting for your answer")
	other := p.anotherTab(s)
	other.Click("#panel [value=red]")
	other.Click(allowButton)
	p.See(".answer", "Red it is.")
	p.Miss(".fault, .banner", "")
}

func TestWebShellShowsAnswersAsTheyStreamAndLeavesTheReaderInPlace(t *testing.T) {
	m := newCalendar(t)
	const stars = "src/**/*.go and lib/**/*.js, 2**8 + 2**4"
	command := "echo " + strings.Repeat("word ", 40) + "last"
	must(t, m.model.Queue(mock.Worker, "say", `| Year | Leap |\n|---|--:|\n| 1900 | no |\n\n`+stars+` and \\* **bold**\n\n`,
		"say", strings.Repeat(`A **paragraph** of the answer.\n\n- with\n- a list\n\n`, 30), "wait", "rest", "say", "The end.", "run", command))
	m.model.Script("worker say Finished.")
	p := m.serve("--trust", "-y").browse()
	p.say("explain")
	p.See("#writing td.right", "no")
	p.See("#writing p", stars+" and * bold")
	p.Await(`document.querySelectorAll("#writing ul").length === 30 && scroller.scrollTop > 1000`)
	p.Value("scroller.scrollTop = 500")
	const tenthList = `document.querySelectorAll("main ul")[9].getBoundingClientRect().top`
	before := p.Value(tenthList)
	m.model.Release("rest")
	p.See(".answer", "Finished.")
	if after := p.Value(tenthList); after != before {
		t.Errorf("the text moved from %s to %s", before, after)
	}
	p.Click(".call summary")
	p.Await(`(e => e.textContent.endsWith("last") && e.scrollWidth <= e.clientWidth)(document.querySelector(".call .title"))`)
	p.Value("scroller.scrollTop = 0")
	p.Look("markdown")
}

func TestWebShellKeepsHTMLAndEscapesAsText(t *testing.T) {
	const html = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	m := newCalendar(t)
	m.lay("page.html", html)
	quoted := jsonText(html)
	must(t, m.model.Queue(mock.Worker, "say", html+"\n\n**bold** [link](javascript:ran=1) ![picture](/x) \x1b[2J \u202e",
		"call", "read_file", `{"file_path": "page.html"}`,
		"call", "write_file", `{"file_path": "copy.html", "content": `+quoted+`}`,
		"call", "ask_user_question", fmt.Sprintf(`{"questions": [
			{"question": %s, "multiSelect": true, "options": [{"label": "red", "description": %[1]s}, {"label": "blue"}]}]}`, quoted)))
	m.model.Script("worker say 'Both, then.'")
	p := m.serve("--trust").browse()
	const clean = `!window.ran && !document.querySelector("body :is(img, script, a:not(.session))")`
	p.say(html)
	p.See(".said", html)
	p.See(".answer", html)
	p.See(".answer strong", "bold")
	p.See(".answer", "[link](javascript:ran=1) ![picture](/x) ^[[2J <U+202E>")
	p.See(".call", html)
	p.See("#panel .added", html)
	p.Await(clean)
	p.Click("#panel [value=reject]")
	p.See("#panel legend", html)
	p.Click("#panel [value=red]")
	p.Click("#panel [value=blue]")
	p.Look("question")
	p.Click(allowButton)
	p.See(".answer", "Both, then.")
	p.Click("#open-sessions")
	p.See(".session", html)
	p.Await(clean)
	mustHold(t, m.lastRequest(mock.Worker), "red, blue")
}

func TestWebShellFitsAPhoneWithItsKeyboardUp(t *testing.T) {
	m := newCalendar(t)
	m.model.Script(fixLeap)
	s := m.serve()
	p := s.browse()
	p.Resize(360, 380)
	p.say("/help")
	p.See(".output", "/approval-mode")
	p.Fits(360)
	p.Picture("help-phone")
	p.say("fix it")
	p.See("#panel .more", "More below")
	p.Await(`[...document.querySelectorAll("#composer, #panel button, #panel h2")].map(e => e.getBoundingClientRect()).every(r => r.top >= 0 && r.bottom <= 380)`)
	p.Fits(360)
	p.Picture("keyboard-phone")
	p.Go(s.address + "x")
	p.See("p", "The token is missing or wrong")
	p.Fits(360)
}
