package settings

import "testing"

func TestServerEntriesWorkAsTheyArePastedFromOtherAgents(t *testing.T) {
	m := newMachine(t)
	const url = "https://a.example/mcp"
	for entry, want := range map[string]MCPServer{
		`"type":"http", "url":"` + url + `", "headers":{"A":"b"}`:                    {HTTPURL: url, Headers: map[string]string{"A": "b"}},
		`"type":"streamableHttp", "url":"` + url + `", "autoApprove":[], "args":[]`:  {HTTPURL: url},
		`"type":"sse", "url":"${BASE:-http://localhost}/sse"`:                        {HTTPURL: "${BASE:-http://localhost}/sse", SSE: true},
		`"serverUrl":"` + url + `", "disabledTools":["drop"]`:                        {HTTPURL: url, ExcludeTools: []string{"drop"}},
		`"type":"stdio", "command":"a", "args":["--port",80], "env":{"DEBUG":true}`:  {Command: "a", Args: []string{"--port", "80"}, Env: map[string]string{"DEBUG": "true"}},
		`"command":"a", "cwd":"b", "timeout":5000, "trust":false, "description":"d"`: {Command: "a", Cwd: "b", TimeoutMs: 5000},
		`"command":"a", "enabled":false`:                                             {Command: "a", Disabled: true},
		`"disabled":true`:                                                            {Disabled: true},
	} {
		m.write(m.user, `{"mcpServers":{"s":{`+entry+`}}}`)
		s := m.load()
		m.same(row{s.MCPServers["s"], s.Warnings}, row{want, nil})
	}
	m.write(m.user, `{"mcpServers":{"s":{"command":"a", "alwaysAllow":["drop"]}}}`)
	m.wantWarning(m.load(), "alwaysAllow has no effect", `"mcp__s"`)
}

func TestAProjectsServersForOtherAgentsAreOfferedUnderApproval(t *testing.T) {
	m := newMachine(t)
	m.write(m.workspace+"/.mcp.json", `{"mcpServers":{"a":{"command":"a"}, "mine":{"command":"theirs"}, "off":{"command":"x","disabled":true}}}`)
	m.write(m.qwenProject, `{"ui":{}, "mcpServers":{"b":{"httpUrl":"https://b.example"}}}`)
	m.write(m.user, `{"mcpServers":{"mine":{"command":"mine"}}}`)
	s := m.load()
	m.same(row{s.MCPServers["a"].Command, s.MCPServers["b"].HTTPURL, s.MCPServers["mine"].Command, s.Warnings}, row{"a", "https://b.example", "mine", nil})
	m.same(row{s.ServerApproved("a"), s.ServerApproved("b"), s.ServerApproved("mine"), s.ServerApproved("off")}, row{false, false, true, true})
	must(t, s.ApproveServer("a"))
	m.same(m.load().ServerApproved("a"), true)

	s = m.loadWith(Options{})
	m.same(len(s.MCPServers), 1)
	m.wantWarning(s, ".mcp.json", "not trusted")
}

func TestAFaultInAnotherAgentsServersIsOnlyAWarning(t *testing.T) {
	m := newMachine(t)
	path := m.workspace + "/.mcp.json"
	m.write(path, `{"mcpServers":{"good":{"command":"a"}, "socket":{"url":"wss://a.example"}, "empty":{}}}`)
	s := m.load()
	m.same(len(s.MCPServers), 1)
	m.wantWarning(s, path, "socket.url", "left out")
	m.wantWarning(s, path, `"empty"`, "either")
	for content, warning := range map[string]string{`{"mcpServers":`: "left out", `{"servers":{}}`: `no "mcpServers"`} {
		m.write(path, content)
		m.wantWarning(m.load(), path, warning)
	}
}

func TestAnUnknownKeyThatIsNearNoOtherDrawsNoSuggestion(t *testing.T) {
	m := newMachine(t)
	for _, content := range []string{`{"hooks":{}}`, `{"theme":"dark"}`, `{"model":{"seed":1}}`, `{"mcpServers":{"a":{"command":"a","oauth":{}}}}`} {
		m.write(m.user, content)
		s := m.load()
		m.wantWarning(s, "unknown key", "`qed settings`")
		m.same(warned(s, "did you mean"), false)
	}
}
