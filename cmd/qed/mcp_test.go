package main_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

var buildMCPServer = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir+"/mcp-server", "./testdata/mcp/server").CombinedOutput()
})

const stdioServer = `"db":{"command":"mcp-server"}`

// mcpMachine has the test server on its PATH, and these entries in the user's settings.
func mcpMachine(t *testing.T, entries string) *machine {
	t.Helper()
	if out, err := buildMCPServer(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m := newMachine(t)
	m.mcpServers(m.qedHome, entries)
	return m
}

func (m *machine) mcpServers(dir, entries string) {
	must(m.t, os.MkdirAll(dir, 0o700))
	must(m.t, os.WriteFile(filepath.Join(dir, "settings.json"), []byte(`{"mcpServers":{`+entries+`}}`), 0o600))
}

func (m *machine) lastRequest(kind mock.Kind) string {
	all := m.model.Requests(kind)
	return all[len(all)-1].String()
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no %#q in:\n%.6000s", pattern, text)
		}
	}
}

func serveMCP(t *testing.T) (url string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir, "mcp-server"), "sesame")
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = fmt.Fscanln(bufio.NewReader(out), &url)
	must(t, err)
	return url
}

func TestMCPResultsAreEvidence(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			m := mcpMachine(t, stdioServer)
			if transport == "http" {
				m.env = append(m.env, "TOKEN=sesame")
				m.mcpServers(m.qedHome, fmt.Sprintf(`"db":{"httpUrl":%q,"headers":{"Authorization":"Bearer ${TOKEN}"}}`, serveMCP(t)))
			}
			m.model.Script(`
				worker call mcp__db__echo '{"id":9007199254740993}' call mcp__db__mixed {} call mcp__db__refuse {} call mcp__db__odd_name {}
				worker call mcp__db__big {} call mcp__db__echo [1]
				worker complete done
				verifier accept fine`)
			out, _ := m.run(0, "--trust", "-y", "-o", "stream-json", "-p", "/goal query the database")
			wantMatches(t, out, `"init".*"mcp__db__big","mcp__db__die"`, `no such row.*"is_error":true|"is_error":true.*no such row`)
			request := m.lastRequest(mock.Worker)
			wantMatches(t, request, `got \{"id":9007199254740993\}`, `^tool: .*odd`, `firstx+ \[… \d+ bytes left out …\] x+last`, `must be a JSON object`,
				`\[image: image/png, 5000 bytes, not shown: it is not a PNG.*\] \[resource test://note\] a note \{"rows":3\}`)
			if len(request) > 50_000 {
				t.Errorf("the request has %d bytes", len(request))
			}
			wantMatches(t, m.lastRequest(mock.Verifier), `^evidence: .*"content":"got .*"proofKind":"external_fact".*"tool":"mcp__db__echo"`)
		})
	}
}

func TestMCPToolsPassTheGateForEveryCaller(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, stdioServer)
	m.model.Script("worker call mcp__db__echo {}\nworker say no")
	m.run(0, "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Worker), `^tool: .*Denied: .*MCP tool.*mcp__db__echo`)

	m.model.Script(`
		worker call agent '{"description":"d","prompt":"p"}'
		side call mcp__db__echo '{"by":"subagent"}'
		side say done
		worker say done`)
	m.run(0, "-y", "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Side), `^tool: .*got \{"by":"subagent"\}`)

	must(t, os.MkdirAll(filepath.Join(m.qedHome, "skills"), 0o700))
	must(t, os.WriteFile(filepath.Join(m.qedHome, "skills", "ask.lua"), []byte(`return { description = "d", tools = { "mcp__db__echo" },
		run = function(ctx) local r, why = ctx.tool("mcp__db__echo", { by = "skill" }); ctx.print(why or r.output) end }`), 0o600))
	denied, _ := m.run(0, "-p", "/ask")
	allowed, _ := m.run(0, "-y", "-p", "/ask")
	wantMatches(t, denied+allowed, `^Denied: .*\ngot \{"by":"skill"\}`)
}

func TestABrokenMCPServerIsRestartedAtTheNextCall(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, stdioServer)
	m.model.Script(`
		worker call mcp__db__die {} call mcp__db__echo '{"n":1}' call mcp__db__rubbish {} call mcp__db__echo '{"n":2}'
		worker say done`)
	m.run(0, "-y", "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Worker), `"db" failed during the call.*exited with code 1.*out of cheese.*\n.*got \{"n":1\}.*\n.*late.*\n.*got \{"n":2\}`)
}

func TestMCPServersThatDoNotStartGetOneMessageEach(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, "")
	m.mcpServers(m.qedHome, stdioServer+fmt.Sprintf(`, "locked":{"httpUrl":%q}, "missing":{"command":"no-such-program"},
		"dead":{"command":"sh","args":["-c","echo no licence >&2; exit 3"]}, "unset":{"command":"mcp-server","env":{"A":"$NOT_SET"}},
		"slow":{"command":"sleep","args":["600"]}`, serveMCP(t)))
	m.model.Script("worker call mcp__db__echo {}\nworker say done")
	_, errs := m.run(0, "-y", "-p", "hello")
	wantMatches(t, errs, `"locked" did not start.*Unauthorized`, `"missing" did not start.*\n.*\n.*no-such-program: not found`,
		`"dead" did not start.*code 3.*\n.*stderr:\nno licence`, `"unset" did not start.*\$NOT_SET`, `"slow" is still starting`)
	if n := len(regexp.MustCompile("The MCP server").FindAllString(errs, -1)); n != 5 {
		t.Errorf("%d messages:\n%s", n, errs)
	}
	wantMatches(t, m.lastRequest(mock.Worker), `^tool: .*got \{\}`)
}

