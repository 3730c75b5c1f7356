package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

const (
	proposesGreeting = `worker call propose_goal '{"objective":"greet *all*","checks":["test -f hi.txt"]}'` + "\n"
	cannotAsk        = `"error":{"code":-32601,"message":"Method not found"}`
)

func TestACPWithTheProtocolsOwnClient(t *testing.T) {
	need(t, "node")
	dir, err := filepath.Abs("testdata/acp")
	must(t, err)
	if _, err := os.Stat(dir + "/node_modules"); err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs: npm ci --prefix cmd/qed/testdata/acp")
	}
	p := newFolder(t)
	p.model.Script(proposesGreeting + `worker think 'Easy.' say 'Starting.'
		worker call write_file '{"file_path":"hi.txt","content":"hi\n"}'
		worker say 'Stop me.' hang
		worker run 'cat hi.txt'
		worker complete 'it is there'
		verifier accept 'it is'`)
	cmd := p.command()
	cmd.Args = []string{"node", dir + "/client.js"}
	cmd.Path, err = exec.LookPath("node")
	must(t, err)
	stdout, stderr := p.finish(0, cmd)
	if stderr != "" {
		t.Errorf("the client complains: %s", stderr)
	}
	inOrder(t, stdout, "agent qed", `available_commands_update .*"goal-draft"`, `asked Set this Goal.* allow_once,reject_once\n`,
		`agent_thought_chunk .*Easy`, `session_info_update .*"goalState".*"active"`, `tool_call .*"kind":"edit"`,
		`asked write_file hi.txt allow_once,allow_always,reject_once`, `tool_call_update .*"newText":"hi\\n"`,
		"stopped cancelled paused\nexit 0", `user_message_chunk .*greet until`, `current_mode_update .*yolo`,
		`tool_call .*check: test -f hi.txt`, "Goal complete", "stopped end_turn complete\nexit 0")
}

func TestACPShowsCallsAndRemembersAlways(t *testing.T) {
	e := newEditor(t)
	e.sh(`printf 'one\ntwo' > a.txt`)
	e.model.Script(`worker call edit '{"file_path":"a.txt","old_string":"two","new_string":"2"}'
		worker run 'touch b' times 2
		worker run 'mkdir c'
		worker call glob '{"pattern":"*"}'
		worker say 'Done.'`)
	e.answers = []string{"allow_once", "allow_always", "not on offer"}
	e.prompt("go")
	diff := `"newText":"one\\n2","oldText":"one\\ntwo","path":"` + e.workspace + `/a.txt"`
	e.saw(`"sessionId"`, `available_commands_update`, `"kind":"edit","locations":\[{"path":"/`, `request_permission.*`+diff, diff+`.*"completed"`,
		`"kind":"execute"`, `Always allow Bash\(touch`, `Denied by the user.*"failed"`, `"kind":"search"`, `"text":"Done."`, `end_turn`)
	e.sh("test -f b && ! test -e c")
	e.leave()
}

func TestACPAPromptSteersAGoalAndBothEndWithIt(t *testing.T) {
	e := newEditor(t, "--trust", "--yolo")
	e.model.Script("worker run true after typed\nworker complete 'in French'\nverifier accept 'oui'")
	first := e.send("/goal greet")
	must(t, e.model.Await(mock.Worker, 1))
	second := e.send("use French")
	e.awaits("Queued: use French")
	e.model.Release("typed")
	for _, id := range []string{first, second} {
		e.shows(e.reply(id), `"goalState":{"activity":"idle","goal":{.*"status":"complete".*"v":2.*end_turn`)
	}
	e.saw(`"activity":"running"`, `Goal active`, `"activity":"verifying"`, `Goal complete`)
	e.workerWasTold("use French")
	e.leave()
}

func TestACPEveryWayOfStoppingPausesTheGoal(t *testing.T) {
	for name, stop := range map[string]func(e *editor, id string){
		"cancel": func(e *editor, _ string) {
			e.cancel()
			e.shows(e.prompt("/goal"), "end_turn")
			e.leave()
		},
		"cancel request": func(e *editor, id string) {
			e.write(`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":` + id + `}}`)
			e.awaits("stopReason")
			e.leave()
		},
		"close": func(e *editor, _ string) {
			e.reply(e.about("session/close", `"_meta":{}`))
			e.shows(e.prompt("hello"), "is not open")
			e.leave()
		},
		"leave": func(e *editor, _ string) { e.leave() },
		"signal": func(e *editor, _ string) {
			must(e.t, e.cmd.Process.Signal(syscall.SIGTERM))
			e.ends(143)
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEditor(t, "--trust")
			e.model.Script("worker hang")
			id := e.send("/goal greet")
			must(t, e.model.Await(mock.Worker, 1))
			stop(e, id)
			e.shows(e.replies[id], `"pauseKind":"interrupted".*"stopReason":"cancelled"`)
			stdout, _ := e.run(0, "-c", "-p", "/goal")
			e.shows(stdout, `Goal paused(?s:.*)editor`)
		})
	}
}

