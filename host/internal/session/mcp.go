package session

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/settings"
)

func (s *Session) openServers() {
	s.servers = &mcp.Servers{
		Dir:       s.config.Load().Workspace,
		Limits:    mcp.Limits{Wait: 10 * time.Second, Start: 2 * time.Minute, Call: 10 * time.Minute},
		MaxOutput: s.maxOutput,
		Notify:    func(text string) { s.notify(s.journal.Mask(text)) },
		Withheld: func() (names []string) {
			for _, p := range s.config.Load().Providers {
				names = append(names, p.APIKeyEnv)
			}
			return names
		},
	}
	s.useServers(s.config.Load())
}

// useServers starts, in the background, those of c's servers that may run.
func (s *Session) useServers(c *config) {
	if s.options.ReadOnly {
		return
	}
	entries := map[string]settings.MCPServer{}
	maps.Copy(entries, c.MCPServers)
	maps.Copy(entries, s.options.MCPServers)
	for _, name := range s.unapproved(c) {
		delete(entries, name)
	}
	s.servers.Use(entries)
}

func (s *Session) unapproved(c *config) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.MCPServers)), func(name string) bool {
		_, brought := s.options.MCPServers[name]
		return brought || c.ServerApproved(name)
	})
}

// AwaitServers waits a little for the MCP servers that are starting, so that Info lists their tools.
func (s *Session) AwaitServers(ctx context.Context) { s.servers.Await(ctx) }

// readyServers comes before j is given its tools. It brings up each unapproved server once in a session.
func (s *Session) readyServers(ctx context.Context, j *job) {
	for _, name := range s.unapproved(s.config.Load()) {
		if slices.Contains(s.serversRaised, name) || ctx.Err() != nil {
			continue
		}
		s.serversRaised = append(s.serversRaised, name)
		if s.options.UI.Ask != nil && s.attended(j) {
			s.fail(s.approveServer(ctx, name))
		} else {
			s.notify(fmt.Sprintf("The workspace's MCP server %q is not approved, so it was not started. "+
				"/mcp shows its entry, and /mcp approve %s approves it (headless: give that to -p).", name, plain.Line(name, 80)))
		}
	}
	s.servers.Await(ctx)
}

func (s *Session) readyServersFor(ctx context.Context, j *job, skill *lua.Skill) {
	if slices.ContainsFunc(skill.Tools, func(name string) bool { return strings.HasPrefix(name, mcp.Prefix) }) {
		s.readyServers(ctx, j)
	}
}

// approveServer asks first if it can. Where it cannot, only the user's own command may call it.
func (s *Session) approveServer(ctx context.Context, name string) error {
	entry := s.config.Load().MCPServers[name]
	if s.options.UI.Ask != nil {
		const yes = "Approve"
		answers, _ := s.ask(ctx, Question{ // No answer is a no.
			Header:   "MCP server",
			Question: fmt.Sprintf("Start %q, from %s? It gets your rights, outside any sandbox. Its entry: %s", name, entry.Source.Name, plain.JSON(entry)),
			Options:  []Option{{Label: "Not now"}, {Label: yes, Description: "until the entry changes"}},
		})
		if !slices.Equal(answers, []string{yes}) {
			s.notify(fmt.Sprintf("The MCP server %q was not started. /mcp approve %s asks again.", name, plain.Line(name, 80)))
			return ctx.Err()
		}
	}
	return s.reconfigure(func(c *config) error {
		if !reflect.DeepEqual(entry, c.MCPServers[name]) {
			return refuse("the entry of the MCP server %q changed meanwhile, so it was not approved", name)
		}
		// Others are reading c.Settings, which ApproveServer would change.
		stored := *c.Settings
		if err := stored.ApproveServer(name); err != nil {
			return err
		}
		c.Settings = &stored
		s.useServers(c)
		return nil
	})
}

func (s *Session) mcpCommand(ctx context.Context, args string, _ Input) error {
	ctx, done := s.yielding(ctx)
	defer done()
	verb, name, _ := strings.Cut(args, " ")
	verb, name = strings.ToLower(verb), strings.TrimSpace(name)
	switch c := s.config.Load(); {
	case args == "" || verb == "list" && name == "":
	case name == "" || verb != "approve" && verb != "restart":
		return refuse("/mcp takes nothing, approve NAME or restart NAME")
	case verb == "approve" && slices.Contains(s.unapproved(c), name):
		if err := s.approveServer(ctx, name); err != nil {
			return err
		}
		if s.config.Load().ServerApproved(name) {
			s.print("Approved %q: %s", name, plain.JSON(c.MCPServers[name]))
		}
	case verb == "approve" && c.ServerApproved(name):
	case verb == "restart":
		if err := s.restartServer(name); err != nil {
			return err
		}
	default:
		return refuse("there is no MCP server %q to %s; /mcp lists them%s", name, verb, c.untrustedServers())
	}
	s.servers.Await(ctx)
	s.print("%s", s.journal.Mask(s.serverList()))
	return nil
}

// restartServer reads the entries again, since the user has probably just mended one.
func (s *Session) restartServer(name string) error {
	return s.reconfigure(func(c *config) error {
		loaded, err := s.options.Reload()
		if err != nil {
			return refusal{err}
		}
		current := *c.Settings
		current.MCPServers = loaded.MCPServers
		unchanged := reflect.DeepEqual(c.MCPServers[name], current.MCPServers[name])
		c.Settings = &current
		_, brought := s.options.MCPServers[name]
		if _, known := c.MCPServers[name]; !known && !brought {
			return refuse("there is no MCP server %q to restart; /mcp lists them%s", name, c.untrustedServers())
		}
		s.useServers(c)
		if unchanged || brought {
			s.servers.Restart(name)
		}
		return nil
	})
}

func (c *config) untrustedServers() string {
	if c.Trusted {
		return ""
	}
	return ". A workspace's own are read only once it is trusted (/trust, or --trust)"
}

func (s *Session) serverList() string {
	var lines []string
	for _, server := range s.servers.Statuses() {
		lines = append(lines, server.Name+": "+server.State)
		for _, t := range server.Tools {
			lines = append(lines, "  "+t.Name+"  "+plain.Line(t.Description, 60))
		}
	}
	c := s.config.Load()
	for _, name := range s.unapproved(c) {
		lines = append(lines, fmt.Sprintf("%s: not approved; /mcp approve %[1]s allows this entry\n  %s", name, plain.JSON(c.MCPServers[name])))
	}
	if lines == nil {
		return "There are no MCP servers. Add them under mcpServers in the settings" + c.untrustedServers() + "."
	}
	return strings.Join(lines, "\n")
}
