package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The Goal begins on another provider and moves here in the middle of a tool loop. Each run but the last
// ends at a refused key, so the thinking has to come back from the journal.
func TestGoalThroughQedAcrossASwapAndARestart(t *testing.T) {
	bin, home, project := t.TempDir(), t.TempDir(), t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "../qed", ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	expired := refuse(401, "authentication_error", "expired")
	s := serve(t,
		stream(`data: {"choices":[{"delta":{"reasoning_content":"foreign thought","tool_calls":[{"id":"functions.run:0",`+
			`"function":{"name":"run_shell_command","arguments":"{\"command\":\"echo one >> log\"}"}}]},"finish_reason":"tool_calls"}]}`+"\n\ndata: [DONE]\n\n"),
		expired,
		stream(fixture(t, "thinking.sse")),
		expired,
		stream(text("so"), "event: error\ndata: "+errorBody("overloaded_error", "Overloaded")+"\n\n"),
		stream(call("update_goal", `{"status":"complete","reason":"written"}`), stop("tool_use")),
		say(`{"decision":"accept","reason":"both lines are there"}`))
	settings := `{"providers": {"anthropic": {"options": {"thinking": {"type": "adaptive"}}}}}`
	same(t, "settings", os.WriteFile(filepath.Join(home, "settings.json"), []byte(settings), 0o600), nil)

	qed := func(code int, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "qed"), append([]string{"--trust", "-y", "-o", "json"}, args...)...)
		cmd.Dir, cmd.Env = project, []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "QED_HOME=" + home, "GORACE=" + os.Getenv("GORACE"),
			"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + dummyKey,
		}
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code {
			t.Fatalf("qed %q: %v, want %d\n%s", args, cmd.ProcessState, code, out)
		}
		return string(out)
	}
	qed(5, "-m", "openai:other", "-p", "/goal --check 'grep two log' write two lines")
	holds(t, qed(5, "-c", "-m", "anthropic:claude-test", "-p", "/goal resume"), "Check the key in ANTHROPIC_API_KEY")
	holds(t, qed(0, "-c", "-m", "anthropic:claude-test", "-p", "/goal resume"), `"status":"complete"`)

	log, _ := os.ReadFile(filepath.Join(project, "log"))
	same(t, "log", string(log), "one\ntwo\n")
	swapped, restarted, verifier := s.request(2), s.request(5), s.request(6)
	same(t, "key", swapped.header.Get("Authorization"), "Bearer "+dummyKey)
	same(t, "thinking", string(swapped.Thinking), `{"type":"adaptive"}`)
	holds(t, toJSON(swapped.Messages[1]), "echo one")
	same(t, "foreign reasoning is sent", strings.Contains(swapped.raw, "foreign thought"), false)
	same(t, "the answer after a restart", toJSON(restarted.Messages[3].Content), replayed)
	prefix := func(r sent) string {
		return strings.ReplaceAll(toJSON([]any{r.Tools, r.System, r.Messages[:3]}), breakpoint, "")
	}
	same(t, "the cached prefix", prefix(restarted), prefix(swapped))
	same(t, "the verifier has tools or thoughts", verifier.Tools != nil || strings.Contains(verifier.raw, "Look."), false)
}
