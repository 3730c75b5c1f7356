package web

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/qed/qed/host/internal/plain"
)

const allowButton = "#panel [value=allow]"

func TestPageRunsAGoalFromAFirstRunToItsReceipt(t *testing.T) {
	script, err := os.ReadFile("../demo/script.json")
	must(t, err)
	s := newSite(t, "")
	must(t, os.WriteFile("script.json", script, 0o600))
	s.Trust, s.Model = false, ""
	b := s.serve(false).browse()
	b.await(`location.search === "" && document.cookie === ""`)
	b.look("first")
	b.click("#trust")
	b.await(`document.querySelector("#untrusted").hidden`)
	b.click("#model")
	for _, step := range [][2]string{{"Which provider?", "replay"}, {"Which model", "script.json"}} {
		b.see("#panel:has(button:enabled) legend", step[0])
		b.do(chromedp.SendKeys(chromedp.CSS("#panel [type=text]"), step[1]+"\r"))
	}
	b.see("#model", "replay:script.json")

	b.click("#open-goals")
	b.press("Fix leap.sh so that the tests pass\tsh test.sh\ttest.sh\t9")
	b.look("form")
	b.press("\r")
	b.see("#panel .added", "year % 400")
	b.see("#usage", "/9 turns")
	b.look("permission")
	b.do(chromedp.EmulateViewport(360, 500))
	b.see("#panel .more", "More below")

	b.do(chromedp.SendKeys(chromedp.CSS("#message"), "a draft"), chromedp.Reload())
	b.see(".card", "FAIL: is 1900")
	b.await(`document.querySelector("#message").value === "a draft"`)
	second := b.open(s.origin)
	second.click(allowButton)
	b.see("#status", "complete")
	b.await(`document.querySelector("#panel").hidden`)
	second.see(".card[data-status=complete]", "The pinned check passed")
	second.look("complete")

	second.click("#open-goals")
	second.click("#views [value=receipt]")
	second.see("#document pre", "4 tests passed")
	second.look("receipt")
	second.click("#views [value=diff]")
	second.see("#document .removed", "year % 4")
	s.stop()
	second.see("#problem", "qed has stopped")
}

func TestPageApprovesEditsPausesResumesAndClearsAGoal(t *testing.T) {
	b := newSite(t, `"worker": [`+propose+`, {"text": "Starting."}, `+touch+","+touch+"]").serve(false).browse()
	b.press("get it done\r")
	for _, text := range []string{"Set this Goal?", "Proposed by the model", "make the file", "test -f made", "test.sh"} {
		b.see("#panel:has(button:enabled):not(:has([value=always]))", text)
	}
	b.look("proposal")
	b.press("\r")
	b.await(`document.activeElement.id === "panel"`)
	b.press("\t\r")
	b.see("#panel", "touch made")

	b.click("#open-goals")
	b.click("#verbs [value=pause]")
	b.see("#status", "paused")
	b.click("#open-goals")
	b.look("status")
	b.click("#views [value=edit]")
	b.press(" today")
	b.click("#save-goal")
	b.see("#objective", "make the file today")
	b.click("#open-goals")
	b.see("#goal-card", "test -f made")
	b.click("#verbs [value=resume]")
	b.see("#panel", "touch made")
	b.do(chromedp.Focus(chromedp.CSS("#message")))
	b.press("\x1b")
	b.see(".card", "paused (interrupted)")
	b.click("#open-goals")
	b.click("#verbs [value=clear]")
	b.click("#verbs [value=clear]")
	b.see("#status", "No Goal")
	if _, err := os.Stat("made"); err == nil {
		t.Error("the command ran, though nobody allowed it")
	}
}

func TestPageKeepsHTMLAndEscapesAsText(t *testing.T) {
	const html = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	quoted := string(plain.JSON(html))
	s := newSite(t, fmt.Sprintf(`"worker": [
		{"text": %s, "calls": [
			{"name": "read_file", "args": {"file_path": "page.html"}},
			{"name": "write_file", "args": {"file_path": "copy.html", "content": %s}},
			{"name": "ask_user_question", "args": {"questions": [
				{"question": %[2]s, "multiSelect": true, "options": [{"label": "red", "description": %[2]s}, {"label": "blue"}]}]}}]},
		{"expect": "red, blue", "text": "Both, then."}]`,
		plain.JSON(html+"\n\n**bold** [link](javascript:ran=1) ![picture](/x) \x1b[2J \u202e"), quoted))
	must(t, os.WriteFile("page.html", []byte(html), 0o600))
	b := s.serve(false).browse()
	const clean = `!window.ran && !document.querySelector("body :is(img, script, a)")`
	b.say(html)
	b.see(".said", html)
	b.see(".answer", html)
	b.see(".answer strong", "bold")
	b.see(".answer", "[link](javascript:ran=1) ![picture](/x) ^[[2J <U+202E>")
	b.see(".call", html)
	b.see("#panel .added", html)
	b.await(clean)
	b.click("#panel [value=reject]")
	b.see("#panel legend", html)
	b.await(clean)
	b.click(allowButton)
	b.see("#problem", "each question needs an answer")
	b.click("#panel [value=red]")
	b.click("#panel [value=blue]")
	b.look("question")
	b.click(allowButton)
	b.see(".answer", "Both, then.")
	b.see(".call.failed", "denied")
	b.await(clean)
}