func TestACPACancelNeverOvertakesItsPrompt(t *testing.T) {
	e := newEditor(t)
	for range 20 {
		id := e.send("!sleep 600")
		e.cancel()
		help := e.send("/help")
		e.shows(e.reply(id), "cancelled")
		e.shows(e.reply(help), "end_turn")
		e.saw(`Run a shell command yourself`, "end_turn")
	}
	e.leave()
}

func TestACPACancelledQuestionStopsTheTurn(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script("worker run 'touch a'")
	e.answers = []string{`"result":{"outcome":{"outcome":"cancelled"}}`}
	e.shows(e.prompt("/goal greet"), `"status":"paused".*"cancelled"`)
	e.sh("! test -e a")
	e.leave()
}

func TestACPYoloAsksAndThereIsNoAlways(t *testing.T) {
	e := newEditor(t, "--trust", "--yolo")
	e.model.Script(proposesGreeting + "worker say 'Very well.'")
	e.answers = []string{"allow_always"}
	e.shows(e.prompt("go"), `"goal":null`)
	e.saw(`"options":\[{"kind":"allow_once"[^}]*},{"kind":"reject_once"[^}]*}\].*Proposed by the model.*greet \\\\\*all.*test -f hi.txt.*Set this Goal`)
	e.workerWasTold("not allowed")
	e.leave()
}

func TestACPAClientThatCannotAnswerGetsTheCommand(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script(proposesGreeting + "worker say 'Run that.'")
	e.answers = []string{cannotAsk}
	e.shows(e.prompt("go"), `"goal":null`)
	e.saw(`Nothing has been applied`, `/goal set --check 'test -f hi.txt' greet \*all\*`)

	e.open(e.workspace)
	e.model.Script("worker say 'No.'")
	e.prompt("again")
	if slices.Contains(e.latest(mock.Worker).ToolNames(), "propose_goal") {
		t.Error("propose_goal is still on offer")
	}
	e.leave()
}

func TestACPAClientThatCannotAnswerGetsTheDraft(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script(`side say '{"outcome":"It greets.","done_when":[{"text":"exits 0","command":"test -f hi.txt"}],"must_not":"shout","budget":"10 turns","on_block":"say why"}'`)
	e.answers = []string{cannotAsk}
	e.shows(e.prompt("/goal-draft greet"), `"goal":null`)
	e.saw("Proposed by the skill goal-draft", `Nothing has been applied`, `/goal set --check 'test -f hi.txt' Outcome: It greets`)
	e.leave()
}

func TestACPALoadedGoalWaitsForAPrompt(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script("worker say 'Hello.'\nworker hang\nworker complete 'done'\nverifier accept 'yes'")
	e.prompt("hi")
	e.send("/goal greet")
	must(t, e.model.Await(mock.Worker, 2))
	must(t, e.cmd.Process.Kill())
	_ = e.cmd.Wait() // It was killed.

	id := e.session
	e = startEditor(e.project, "--trust")
	e.session = id
	for range 2 {
		e.reply(e.about("session/load", place(e.workspace)))
		e.saw(`"text":"hi".*user_message_chunk`, `"text":"Hello."`, `Goal active`, `"result":.*"activity":"idle"`)
	}
	e.shows(e.reply(e.about("session/load", place(t.TempDir()))), `"error"`)
	e.shows(e.prompt("go on"), `"status":"complete"`)
	e.leave()
}

func TestACPEachSessionHasItsOwnTrustSettingsAndMode(t *testing.T) {
	e := newEditor(t)
	e.sh(`mkdir -p .qed/skills; echo 'return {description="Waves", run=function(ctx) ctx.print("o/") end}' > .qed/skills/wave.lua`)
	e.prompt("/trust")
	e.prompt("/wave")
	e.prompt("/approval-mode plan")
	e.saw(`"name":"wave".*available_commands_update`, `o/`, `"currentModeId":"plan"`)
	e.shows(e.reply(e.about("session/set_mode", `"modeId":"reckless"`)), `-32602.*auto-edit`)

	e.open(t.TempDir())
	e.prompt("/goal greet")
	e.saw(`"currentModeId":"default"`, `needs a trusted workspace.*/trust`, "end_turn")

	e.sh(`echo '{"model":' > .qed/settings.json`)
	e.shows(e.reply(e.request("session/new", "{"+place(e.workspace)+"}")), `-32602.*settings.json`)
	e.leave()
}

func TestACPResourcesReachTheModelAndAreNeverCommands(t *testing.T) {
	e := newEditor(t, "--trust")
	e.sh("echo 'on disk' > 'a b.txt'")
	const buffer = `{"type":"resource","resource":{"uri":"file:///new.txt","text":"/goal unsaved"}}`
	e.model.Script("worker say 'Same.'")
	e.reply(e.about("session/prompt", fmt.Sprintf(`"prompt":[%s,{"type":"text","text":"compare with"},{"type":"resource_link","name":"a b.txt","uri":"file://%s/a%%20b.txt"}]`, buffer, e.workspace)))
	e.workerWasTold("/goal unsaved", "on disk")
	e.reply(e.about("session/prompt", `"prompt":[{"type":"text","text":"/goal status"},`+buffer+`]`))
	e.saw("No Goal is set")
	e.leave()
}

