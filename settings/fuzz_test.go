package settings

import "testing"

// A repository that the user has cloned brings this file, so nothing in it may stop qed or start a server unasked.
func FuzzMCPFile(f *testing.F) {
	f.Add(`{"mcpServers":{"db":{"command":"db", "args":["--port",80], "env":{"KEY":"${KEY}"}, "timeout":5000, "trust":true}}}`)
	f.Add(`{"mcpServers":{"a.b":{"type":"sse", "url":"https://a.example", "headers":{"A":"b"}}, "off":{"enabled":false},}} // note`)
	f.Add("\xff\xfe{\x00}\x00")
	f.Fuzz(func(t *testing.T, content string) {
		m := newMachine(t)
		m.write(m.workspace+"/.mcp.json", content)
		s := m.load()
		for name, server := range s.MCPServers {
			if !server.Disabled && (s.ServerApproved(name) || (server.Command == "") == (server.HTTPURL == "")) {
				t.Fatalf("%q is approved, or has not exactly one of a command and a URL: %+v", name, server)
			}
		}
	})
}
