package repl

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (p *project) skill(name, source string) {
	p.t.Helper()
	if err := os.MkdirAll(filepath.Join(p.dir, ".qed", "skills"), 0o700); err != nil {
		p.t.Fatal(err)
	}
	p.write(".qed/skills/"+name+".lua", source)
}

func (p *project) userSettings(content string) {
	p.t.Helper()
	home := &project{t: p.t, dir: p.t.TempDir()}
	home.write("settings.json", content)
	p.env = append(p.env, "QED_HOME="+home.dir)
}

func TestSkillsAreCompletedAndAnEditTakesEffectOnTheNextCall(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": []`)
	s := p.start()
	for _, word := range []string{"Hello", "Howdy"} {
		p.skill("zap", `return { description = "Says `+word+`", run = function(ctx, args) ctx.print("`+word+` " .. args) end }`)
		s.Type("/za")
		s.Wait(`/zap +Says ` + word)
		s.Type("\t")
		s.Wait(`^> /zap\z`)
		s.Type("there\r")
		s.Wait(`(?s)` + word + ` there.*` + atPrompt)
	}
}

func TestEscCancelsASkill(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"text": "Still here."}]`)
	p.skill("stuck", `return { description = "Never ends", tools = { "run_shell_command" }, run = function(ctx, how)
		ctx.print("Stuck in a " .. how)
		while how == "loop" do pcall(tostring, 1) end
		if how == "pattern" then string.find(("a"):rep(200), ("a*"):rep(20) .. "b") end
		ctx.tool("run_shell_command", { command = "sleep 600" })
		ctx.print("Went on")
	end }`)
	s := p.start("--yolo")
	for _, how := range []string{"loop", "pattern", "command"} {
		s.Type("/stuck " + how + "\r")
		s.Wait(`Stuck in a ` + how)
		s.Type("\x1b")
		s.Wait(`(?s)Stuck in a ` + how + `.*` + atPrompt)
	}
	s.Type("hi\r")
	s.Wait(`Still here\.`)
	s.Count(`Went on|CPU`, 0)
}

func TestASkillAsksAndPassesTheGate(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": []`)
	p.skill("pick", `return { description = "Pick", tools = { "run_shell_command" }, run = function(ctx)
		local answers = assert(ctx.ask({ { question = "Which?", options = { { label = "red" }, { label = "blue" } } } }))
		assert(ctx.tool("run_shell_command", { command = "touch " .. answers[1] }))
	end }`)
	s := p.start("--approval-mode", "auto-edit")
	s.Type("/pick\r")
	s.Wait(`(?s)Which\?.*` + asking)
	s.Type("2\r")
	s.Wait(`(?s)touch blue.*Asked by +skill.*` + armed)
	s.Type("y")
	s.Wait(`^✓ .*touch blue`)
	if !p.has("blue") {
		t.Error("the command did not run")
	}
}

func TestASkillThatFailsDuringAGoalLeavesItGoing(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+hold+`, `+run("sleep 600")+`]`)
	p.skill("wrong", `return { description = "Wrong", run = function() error("no luck") end }`)
	p.columns = 300
	s := p.start("--yolo")
	s.Type("/goal tidy up\r")
	s.Wait(holding)
	s.Type("/wrong\r")
	s.Wait(`(?i)queued`)
	p.write("go", "")
	s.Wait(`(?s)wrong.lua:1: no luck.*^○ run sleep.*goal active`)
	s.Count(`(?i)queued`, 0)
}

func TestLeavingRunsOnStopButAsksNothing(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [`+run("sleep 600")+`]`)
	p.skill("last", `return { tools = { "write_file", "run_shell_command" }, on_stop = function(ctx, goal)
		local _, denial = ctx.tool("run_shell_command", { command = "touch unasked" })
		assert(denial and ctx.tool("write_file", { file_path = goal.status, content = "" }))
		ctx.print("The hook has ended")
	end }`)
	p.userSettings(`{"permissions": {"allow": ["Bash(sleep *)"]}}`)
	s := p.start("--approval-mode", "auto-edit")
	s.Type("/goal tidy up\r")
	s.Wait(`^○ run sleep`)
	s.Type("/quit\r")
	s.Wait(`The hook has ended`)
	if !p.has("paused") || p.has("unasked") {
		t.Error("the hook must write its file, and must not run its command")
	}
}

func TestTheFirstRequestIsSmallWithEveryToolOnOffer(t *testing.T) {
	t.Parallel()
	bodies := make(chan []byte, 1)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		http.Error(w, "that will do", http.StatusUnauthorized)
	}))
	t.Cleanup(listening.Close)
	p := newProject(t)
	p.env = append(p.env, "OPENAI_BASE_URL="+listening.URL, "OPENAI_API_KEY=dummy-key", "OPENAI_MODEL=m")
	s := p.start()
	s.Type("hi\r")
	s.Wait(`that\s+will\s+do`)
	body := string(<-bodies)
	for name := range strings.FieldsSeq(`read_file write_file edit glob grep_search run_shell_command shell_job agent
		skill ask_user_question get_goal update_goal propose_goal`) {
		if !strings.Contains(body, `"name":"`+name+`"`) {
			t.Errorf("%s is not on offer", name)
		}
	}
	t.Logf("the first request has %d bytes", len(body))
	if len(body) > 10_000 {
		t.Errorf("that is over 10,000:\n%s", body)
	}
}
