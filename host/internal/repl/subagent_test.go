package repl

import "testing"

func TestSubagentsAskOneAtATimeAndAlwaysAnswersForAll(t *testing.T) {
	t.Parallel()
	const subagent = `{"name": "agent", "args": {"prompt": "go"}}`
	p := scripted(t, `"worker": [{"calls": [`+subagent+`,`+subagent+`]}, `+run("touch made")+`, `+run("touch made")+`,
		{"text": "Done."}, {"text": "Done."}, {"text": "Both are done."}]`)
	s := p.start()
	s.Type("hi\r")
	s.Wait(armed)
	s.Type("a\r")
	s.Wait(`Both are done`)
	s.Count(`→ always`, 1)
	s.Count(`✓ .*touch made`, 2)
}
