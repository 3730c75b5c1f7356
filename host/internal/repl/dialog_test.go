package repl

import (
	"fmt"
	"strings"
	"testing"
)

const (
	armed  = `^┃ \[y\]es .*\[n\]o$`
	asking = `^┃ >\z`
)

func TestTrustIsAskedOnce(t *testing.T) {
	t.Parallel()
	for key, outcome := range map[string]string{"y": holding, "n": `^✗ .*\n?.*/trust`} {
		p := scripted(t, `"worker": [`+hold+`]`)
		s := p.launch("--yolo")
		s.Wait(`(?s)Trust this folder\?.*` + armed)
		s.Type(key + "\r/goal tidy up\r")
		s.Wait(outcome)
		s.Type("/quit\r")
		s.Exit(0)

		s = p.launch()
		s.Wait(atPrompt)
		s.Count(`Trust this`, 0)
	}
}

func TestLeavingAtTheTrustQuestionDecidesNothing(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": []`)
	for range 2 {
		s := p.launch()
		s.Wait(`Trust this folder\?`)
		s.Type("\x03")
		s.Exit(0)
	}
}

func TestPermissionIsGivenRefusedAndRemembered(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("touch refused")+`,
		{"expect": "Denied by the user", "calls": [{"name": "write_file", "args": {"file_path": "once", "content": "new\n"}}]},
		`+run("touch always")+`, `+run("touch always")+`, {"text": "Over."}]`)
	s := p.start()
	s.Type("hi\r")
	for _, step := range [][2]string{{`touch refused`, "n"}, {`1 \+new`, "y"}, {`touch always`, "a\r"}} {
		s.Wait(`^┃   ` + step[0] + `\n(┃.*\n)*` + armed)
		s.Type(step[1])
	}
	s.Wait(`Over\.`)
	s.Count(`^✗ run touch refused · denied$`, 1)
	s.Count(`Denied by`, 0)
	s.Count(`^✓ run touch always`, 2)
	s.Count(`\+new`, 1)
	if p.has("refused") || !p.has("once") || !p.has("always") {
		t.Errorf("the wrong calls ran:\n%s", s.Text())
	}

	p.write("script.json", `{"version": 1, "worker": [`+run("touch always")+`]}`)
	s = p.start()
	s.Type("hi\r")
	s.Wait(`^✓ run touch always`)
}

func TestADialogRingsAndTypingApprovesNothing(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("touch file")+`]`)
	s := p.start()
	s.Type("/goal tidy up\r")
	s.Wait(`(?s)` + armed + `.*Waiting for you · goal active`)
	s.Until("a bell", func() bool { return strings.Contains(s.Raw(), "\a") })
	s.Paste("y")
	s.Type("ay, say yes")
	s.Wait(`(?s)` + armed + `.*^> yay, say yes\z`)
	// A pause in the middle of a word, just before the letter of a choice.
	s.Type("y")
	s.Wait(`y +Enter confirms`)
	s.Type("ou")
	s.Wait(`(?s)` + armed + `.*^> yay, say yesyou\z`)
	s.Type("\x1b")
	s.Wait(`(?s)→ cancelled.*goal paused.*^> yay, say yesyou\z`)
	if p.has("file") {
		t.Error("the command ran")
	}
}

func TestTheModelAsksQuestions(t *testing.T) {
	t.Parallel()
	const options = `"options": [{"label": "red", "description": "warm"}, {"label": "blue"}]`
	ask := func(questions string) string {
		return `"calls": [{"name": "ask_user_question", "args": {"questions": [` + questions + `]}}]`
	}
	s := scripted(t, `"worker": [
		{`+ask(`{"question": "Which?", `+options+`}, {"question": "Which ones?", "multiSelect": true, `+options+`},
			{"question": "Then?", `+options+`}, {"question": "Why?", "options": []}`)+`},
		{"expect": ["answered \"blue\"", "answered \"red, blue\"", "answered \"red\"", "answered \"3 coats\""], `+ask(`{"question": "Sure?", `+options+`}`)+`},
		{"text": "Over."}]`).start()
	s.Type("hi\r")
	for _, step := range [][2]string{
		{`Question 1 of 4\n┃   Which\?\n┃   1\. red · warm`, "2\r"}, {`Which ones\?`, "1, 2\r"}, {`Then\?`, "\x1b[B\r"}, {`Why\?`, "3 coats\r"}, {`Sure\?`, "\x1b"},
	} {
		s.Wait(`^┃ +` + step[0] + `\n(┃.*\n)*` + asking)
		s.Type(step[1])
	}
	s.Wait(`(?s)→ declined.*Over\.`)
}

func TestTheFirstRunOffersProvidersAndModels(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	p.env = append(p.env, "OPENAI_MODEL=")
	for i := range 300 {
		model.names = append(model.names, fmt.Sprintf("model-%03d", i))
	}
	s := p.launch("--trust")
	s.Wait(`1\. openai · OPENAI_API_KEY is set\n(┃.*\n)*` + asking)
	s.Type("1\r")
	s.Wait(`and 288 more.*\n(┃.*\n)*` + asking)
	s.Type("25")
	s.Wait(`^┃ > 25\n┃   model-025\n┃   model-125\n`)
	s.Type("\x1b[B\x1b[B\r")
	s.Wait(`(?s)saved it.*^openai:model-125 · ` + atPrompt)
	s.Count(`model-200`, 0)
	if strings.Contains(s.Raw(), "\a") {
		t.Error("the bell rang for a user who is there")
	}
	p.start().Count(`^openai:model-125 · `, 1)
}
