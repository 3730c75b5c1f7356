package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const serversGroup = "mcpServers"

// An MCPServer is an `mcpServers.NAME` entry, with its variables not yet filled in.
// An approval is a digest of the JSON form, so a new field must be left out of that when it is empty.
type MCPServer struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// HTTPURL is the entry's url, httpUrl or serverUrl.
	HTTPURL string            `json:"httpUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Source  Source            `json:"-"`

	Cwd string `json:"cwd,omitempty"`
	// SSE means that the server is said to speak the transport that streamable HTTP replaced.
	SSE          bool     `json:"sse,omitempty"`
	Disabled     bool     `json:"disabled,omitempty"`
	TimeoutMs    int64    `json:"timeout,omitempty"`
	IncludeTools []string `json:"includeTools,omitempty"`
	ExcludeTools []string `json:"excludeTools,omitempty"`
}

// Offers reports whether the entry lets the model have the server's tool of that name.
func (m MCPServer) Offers(tool string) bool {
	return (len(m.IncludeTools) == 0 || slices.Contains(m.IncludeTools, tool)) && !slices.Contains(m.ExcludeTools, tool)
}

// serverKeys are the rows of an entry. They include other agents' names for the same things, so that an entry
// works as it is pasted from a server's README.
var serverKeys = []key{
	{"mcpServers.NAME.command", commandName, 0, nil},
	{"mcpServers.NAME.args", listOf{scalar{}}, 0, nil},
	{"mcpServers.NAME.env", environment, 0, nil},
	{"mcpServers.NAME.cwd", scalar{}, 0, nil},
	{"mcpServers.NAME.url", serverAddress, 0, nil},
	{"mcpServers.NAME.httpUrl", serverAddress, 0, nil},
	{"mcpServers.NAME.serverUrl", serverAddress, 0, nil},
	{"mcpServers.NAME.headers", headers, 0, nil},
	{"mcpServers.NAME.type", text{`a transport such as "stdio", "http" or "sse"`, isLine}, 0, nil},
	{"mcpServers.NAME.disabled", boolean{}, 0, nil},
	{"mcpServers.NAME.enabled", boolean{}, 0, nil},
	{"mcpServers.NAME.timeout", whole{0, 1000 * week, false}, 0, nil},
	{"mcpServers.NAME.includeTools", listOf{scalar{}}, 0, nil},
	{"mcpServers.NAME.excludeTools", listOf{scalar{}}, 0, nil},
	{"mcpServers.NAME.disabledTools", listOf{scalar{}}, 0, nil},
}

// A URL with a variable in it can be checked only once that is filled in.
var serverAddress = text{webAddress.want, func(s string) bool { return isWebAddress(s) || isLine(s) && strings.Contains(s, "${") }}

// passOver reports whether an unknown key is one that other agents keep in an entry and that we have no use for.
// It warns if the key would have let tools run unasked, which only a permission rule can do here.
func (c *checker) passOver(path []string, v hujson.Value) bool {
	if len(path) != 3 || path[0] != serversGroup {
		return false
	}
	switch path[2] {
	case "description", "name", "comment", "_comment", "$comment", "transport", "transportType":
		return true
	case "trust", "autoApprove", "alwaysAllow":
		if list, ok := v.Value.(*hujson.Array); ok && len(list.Elements) > 0 || v.Value.Kind() == 't' {
			c.warnings = append(c.warnings, fmt.Sprintf("%s: %s has no effect here; to run a server's tools unasked, add %.80q to permissions.allow in your user settings",
				c.at(v), path[2], "mcp__"+path[1]))
		}
		return true
	}
	return false
}

func (m merged) servers() (map[string]MCPServer, error) {
	servers := map[string]MCPServer{}
	names, sources := m.names(serversGroup)
	for _, name := range names {
		server, err := m.server(name)
		if err != nil {
			return nil, blame(sources[name], serversGroup+"."+name, err)
		}
		server.Source = sources[name]
		servers[name] = server
	}
	return servers, nil
}

func (m merged) server(name string) (MCPServer, error) {
	prefix := serversGroup + "." + name + "."
	server := MCPServer{
		Command: m.String(prefix + "command"),
		Args:    get[[]string](m, prefix+"args"),
		Env:     get[map[string]string](m, prefix+"env"),
		Cwd:     m.String(prefix + "cwd"),
		// Qwen Code also prefers httpUrl where an entry has both.
		HTTPURL:      cmp.Or(m.String(prefix+"httpUrl"), m.String(prefix+"url"), m.String(prefix+"serverUrl")),
		Headers:      get[map[string]string](m, prefix+"headers"),
		SSE:          strings.EqualFold(m.String(prefix+"type"), "sse"),
		Disabled:     m.Bool(prefix+"disabled") || m.Get(prefix+"enabled") == false,
		TimeoutMs:    m.Int64(prefix + "timeout"),
		IncludeTools: get[[]string](m, prefix+"includeTools"),
		ExcludeTools: slices.Concat(get[[]string](m, prefix+"excludeTools"), get[[]string](m, prefix+"disabledTools")),
	}
	local := server.Command != "" && server.HTTPURL == "" && len(server.Headers) == 0
	remote := server.HTTPURL != "" && server.Command == "" && len(server.Args) == 0
	if !local && !remote && !server.Disabled {
		return server, errors.New("give either command (with args and env) or url (with headers)")
	}
	return server, nil
}

// borrowServers adds the servers that the workspace has set up for other agents. They go beneath every file of
// ours, so that they never displace a server of the user's. A fault in them is only a warning, since the files
// were not written for us.
func (s *Settings) borrowServers(userQwenFile string) {
	mcpFile, qwenFile := filepath.Join(s.Workspace, ".mcp.json"), filepath.Join(s.Workspace, ".qwen", fileName)
	if !s.Trusted {
		if _, err := os.Stat(mcpFile); err == nil {
			s.warnUntrusted(mcpFile)
		}
		return
	}
	for _, path := range []string{mcpFile, qwenFile} {
		if _, err := os.Stat(path); missing(err) || sameFile(path, userQwenFile) {
			continue
		}
		f, err := readFile(path)
		if err != nil {
			s.warn("%v. Its MCP servers are left out.", err)
			continue
		}
		entries, ok := members(f.root.Find("/" + serversGroup))
		if all, _ := members(&f.root); !ok && path == mcpFile && len(all) > 0 {
			s.warn(`%s: no server is read, because the file has no "mcpServers" object`, path)
		}
		for _, entry := range entries {
			if err := s.borrowServer(f, entry); err != nil {
				s.warn("%v. That MCP server is left out.", err)
			}
		}
	}
}

func members(v *hujson.Value) ([]hujson.ObjectMember, bool) {
	if v == nil {
		return nil, false
	}
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, false
	}
	return object.Members, true
}

func (s *Settings) borrowServer(f *file, entry hujson.ObjectMember) error {
	name, _ := literal(entry.Name, '"')
	c := checker{file: f, scope: scopeWorkspace}
	if err := c.checkAt([]string{serversGroup, name}, entry.Value); err != nil {
		return err
	}
	borrowed := layer{Source{scopeWorkspace, f.path}, c.values}
	alone, err := mergeLayers([]layer{borrowed})
	if err == nil {
		_, err = alone.server(name)
	}
	if err != nil {
		return fmt.Errorf("%s: %.100q: %w", f.at(entry.Value), name, err)
	}
	s.Warnings = append(s.Warnings, c.warnings...)
	s.layers = append(s.layers, borrowed)
	return nil
}
