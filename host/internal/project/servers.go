package project

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/settings"
)

func (p *Project) newServers() *mcp.Servers {
	return &mcp.Servers{
		Dir:       p.Config().Workspace,
		Limits:    mcp.Limits{Wait: 10 * time.Second, Start: 2 * time.Minute, Call: 10 * time.Minute},
		MaxOutput: p.MaxOutput,
		Withheld: func() (names []string) {
			for _, provider := range p.Config().Providers {
				names = append(names, provider.APIKeyEnv)
			}
			return names
		},
	}
}

// StartServers starts, in the background, the servers that may run. Their news goes to notify.
func (p *Project) StartServers(notify func(text string)) {
	p.Servers.Notify = notify
	p.useServers(p.Config())
}

func (p *Project) useServers(c *Config) {
	entries := map[string]settings.MCPServer{}
	for name, entry := range c.MCPServers {
		if c.ServerApproved(name) {
			entries[name] = entry
		}
	}
	maps.Copy(entries, p.options.EditorServers)
	p.Servers.Use(entries)
}

// Unapproved names the workspace's servers that wait for the user's approval.
func (p *Project) Unapproved() []string {
	c := p.Config()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.MCPServers)), func(name string) bool {
		_, fromEditor := p.options.EditorServers[name]
		return fromEditor || c.ServerApproved(name)
	})
}

// Raise reports whether this is the first time that the user hears of an unapproved server.
func (p *Project) Raise(name string) bool {
	_, heard := p.raised.LoadOrStore(name, true)
	return !heard
}

// ApproveServer stores the approval and starts the server, if its entry is still the one that the user saw.
func (p *Project) ApproveServer(name string, seen settings.MCPServer) error {
	return p.update(func(c *Config) error {
		if !reflect.DeepEqual(seen, c.MCPServers[name]) {
			return refusal.New("the entry of the MCP server %q changed meanwhile, so it was not approved", name)
		}
		if err := c.ApproveServer(name); err != nil {
			return err
		}
		p.useServers(c)
		return nil
	})
}

// RestartServer reads the entries again, since the user has probably just mended one.
func (p *Project) RestartServer(name string) error {
	loaded, err := p.options.Reload()
	if err != nil {
		return refusal.Of(err)
	}
	_, fromEditor := p.options.EditorServers[name]
	if _, known := loaded.MCPServers[name]; !known && !fromEditor {
		return refusal.New("there is no MCP server %q to restart; /mcp lists them%s", name, p.ServersHint())
	}
	return p.update(func(c *Config) error {
		unchanged := reflect.DeepEqual(c.MCPServers[name], loaded.MCPServers[name])
		c.MCPServers = loaded.MCPServers
		// A server whose entry has changed is restarted by this.
		p.useServers(c)
		if unchanged || fromEditor {
			p.Servers.Restart(name)
		}
		return nil
	})
}

// ServersHint ends a sentence about a missing server with the likely reason, if there is one.
func (p *Project) ServersHint() string {
	if p.Config().Trusted {
		return ""
	}
	return ". A workspace's own are read only once it is trusted (/trust, or --trust)"
}
