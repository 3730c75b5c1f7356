package main_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestBothJSONFormatsHaveTheDocumentedObjects(t *testing.T) {
	t.Parallel()
	for format, opening := range map[string]string{"json": "[", "stream-json": "{"} {
		t.Run(format, func(t *testing.T) {
			m := newMachine(t)
			m.model.Script(`
				worker say 'Let me ' say 'look.' run 'echo seen' usage 500 50
				worker complete done usage 600 60
				verifier accept fine
			`)
			stdout, _ := m.run(0, "--trust", "-y", "-o", format, "-p", "/goal --check true look")
			if !strings.HasPrefix(stdout, opening) {
				t.Errorf("the output does not start with %s", opening)
			}
			objects, err := readOutput(stdout)
			must(t, err)

			const state = "event.goal_state."
			rest := objects
			for _, want := range []map[string]string{
				{"type": "system", "subtype": "init", "cwd": m.workspace, "model": "scripted", "tools": `"update_goal"`, "permission_mode": "yolo"},
				{"type": "stream_event", "event.type": "goal_state", state + "v": "2", state + "activity": "running", state + "goal.status": "active"},
				{"type": "assistant", "message.role": "assistant", "message.content": `{"text":"Let me look.","type":"text"}`},
				{"type": "user", "message.role": "user", "message.content": `"is_error":false,"tool_use_id":"call00001","type":"tool_result"`},
				{state + "activity": "verifying"},
				{state + "activity": "idle", state + "goal.status": "complete"},
				{
					"type": "result", "subtype": "success", "is_error": "false", "num_turns": "", "duration_ms": "", "usage": "{", "session_id": "",
					"goal.goalId": "", "goal.revision": "1", "goal.objective": "look", "goal.turnCount": "1", "goal.tokensUsed": "1210",
					"goal.activeTimeMs": "", "goal.tokenBudget": "30000000", "goal.checks": `["true"]`,
				},
			} {
				i := slices.IndexFunc(rest, func(o output) bool { return o.holds(want) })
				if i < 0 {
					t.Fatalf("%v is missing or out of order in\n%s", want, stdout)
				}
				rest = rest[i+1:]
			}
			call := map[string]string{"message.content": `{"id":"call00001","input":{"command":"echo seen"},"name":"run_shell_command","type":"tool_use"}`}
			if !slices.ContainsFunc(objects, func(o output) bool { return o.holds(call) }) || objects[0]["subtype"] != "init" {
				t.Errorf("the call is missing, or init is not first, in\n%s", stdout)
			}
		})
	}
}

// holds reports whether each field is there and contains its text.
func (o output) holds(fields map[string]string) bool {
	for path, text := range fields {
		if got := o.field(path); got == "" || !strings.Contains(got, text) {
			return false
		}
	}
	return true
}

func TestASilentPipeIsSkipped(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker say hello")
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	defer w.Close()
	cmd := m.command("-p", "hi")
	cmd.Stdin = r
	if stdout, stderr := m.finish(0, cmd); stdout != "hello\n" || !strings.Contains(stderr, "3") {
		t.Errorf("want the answer and a notice of the wait, got %q and %q", stdout, stderr)
	}
}