func TestACPBadMessagesGetErrorsAndTheSessionGoesOn(t *testing.T) {
	e := newEditor(t)
	for line, code := range map[string]string{
		"hello": "-32700", `{"id":`: "-32700", "[]": "-32600", "null": "-32600", `{"jsonrpc":"2.0"}`: "-32600",
		`{"jsonrpc":"2.0","id":{},"method":"initialize"}`: "-32600",
	} {
		e.write(line)
		e.shows(e.reply("null"), code)
	}
	e.write(`{"jsonrpc":"2.0","id":"x","method":7}`)
	e.shows(e.reply(`"x"`), "-32600")
	e.write("\r\n" + `{"jsonrpc":"2.0","method":"_unknown"}` + "\r\n" + `{"jsonrpc":"2.0","id":99,"result":{}}`)
	e.shows(e.reply(e.request("session/dance", "{}")), "-32601")
	e.shows(e.reply(e.about("session/prompt", `"prompt":7`)), "-32602")
	e.shows(e.reply(e.about("session/prompt", `"prompt":[{"type":"audio","data":"","mimeType":"audio/wav"}]`)), "-32602.*only text")
	e.shows(e.reply(e.request("session/new", "{"+place("here")+"}")), "-32602.*absolute")
	e.shows(e.reply(e.request("session/load", `{"sessionId":"none",`+place(e.workspace)+"}")), "-32602")
	e.shows(e.prompt(strings.Repeat("a", 10<<20)), "-32600.*10 MiB")

	e.model.Script("worker status 401 say 'bad key'\nworker say 'Still here.'")
	e.shows(e.prompt("hello"), "-32603.*bad key")
	e.prompt("hello")
	e.saw("Still here", "end_turn")
	e.leave()
}

func TestACPTheEditorsMCPServersPassTheGate(t *testing.T) {
	t.Parallel()
	e := startEditor(project{mcpMachine(t, "")})
	e.openWith(fmt.Sprintf(`"cwd":%q,"mcpServers":[{"name":"db","command":"mcp-server","args":[],"env":[]},`+
		`{"type":"http","name":"web","url":%[2]q,"headers":[{"name":"Authorization","value":"Bearer sesame"}]},`+
		`{"type":"sse","name":"old","url":%[2]q,"headers":[{"name":"Authorization","value":"Bearer sesame"}]}]`, e.workspace, serveMCP(t)))
	e.model.Script(`worker call mcp__db__echo '{"id":1}' call mcp__web__echo '{"id":2}' call mcp__old__echo '{"id":3}'` + "\nworker say 'Both.'")
	e.answers = []string{"allow_once", "allow_once", "allow_once"}
	e.prompt("query")
	e.saw(`request_permission.*mcp__db__echo`, `got .*1.*"completed"`, `request_permission.*mcp__web__echo`, `got .*2.*"completed"`, `got .*3.*"completed"`)
	e.leave()
}

func TestACPAnEditorThatMissesTheListOfCommandsGetsItAgain(t *testing.T) {
	e := newEditor(t)
	e.awaits("available_commands_update")
	e.saw(`"name":"goal"`)
	e.awaits("available_commands_update")
	e.saw(`"name":"goal"`)
	e.leave()
}

func TestACPLoadsASessionThatHasStoredNothingYet(t *testing.T) {
	e := newEditor(t)
	e.shows(e.reply(e.about("session/load", place(e.workspace))), `"result":.*"goal":null`)
	e.model.Script("worker say 'Hello.'")
	e.prompt("hi")
	e.saw("Hello.", "end_turn")
	e.leave()
}

func TestACPRestartingAnMCPServerReadsItsMendedEntry(t *testing.T) {
	t.Parallel()
	e := startEditor(project{mcpMachine(t, `"db":{"command":"no-such-program"}`)}, "-y")
	e.open(e.workspace)
	e.prompt("/mcp")
	e.saw("no-such-program")
	e.mcpServers(e.qedHome, stdioServer)
	e.prompt("/mcp restart db")
	e.saw("db: ready")
	e.model.Script(`worker call mcp__db__echo '{"id":1}'` + "\nworker say 'Done.'")
	e.prompt("query")
	e.saw(`got .*1.*"completed"`)
	e.leave()
}

func TestACPQuitPausesTheGoalAndLeavesTheThreadOpen(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script("worker hang")
	working := e.send("/goal greet")
	must(t, e.model.Await(mock.Worker, 1))
	e.prompt("/quit")
	e.shows(e.reply(working), `"pauseKind":"interrupted"`)
	e.shows(e.prompt("/goal"), `You typed /quit`)
	e.leave()
}
