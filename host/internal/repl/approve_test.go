package repl

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	approval = `^┃ Set this Goal\?\n(┃.*\n)*` + armed
	proposal = `"calls": [{"name": "propose_goal", "args": {"objective": "paint it"}}]`
	unknown  = `"expect": "there is no tool \"propose_goal\""`
	disabled = `{"goals": {"modelProposed": "disabled"}}`
	finish   = `"calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "painted"}}]`
	accept   = `"verifier": [{"json": {"decision": "accept", "reason": "fine"}}]`
	offer    = `return { description = "Offer", run = function(ctx, args)
		ctx.print("It was " .. ctx.propose("paint it") .. ".")
		assert(args ~= "badly", "no luck")
	end }`
)

func TestNoProposalFromASubagentOrAnAutomaticTurn(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"calls": [{"name": "agent", "args": {"description": "help", "prompt": "help"}}]},
		{`+proposal+`}, {`+unknown+`, "text": "No."}, {"text": "Over."},
		{`+proposal+`}, {"expect": "a Goal is already active", "calls": [{"name": "skill", "args": {"skill": "offer"}}]}, {"expect": "It was printed", `+finish+`}], `+accept)
	p.skill("offer", offer)
	s := p.start("--yolo")
	s.Type("hi\r")
	s.Wait(`(?s)Over\..*` + atPrompt)
	s.Type("/goal tidy up\r")
	s.Wait(`goal complete`)
	s.Count(`Set this Goal`, 0)
}

func TestTheDialogShowsEverythingAndNothingSkipsIt(t *testing.T) {
	t.Parallel()
	objective := strings.Repeat("x", 100)
	for i := range 200 {
		objective += fmt.Sprintf(" wörd%c%c", 'a'+i/26, 'a'+i%26)
	}
	check := "make look --at " + strings.Repeat("y", 60)
	ask := func(objective string) string {
		return fmt.Sprintf(`"calls": [{"name": "propose_goal", "args": {"objective": %q, "checks": [%q, "true"], "protect": ["script.json"]}}]`, objective, check)
	}
	p := scripted(t, `"worker": [{`+ask(objective+"!")+`}, {"expect": "1501 characters", `+ask(objective)+`}, {"text": "Over."}]`)
	p.userSettings(`{"permissions": {"allow": ["propose_goal"]}}`)
	p.columns = 40
	s := p.start("--yolo")
	s.Type("hi\r")
	s.Wait(approval)
	squeeze := regexp.MustCompile(`[┃\s]+`)
	_, shown, _ := strings.Cut(s.Text(), "Set this Goal?")
	for _, want := range []string{"Proposed by the model", objective, check, "true", "script.json"} {
		if !strings.Contains(squeeze.ReplaceAllString(shown, ""), squeeze.ReplaceAllString(want, "")) {
			t.Errorf("the dialog lacks %q:\n%s", want, shown)
		}
	}
	s.Count(`Set this Goal`, 1)
	s.Count(`lways`, 0)
	s.Type("a")
	s.Wait(`(?s)` + armed + `.*^> a\z`)
}

func TestRefusedInPlanModeAndWhileAGoalIsActive(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{`+proposal+`}, {"expect": "plan mode", "text": "Over."},
		`+hold+`, {"expect": "and more", `+proposal+`}, {"expect": "already active", `+finish+`}], `+accept)
	s := p.start("--approval-mode", "plan")
	s.Type("hi\r")
	s.Wait(`(?s)Over\..*` + atPrompt)
	s.Type("/approval-mode yolo\r/goal tidy up\r")
	s.Wait(holding)
	s.Type("and more\r")
	s.Wait(`(?i)queued`)
	p.write("go", "")
	s.Wait(`goal complete`)
	s.Count(`Set this Goal`, 0)
}

func TestRefusedInAnUntrustedWorkspace(t *testing.T) {
	t.Parallel()
	s := scripted(t, `"worker": [{`+proposal+`}, {"expect": "/trust", "text": "Over."}]`).launch()
	s.Wait(`(?s)Trust this folder\?.*` + armed)
	s.Type("no\rhi\r")
	s.Wait(`Over\.`)
	s.Count(`Set this Goal`, 0)
}

