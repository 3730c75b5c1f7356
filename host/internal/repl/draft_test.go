package repl

import (
	"testing"

	"github.com/qed/qed/host/internal/repl/ptytest"
)

// draft is a model's answer to /goal-draft, with more fields, given once it has been told what is expected.
func draft(expect, more string) string {
	return `{"expect": "` + expect + `", "json": {"outcome": "It passes.", "done_when": [{"text": "exits 0", "command": "test -f script.json"}],
		"must_not": "cheat", "budget": "5 turns", "on_block": "say why"` + more + `}}`
}

const whichStore = `, "questions": [{"question": "Which store?", "options": [{"label": "SQLite"}, {"label": "Bolt"}]}]`

func choose(s *ptytest.Screen, question, keys string) {
	s.Wait(`^┃ .*` + question + `.*\n(┃.*\n)*┃ >(\n\nWaiting for you.*)?\z`)
	s.Type(keys)
}

func TestOneRoundThenTheDialogThenTheGoal(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+draft("move it", whichStore)+`, `+draft("Bolt", `, "protect": ["script.json"]`)+`,
		{"expect": "Outcome: It passes.", "calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "done"}}]}],
		"verifier": [{"json": {"decision": "accept", "reason": "fine"}}]`).start("--yolo")
	s.Type("/goal-draft move it\r")
	choose(s, `Which store\?`, "2\r")
	s.Wait(`(?s)Set this Goal\?.*Check +test -f script.json.*Protect +script.json.*` + armed)
	s.Type("y")
	s.Wait(`Goal complete`)
}

func TestTheDialogHasALineForEachSectionAndTheDraftCanBeEdited(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+draft("move it", "")+`,
		{"expect": "On block: say why and stop", "calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "done"}}]}],
		"verifier": [{"json": {"decision": "accept", "reason": "fine"}}]`).start("--yolo")
	s.Type("/goal-draft move it\r")
	s.Wait(`Objective +Outcome: It passes\.\n┃ +Done when: .*\n┃ +Must not: cheat\n(?s:.*)\[e\]dit.*` + `\[n\]o$`)
	s.Wait(armed)
	s.Type("e")
	s.Wait(`(?s)Nothing has been applied.*^> /goal set --check.*why\z`)
	s.Count(`(?i:goal active)`, 0)
	s.Type(" and stop\r")
	s.Wait(`Goal complete`)
}

func TestASecondRoundIsNeverAsked(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+draft("move it", whichStore)+`, `+draft("Bolt", whichStore)+`]`).start()
	s.Type("/goal-draft move it\r")
	choose(s, `Which store\?`, "2\r")
	s.Wait(`(?s)Needs clarification.*<TODO: Which store\? \(SQLite / Bolt\)>.*` + atPrompt)
	s.Count(`Set this Goal|/goal set`, 0)
}

func TestADeclinedDraftStartsNothing(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+draft("fix it", "")+`]`).start()
	s.Type("/goal-draft fix it\r")
	s.Wait(armed)
	s.Type("n")
	s.Wait(`(?s)Nothing has been applied\..*` + atPrompt)
	s.Count(`/goal set|(?i:goal active)`, 0)
}

func TestTheChoiceJoinsTheOneRoundAndBindsTheModel(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [{"error": {"kind": "auth"}}, `+
		draft("old aim", `, "op": "unclear"`+whichStore)+`, `+draft("Tighten it", `, "op": "set"`)+`]`).start()
	s.Type("/goal --check 'sh old.sh' old aim\r")
	s.Wait(`(?s)Goal paused.*` + atPrompt)
	s.Type("/goal-draft the store\r")
	choose(s, `Which store\?`, "1\r")
	choose(s, `Should this tighten`, "1\r")
	s.Wait(`/goal edit --check 'sh old.sh' --check 'test -f script.json'`)
}

func TestInitAsksBeforeItTouchesAgentsMd(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"expect": "Update AGENTS.md", "text": "Revised."}]`)
	p.write("AGENTS.md", "Mine.\n")
	s := p.start("--yolo")
	s.Type("/init\r")
	choose(s, `AGENTS.md exists`, "1\r")
	s.Wait(`(?s)is unchanged.*` + atPrompt)
	s.Count(`Revised`, 0)
	s.Type("/init\r")
	choose(s, `AGENTS.md exists`, "2\r")
	s.Wait(`Revised\.`)
}
