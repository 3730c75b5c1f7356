package repl

import "testing"

func TestNewAndResumeSwapTheSession(t *testing.T) {
	t.Parallel()
	p, model := served(t)
	s := p.start()
	talk := func(message, answer string) {
		s.Type(message + "\r")
		model.expect(t, message)
		model.answer(answer)
		s.Wait(answer + `\n(?s:.*)` + atPrompt + `\z`)
	}
	talk("about apples", "Red")
	s.Type("/approval-mode auto-edit\r/new\r")
	s.Wait(`(?s)qed in .*qed in .*auto-edit mode\n>\z`)
	talk("about pears", "Green")

	s.Type("/resume\r")
	s.Wait(`1\. about apples \(\w{4}\).*\n(┃.*\n)*` + asking)
	s.Type("1\r")
	s.Wait(`(?s)Green.*qed in .*about apples.*Red.*` + atPrompt + `\z`)
	s.Type("/resume plums\r")
	s.Wait(`no other session of this project fits "plums"`)
	s.Type("/quit\r")
	s.Exit(0)

	s = p.launch("-r", "--trust")
	s.Wait(`(?s)Which session.*` + asking)
	s.Type("pears\r")
	s.Wait(`(?s)Green.*` + atPrompt + `\z`)

	// A session that is open elsewhere is joined.
	other := p.start()
	other.Type("/resume pears\r")
	other.Wait(`(?s)Green.*` + atPrompt + `\z`)
	talk("more pears", "Yellow")
	other.Wait(`Yellow`)
}

func TestNewPausesTheGoalThatItLeaves(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [`+hold+`]`).start("--yolo")
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Type("/new\r")
	s.Wait(`(?s)You went to another session.*qed --resume .*yolo mode\n>\z`)
}
