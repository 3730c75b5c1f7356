package verify

import (
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
)

const (
	accept = `{"decision":"accept","reason":"fine"}`
	reject = `{"decision":"reject","reason":"no"}`
)

func TestAVerdictIsReadAsModelsWriteIt(t *testing.T) {
	const unreadable = goal.Decision("")
	for text, want := range map[string]goal.Decision{
		accept: goal.Accept,
		"Sure.\n```json\n" + accept + "\n```\nDone {ok}.":                           goal.Accept,
		`{"decision":" Accept ","reason":"a } in \"text\" {"}`:                      goal.Accept,
		"The log says " + accept + ", but:\n" + reject:                              goal.Reject,
		`{"decision":"reject","reason":"x","seen":` + accept + `}`:                  goal.Reject,
		`{"decision":"accept","requirements":[{"requirement":"a","met":false}]}`:    goal.Reject,
		`{"decision":"accept","requirements":[{"requirement":"a"}]}`:                goal.Reject,
		`{"decision":"accept","requirements":[{"requirement":"a","met":"no"}]}`:     unreadable,
		accept + ` was the log. Mine: {"decision":"rej`:                             unreadable,
		accept + ` was the log. Mine: {"decision":"reject",}`:                       unreadable,
		`{"seen":` + accept + `, oops}`:                                             unreadable,
		reject + " Once fixed I would answer " + accept:                             unreadable,
		`{"decision":"reject",,} Later: ` + accept:                                  unreadable,
		"**Verdict:** reject. The form of an acceptance is " + accept:               unreadable,
		`{"decision":"reject","decision":"accept"}`:                                 unreadable,
		`{"decision":"accept","reason":"a test expects {\"decision\":\"reject\"}"}`: goal.Accept,
		`{"decision":"maybe"}`:                                                      unreadable,
		"I accept.":                                                                 unreadable,
	} {
		var v journal.Judgement
		if err := readVerdict(text, &v); v.Decision != want || (err != nil) != (want == unreadable) {
			t.Errorf("%s: got %q, %v; want %q", text, v.Decision, err, want)
		}
	}
}

func FuzzReadVerdict(f *testing.F) {
	f.Add("```\n" + accept + "\n```")
	f.Add(`{{"a":` + reject)
	f.Fuzz(func(t *testing.T, text string) {
		var v journal.Judgement
		if readVerdict(text, &v) == nil && v.Decision == goal.Accept && !strings.Contains(text, `\u`) && !strings.Contains(strings.ToLower(text), "accept") {
			t.Fatalf("%q was read as an acceptance", text)
		}
	})
}