func TestApprovalSetsTheGoalWhenTheTurnEnds(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [
		{"calls": [{"name": "propose_goal", "args": {"objective": "paint\nit", "checks": ["touch checked"], "protect": ["script.json"]}}]},
		{"expect": "approved", "text": "Will do.", "calls": [{"name": "get_goal"}]},
		{"expect": ["{\"goal\":null}", "paint it", "touch checked"], `+finish+`}], `+accept)
	s := p.start()
	s.Type("hi\r")
	s.Wait(approval)
	s.Type("y")
	s.Wait(`(?s)Will do\..*◆ Goal active.*Protect +script.json.*Limits.*goal complete`)
	if !p.has("checked") {
		t.Error("the check did not run")
	}
}

func TestACancelledOrFailedTurnDropsTheApproval(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{
		"cancelled":    `{` + proposal + `}, ` + hold,
		"failed":       `{` + proposal + `}, {"error": {"kind": "auth"}}`,
		"skill failed": `{"calls": [{"name": "skill", "args": {"skill": "offer", "args": "badly"}}]}, {"expect": "no luck", "text": "Pity."}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := scripted(t, `"worker": [`+steps+`, {"text": "Later."}]`)
			p.skill("offer", offer)
			s := p.start("--yolo")
			s.Type("hi\r")
			s.Wait(approval)
			s.Type("y")
			if name == "cancelled" {
				s.Wait(holding)
				s.Type("\x1b")
			}
			s.Wait(`(?s)was not set.*^/goal set paint it$.*` + atPrompt)
			s.Type("again\r")
			s.Wait(`(?s)Later\..*` + atPrompt)
			s.Type("/goal\r")
			s.Wait(`No Goal is set`)
		})
	}
}

func TestASkillsProposalStartsWhenItsRunEnds(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"expect": "paint it", `+finish+`}], `+accept)
	p.skill("offer", offer)
	s := p.start("--yolo")
	s.Type("/offer\r")
	s.Wait(approval)
	s.Type("n")
	s.Wait(`(?s)Proposed by the skill offer.*It was declined\..*` + atPrompt)
	s.Type("/offer\r")
	s.Wait(`It was declined(?s:.*)` + approval)
	s.Type("y")
	s.Wait(`(?s)It was approved\..*◆ Goal active.*goal complete`)
}

func TestAChangeToTheReplacedGoalVoidsTheApproval(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`, {`+proposal+`}, `+run("until test -e never; do sleep 0.02; done")+`]`)
	s := p.start("--yolo")
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Type("\x1b")
	s.Wait(`goal paused.*\n>`)
	s.Type("hi\r")
	s.Wait(approval)
	s.Count(`^┃ +Replaces +tidy up \(paused\)$`, 1)
	s.Type("y")
	s.Wait(`^○ run until test -e never`)
	s.Type("/goal edit tidy more\r")
	s.Wait(`Objective +tidy more`)
	p.write("never", "")
	s.Wait(`(?s)was not set.*goal paused[^\n]*\n>`)
	s.Count(`Objective +paint it`, 1)
}

func TestADeclineIsFinalForTheTurn(t *testing.T) {
	t.Parallel()
	const told = `"expect": "Error: this call was not allowed. Do not ask why, and do not propose it again"`
	s := scripted(t, `"worker": [{`+proposal+`}, {`+told+`, `+proposal+`}, {`+told+`, "text": "Over."}]`).start()
	s.Type("hi\r")
	s.Wait(approval)
	s.Type("n")
	s.Wait(`(?s)Over\..*` + atPrompt)
	s.Type("/goal\r")
	s.Wait(`No Goal is set`)
	s.Count(`Set this Goal`, 1)
}

func TestDisabledForTheModelAndForLuaWhateverTheWorkspaceSays(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{`+proposal+`}, {`+unknown+`, "text": "Over."}]`)
	p.userSettings(disabled)
	p.skill("offer", offer)
	p.write(".qed/settings.json", `{"goals.modelProposed": "alwaysAsk"}`)
	s := p.start()
	s.Type("hi\r")
	s.Wait(`Over\.`)
	s.Type("/offer\r")
	s.Wait(`(?s)^/goal set paint it$.*It was printed\.`)
}

func TestAWorkspaceCannotDisableIt(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{`+proposal+`}]`)
	p.skill("offer", offer)
	p.write(".qed/settings.json", disabled)
	p.columns = 300
	s := p.start()
	s.Wait(`\.qed/settings\.json.*goals\.modelProposed|goals\.modelProposed.*\.qed/settings\.json`)
	s.Type("hi\r")
	s.Wait(`Set this Goal\?`)
}
