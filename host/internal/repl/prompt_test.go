package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/repl/ptytest"
)

func TestHistoryOutlivesTheProcessAndStaysText(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	const hostile = "a\x1b[2Jb\nc"
	s.Paste(hostile)
	s.Type("\r")
	for _, text := range []string{"two\nlines", "the key is dummy-key", " private"} {
		<-model.asked
		s.Type(text + "\r")
		model.answer("ok")
	}
	<-model.asked

	s = p.start()
	s.Type("\x1b[A")
	s.Wait(`^> two␤lines\z`)
	s.Type("\x1b[A\r")
	model.expect(t, hostile)
	s.Wait(`Working`)
	s.Type("\x1b[A\x1b[A")
	s.Wait(`^> two␤lines\z`)
	if strings.Contains(s.Raw(), "\x1b[2J") {
		t.Error("an escape sequence reached the terminal")
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"expect": "the content", "text": "Read it."}]`)
	if err := os.Mkdir(filepath.Join(p.dir, "notes"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"notes/日本 a", "notes/日本 b", "notes/日\x1b[2J"} {
		p.write(name, "the content")
	}
	s := p.start()
	for _, step := range [][2]string{
		{"/", `^> /\n  /goal +Work until`}, {"go\t re", `^> /goal re\z`}, {"\t", `\n  resume +Go on\n  report .*\z`},
		{"\t\t", `^> /goal report\n`}, {"\x15/goal --ch\t", `^> /goal --check\z`},
		{"\x15see @no\t\t", `^> see @notes/日本\\\n  日本 a\n  日本 b\z`}, {"b\t\r", `Read it\.`},
	} {
		s.Type(step[0])
		s.Wait(step[1])
	}
	s.Count(`Go on|日本 a`, 0)
}

func TestTheEditorTakesTheDraftAndGivesItBack(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	p.write("edit.sh", `echo editing; read line; printf '\357\273\277%s\r\n%s\r\n' "$(cat "$1")" "$line" >"$1"; test "$line" != fail`)
	p.env = append(p.env, "EDITOR=sh edit.sh")
	s := p.start()
	s.Type("first\a")
	s.Wait(`^editing\z`)
	s.Type("fail\r")
	s.Wait(`(?s)draft is unchanged.*^> first\z`)
	s.Type("\x18\x05")
	s.Wait(`^editing\z`)
	s.Type("second\r")
	s.Wait(`^> first␤second\z`)
	s.Type("\r")
	model.expect(t, "first\nsecond")
	s.Type("\x04")
	s.Exit(0)
}

func TestCtrlZSuspendsAndKeepsTheDraft(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	shell := p.program("sh", "-mc", `"$0" --trust; echo stopped; read line; echo "got $line"; fg >/dev/null`, filepath.Join(binaries, "qed"))
	s := ptytest.Start(t, shell, 80)
	s.Wait(atPrompt)
	s.Type("kept\x1a")
	s.Wait(`^stopped\z`)
	s.Type("it\r")
	s.Wait(`(?s)^it\ngot it$.*^> kept\z`)
	s.Type(" on\r")
	model.expect(t, "kept on")
	s.Type("\x04")
	s.Exit(0)
}

func TestShrinkingErasesNoTranscript(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	s.Type("hi\r")
	model.answer("one\ntwo")
	s.Wait(`two\n\n.*` + atPrompt)
	s.Resize(9)
	s.Wait(`^default\nmode\n>\z`)
	s.Count(`^● one\n  two\n\n`, 1)
}

func TestACommandOfTheUsersAndARecap(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"expect": "42", "text": "It **is** 42."}]`)
	s := p.start()
	s.Type("!echo $((6*7))\r")
	s.Wait(`^✓ run echo .* · exit 0 · .*\n  42$`)
	s.Type("what is it?\r")
	s.Wait(`It is 42\.\n\n.*` + atPrompt)
	s.Type("\x04")
	s.Exit(0)
	p.start("--continue").Wait(`^> what is it\?\n\n● It is 42\.\n\n  The conversation goes on`)
}
