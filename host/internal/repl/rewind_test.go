package repl

import "testing"

func TestRewindAsksFirst(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("touch made")+`, {"text": "Made it."}]`)
	s := p.start("--yolo")
	s.Type("make it\r")
	s.Wait(`(?s)Made it.*` + atPrompt)
	for _, step := range [][2]string{{"1", "Nothing has been changed"}, {"2", "Rewound 1 turn"}} {
		if !p.has("made") {
			t.Fatal("the file went without leave")
		}
		s.Type("/rewind\r")
		s.Wait(`(?s)remove +made.*` + asking)
		s.Type(step[0] + "\r")
		s.Wait(`(?s)` + step[1] + `.*` + atPrompt + `\z`)
	}
	if p.has("made") {
		t.Error("the file is still there")
	}
}
