package repl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/event"
)

func TestAPasteIsOneMessage(t *testing.T) {
	t.Parallel()
	var lines []string
	for i := range 200 {
		lines = append(lines, fmt.Sprintf("/quit\tline %d ␤ [paste 1: 200 lines]", i))
	}
	pasted := strings.Join(lines, "\n")
	p, model := served(t)
	s := p.start()
	for _, when := range []string{"idle ", "busy "} {
		s.Type(when)
		s.Paste(pasted)
		s.Wait(`^> ` + when + `\[paste \d: 200 lines\]\z`)
		s.Type("\r")
		s.Wait(`Working`)
	}
	model.expect(t, "idle "+pasted)
	model.answer("One.")
	model.expect(t, "busy "+pasted)
}

func TestAPastePastTheLimitIsRefusedAndTheDraftKept(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": []`).start()
	s.Type("keep")
	s.Paste(strings.Repeat("x", event.MaxPrompt+1))
	s.Wait(`(?s)over the limit of 8 MiB.*^> keep\z`)
}

func TestTheDraftAndItsCursorSurviveTheEndOfWork(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	p.columns = 40
	s := p.start()
	s.Type("hi\r")
	model.expect(t, "hi")
	long := strings.Repeat("日本語", 12)
	s.Type("ab" + long + "e\u0301\x01\x1b[C")
	s.Wait(`^> ab日本語`)
	model.answer("Over.")
	s.Wait(atPrompt + ` ab`)
	s.Type("X\x05!\r")
	model.expect(t, "aXb"+long+"e\u0301!")
	s.Wait(`Over\.\n\n> aXb`)
	s.Count(`> a`, 1)
}

func TestNoKeyIsLostWhileWorkStartsAndStops(t *testing.T) {
	t.Parallel()
	const n = 30
	s := scripted(t, `"worker": [`+strings.Repeat(`{"text": "ok"},`, n)+`]`).start()
	var all strings.Builder
	for i := range n {
		s.Type(fmt.Sprintf("message %d\r", i))
		fmt.Fprintf(&all, `> message %d\n\n● ok\n\n`, i)
		if i%3 == 0 {
			s.Wait(all.String()[:all.Len()-4])
		}
	}
	s.Wait(all.String() + `.*` + atPrompt + `\z`)
}

func TestEditingAtThePrompt(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	for _, edit := range [][2]string{
		{"first words", "first words"},
		{strings.Repeat("long ", 60) + "\x15short", "short"},
		{"dropped\x03two\nlines", "two\nlines"},
		{"\x1b[A\x1b[H\x1b[3~T", "Two\nlines"},
		{"\x12first", "first words"},
		{"a\x1b[15~b", "ab"},
	} {
		s.Type(edit[0] + "\r")
		model.expect(t, edit[1])
		model.answer("Heard " + fmt.Sprint(len(edit[0])) + ".")
		s.Wait(fmt.Sprintf(`Heard %d\.\n\n.*%s\z`, len(edit[0]), atPrompt))
	}
	s.Count(`long|dropped|search`, 0)
	s.Count(`Heard`, 6)
	s.Type("/he\t\r")
	s.Wait(`^> /help\n\n  /goal`)
	s.Type("\x04")
	s.Exit(0)
}

func TestResizingKeepsTheDraft(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	s.Type("kept")
	s.Wait(`> kept`)
	s.Resize(10)
	s.Type(" and")
	s.Wait(`> kept an\n  d`)
	s.Resize(60)
	s.Type(" more\r")
	model.expect(t, "kept and more")
}
