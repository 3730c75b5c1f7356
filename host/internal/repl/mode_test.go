package repl

import "testing"

func TestShiftTabGoesThroughTheModesShortOfYolo(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": []`).start("--yolo")
	s.Type("half a draft")
	for _, mode := range []string{"plan", "default", "auto-edit", "(sandbox|plan)"} {
		s.Type("\x1b[Z")
		s.Wait(mode + ` mode\n> half a draft\z`)
	}
	s.Type("\x1b[Z")
	s.Wait(`(plan|default) mode\n> half a draft\z`)
	s.Count(`/approval-mode`, 0)
}

func TestAPlanEndsInAnOfferToDraftAGoal(t *testing.T) {
	t.Parallel()
	const draft = `{\"outcome\":\"made exists\",\"done_when\":[{\"text\":\"exits 0\",\"command\":\"test -e made\"}],` +
		`\"must_not\":\"fake it\",\"budget\":\"[ASSUMPTION] none\",\"on_block\":\"say why\"}`
	p := scripted(t, `"worker": [{"expect": "plan mode is on", "text": "It is empty."}, {"text": "## Plan\n1. Touch it."},
		{"expect": "call it made", "text": "## Plan\n1. Touch made."}, {"expect": "Touch made", "text": "`+draft+`"},
		{"text": "## Plan\n1. Touch made, really."}, {"text": "`+draft+`"},
		{"expect": "plan mode is off", "calls": [{"name": "run_shell_command", "args": {"command": "touch made"}}]}]`)
	s := p.start("--approval-mode", "plan")
	s.Type("what is here?\r")
	s.Wait(`(?s)It is empty.*` + atPrompt + `\z`)
	s.Count(`Draft a Goal`, 0)

	s.Type("make a file\r")
	s.Wait(`(?s)Draft a Goal from this plan.*` + asking)
	s.Type("call it made\r")
	s.Wait(`(?s)Touch made.*` + asking)
	s.Type("2\r")
	s.Wait(`(?s)test -e made.*\[n\]o\z`)
	s.Type("n\r")
	s.Wait(`plan mode\n>\z`)

	s.Type("once more\r")
	s.Wait(`(?s)really.*` + asking)
	s.Type("2\r")
	s.Wait(`(?s)really.*test -e made.*\[n\]o\z`)
	s.Type("y\r")
	s.Wait(`(?s)approval mode is default.*touch made`)
}