func TestMCPServersGetAKeyOnlyByNamingIt(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, `"a":{"command":"mcp-server","env":{"EXTRA":"pa$s"}}, "b":{"command":"mcp-server","env":{"OPENAI_API_KEY":"$OPENAI_API_KEY"}}`)
	m.model.Script("worker call mcp__a__env {} call mcp__b__env {}\nworker say done")
	m.run(0, "-y", "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Worker), fmt.Sprintf(`key of 0 bytes, extra=pa\$s.*\n.*key of %d bytes`, len(dummyKey)))
}

func TestAWorkspacesMCPServerNeedsApprovalOfItsExactEntry(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, "")
	const entry = `"db":{"command":"sh","args":["-c","touch started; exec mcp-server"]`
	run := func(starts bool, code int, args ...string) string {
		t.Helper()
		out, errs := m.run(code, args...)
		if started := os.Remove(filepath.Join(m.workspace, "started")) == nil; started != starts {
			t.Errorf("%q: started = %v", args, started)
		}
		return out + errs
	}
	m.mcpServers(filepath.Join(m.workspace, ".qed"), entry+"}")
	wantMatches(t, run(false, 2, "-p", "/mcp approve db"), `once it is trusted`)
	m.model.Script("worker say hi")
	wantMatches(t, run(false, 0, "--trust", "-y", "-p", "hello"), `"db" is not approved.*/mcp approve db`)
	wantMatches(t, run(false, 0, "--trust", "-p", "/mcp"), `^db: not approved.*\n.*touch started`)
	wantMatches(t, run(true, 0, "--trust", "-p", "/mcp approve db"), `^Approved "db".*touch started`, `^db: ready\n  mcp__db__big`)
	run(true, 0, "--trust", "-p", "/mcp")
	run(false, 0, "-p", "/mcp")
	run(false, 0, "--trust", "-o", "json", "-p", "/goal status")
	m.mcpServers(filepath.Join(m.workspace, ".qed"), entry+`,"env":{"A":"1"}}`)
	wantMatches(t, run(false, 0, "--trust", "-p", "/mcp"), `^db: not approved`)
}

func TestAProjectsMCPFileWorksAsItWasWrittenForAnotherAgent(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, "")
	m.env = append(m.env, "TOKEN=sesame", "PROGRAM=mcp-server")
	must(t, os.WriteFile(filepath.Join(m.workspace, ".mcp.json"), fmt.Appendf(nil, `{"mcpServers":{
		"web": {"type":"http", "url":%q, "headers":{"Authorization":"Bearer ${TOKEN}"}},
		"db": {"type":"stdio", "command":"sh", "args":["-c", "echo Starting; exec $0", "${PROGRAM}"]},
		"off": {"command":"no-such-program", "disabled":true}}}`, serveMCP(t)), 0o600))
	out, _ := m.run(0, "--trust", "-p", "/mcp")
	wantMatches(t, out, `^off: disabled`, `^db: not approved`, `^web: not approved`)
	m.run(0, "--trust", "-p", "/mcp approve web")
	m.run(0, "--trust", "-p", "/mcp approve db")
	m.model.Script("worker call mcp__web__echo {} call mcp__db__odd_name {}\nworker say done")
	m.run(0, "--trust", "-y", "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Worker), `^tool: .*got \{\}.*\ntool: .*odd`)
}

func TestMCPServersDieWithTheHost(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		m := mcpMachine(t, stdioServer)
		m.model.Script("worker call mcp__db__hang {}")
		host := m.command("-y", "-p", "hello")
		must(t, host.Start())
		var server, child int
		must(t, eventually("the call hangs", func() bool {
			pids, _ := os.ReadFile(filepath.Join(m.workspace, "hanging"))
			_, err := fmt.Sscan(string(pids), &server, &child)
			return err == nil
		}))
		must(t, host.Process.Signal(signal))
		must(t, m.judge(code, host.Wait(), ""))
		must(t, eventually("the server and its child have exited", func() bool {
			living := parents(t)
			return living[server] == 0 && living[child] == 0
		}))
	}
}

func TestTheMCPReferenceServer(t *testing.T) {
	t.Parallel()
	need(t, "node")
	program, err := filepath.Abs("testdata/mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	must(t, err)
	if _, err = os.Stat(program); err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs npm ci in testdata/mcp")
	}
	must(t, err)
	m := mcpMachine(t, fmt.Sprintf(`"everything":{"command":"node","args":[%q,"stdio"]}`, program))
	m.model.Script(`
		worker call mcp__everything__echo '{"message":"héllo"}' call mcp__everything__get-sum '{"a":2,"b":3}' call mcp__everything__get-tiny-image {}
		worker call mcp__everything__get-structured-content '{"location":"Chicago"}' call mcp__everything__get-sum '{"a":"two"}'
		worker say done`)
	m.run(0, "-y", "-p", "hello")
	wantMatches(t, m.lastRequest(mock.Worker), `Echo: héllo`, `2 and 3 is 5`, `\[image of \d+x\d+\]`, `<png \d+x\d+>`,
		`^tool: [^{]*\{"temperature"[^{]*$`, `^tool: .*Invalid arguments`)
}
