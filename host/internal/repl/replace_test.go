package repl

import (
	"fmt"
	"testing"
)

func TestASlipDoesNotReplaceTheGoal(t *testing.T) {
	t.Parallel()
	const question = `(?s)unfinished Goal “paint it” with “%s.*^┃ >$`
	p := scripted(t, `"worker": [{"calls": [{"name": "update_goal", "args": {"status": "blocked", "reason": "no paint"}}]}, {`+finish+`}],
		"verifier": [{"json": {"decision": "accept", "reason": "none"}}, {"json": {"decision": "accept", "reason": "fine"}}]`)
	s := p.start("--yolo")
	s.Type("/goal paint it\r")
	s.Wait(`(?s)Goal blocked.*` + atPrompt)

	s.Type("/goal what is the status?\r")
	s.Wait(fmt.Sprintf(question, "what"))
	s.Type("1\r")
	s.Wait(`(?s)The Goal is kept.*` + atPrompt)

	s.Type("/goal wash it\r")
	s.Wait(fmt.Sprintf(question, "wash"))
	s.Type("2\r")
	s.Wait(`(?s)Goal complete.*` + atPrompt)

	s.Type("/goal comit\r")
	s.Wait(`(?s)"comit" is no command.*` + atPrompt)
	s.Type("/goal history\r")
	s.Wait(`(?s)1\. paint it.*blocked.*2\. wash it \(the present Goal\)`)
}
