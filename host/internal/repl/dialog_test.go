package repl

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/repl/ptytest"
	"github.com/qed/qed/host/internal/session"
)

const (
	armed  = `^┃ \[y\]es .*\[n\]o$`
	asking = `^┃ >\z`
)

func TestTrustIsAskedOnce(t *testing.T) {
	for key, outcome := range map[string]string{"y": holding, "n": `^✗ .*\n?.*/trust`} {
		p := scripted(t, `"worker": [`+hold+`]`)
		s := p.launch("--yolo")
		s.Wait(`(?s)Trust this folder\?.*` + armed)
		s.Type(key + "/goal tidy up\r")
		s.Wait(outcome)
		s.Type("/quit\r")
		s.Exit(0)

		s = p.launch()
		s.Wait(atPrompt)
		s.Count(`Trust this`, 0)
	}
}

func TestLeavingAtTheTrustQuestionDecidesNothing(t *testing.T) {
	p := scripted(t, `"worker": []`)
	for range 2 {
		s := p.launch()
		s.Wait(`Trust this folder\?`)
		s.Type("\x03")
		s.Exit(0)
	}
}

func TestPermissionIsGivenRefusedAndRemembered(t *testing.T) {
	p := scripted(t, `"worker": [`+run("touch refused")+`,
		{"expect": "Denied by the user", "calls": [{"name": "write_file", "args": {"file_path": "once", "content": "new\n"}}]},
		`+run("touch always")+`, `+run("touch always")+`, {"text": "Over."}]`)
	s := p.start()
	s.Type("hi\r")
	for _, step := range [][2]string{{`touch refused`, "n"}, {`\+new`, "y"}, {`touch always`, "a"}} {
		s.Wait(`^┃   ` + step[0] + `\n(┃.*\n)*` + armed)
		s.Type(step[1])
	}
	s.Wait(`Over\.`)
	s.Count(`^✗ run touch refused · denied$`, 1)
	s.Count(`^✓ run touch always`, 2)
	s.Count(`\+new`, 1)
	if p.has("refused") || !p.has("once") || !p.has("always") {
		t.Errorf("the wrong calls ran:\n%s", s.Text())
	}
}

func TestTypingAndPastingApproveNothing(t *testing.T) {
	p := scripted(t, `"worker": [`+run("touch file")+`]`)
	s := p.start()
	s.Type("/goal tidy up\r")
	s.Wait(`(?s)` + armed + `.*Waiting for you · goal active`)
	s.Paste("y")
	s.Type("ay, say yes")
	s.Wait(`(?s)` + armed + `.*^> yay, say yes\z`)
	s.Type("\x1b")
	s.Wait(`(?s)→ cancelled.*goal paused.*^> yay, say yes\z`)
	if p.has("file") {
		t.Error("the command ran")
	}
}

const poseVariable = "POSE_DIALOGS"

// poseDialogs is a program that calls the dialogs as a session would, and prints the answers.
func poseDialogs() {
	r, err := start()
	if err != nil {
		panic(err)
	}
	ctx, done := context.WithCancel(context.Background())
	var result string
	go func() {
		defer done()
		options := []session.Option{{Label: "red", Description: "warm"}, {Label: "blue"}}
		questions := []session.Question{
			{Question: "Which?", Options: options}, {Question: "Which ones?", Options: options, MultiSelect: true}, {Question: "Why?", Options: options},
		}
		answers, _ := r.ask(ctx, questions)
		declined, _ := r.ask(ctx, questions[:1])
		approved, _ := r.approve(ctx, (&goal.Goal{Status: goal.Active, Objective: "paint it", Checks: []string{"make look"}}).Card())
		result = fmt.Sprintf("%q %q %v", answers, declined, approved)
	}()
	for r.working(); r.ended == nil; {
		r.step(ctx)
	}
	r.close(ctx)
	r.stop()
	fmt.Println(result)
}

func TestQuestionsAndApproval(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{poseVariable + "=1", "TERM=xterm"}
	s := ptytest.Start(t, cmd, 80)
	for _, step := range [][2]string{
		{`Question 1 of 3\n┃   Which\?\n┃   1\. red · warm`, "2\r"}, {`Which ones\?`, "1, 2\r"}, {`Why\?`, "3 coats\r"}, {`Question$`, "\x1b"},
	} {
		s.Wait(step[0] + `\n(┃.*\n)*` + asking)
		s.Type(step[1])
	}
	s.Wait(`(?s)Set this Goal\?.*paint it.*make look.*` + armed)
	s.Count(`lways`, 0)
	s.Type("y")
	s.Exit(0)
	s.Wait(`^\["blue" "red, blue" "3 coats"\] \[\] true$`)
}
