// Package project holds what the user has decided for a project: its settings, trust and rules, the model,
// the approval mode and the MCP servers. It knows nothing of any one directory's work, nor of the conversation.
package project

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// Options say where a project's settings and providers come from.
type Options struct {
	Settings *settings.Settings
	// Reload reads the settings again.
	Reload func() (*settings.Settings, error)
	Pool   *plugins.Pool
	// EditorServers need no approval. They replace the settings' servers of the same names.
	EditorServers map[string]settings.MCPServer
}

// A Project is safe for concurrent use.
type Project struct {
	Pool *plugins.Pool
	// Servers are the MCP servers. None runs until StartServers.
	Servers *mcp.Servers
	// Worktree is nil unless the workspace is in one of qed's, and has been leased.
	Worktree *worktree.Lease
	// Hooks calls the hooks of the pinned skills. It starts no process until one is called.
	Hooks *lua.Runner

	options Options
	config  atomic.Pointer[Config]
	// effort is nil until the user chooses one during the session, which then outranks the settings.
	effort atomic.Pointer[string]
	// updating lets one change of the config happen at a time. Readers never wait for it.
	updating sync.Mutex
	// raised holds the names of the unapproved servers that the user has heard of.
	raised sync.Map
}

// Open also returns what the user should hear about the project's context files and skills.
func Open(o Options) (p *Project, notices []string, err error) {
	c, notices, err := newConfig(o.Settings, o.Pool)
	if err != nil {
		return nil, nil, err
	}
	p = &Project{Pool: o.Pool, Hooks: lua.NewRunner(), options: o}
	p.config.Store(c)
	p.Servers = p.newServers()
	return p, notices, nil
}

// Config returns the present one.
func (p *Project) Config() *Config { return p.config.Load() }

// MaxOutput follows the present model.
func (p *Project) MaxOutput() int { return p.Config().MaxOutput() }

// update replaces the config with a changed copy, unless change fails.
func (p *Project) update(change func(*Config) error) error {
	p.updating.Lock()
	defer p.updating.Unlock()
	c := *p.Config()
	c.Settings = c.Clone()
	if err := change(&c); err != nil {
		return err
	}
	c.Replaced = make(chan struct{})
	previous := p.config.Swap(&c)
	close(previous.Replaced)
	return nil
}

// SetMode changes the approval mode from the next call on.
func (p *Project) SetMode(mode permit.Mode) error {
	return p.update(func(c *Config) error {
		if mode != c.Mode && c.Locked("tools.approvalMode") {
			return refusal.New("the system settings fix tools.approvalMode at %s", c.Mode)
		}
		c.Mode = mode
		return nil
	})
}

// SetModel swaps the working model from the next step on. With save, it also becomes the user's default.
func (p *Project) SetModel(model settings.Model, save bool) error {
	return p.update(func(c *Config) error {
		if save {
			if err := c.SaveModel(model); err != nil {
				return err
			}
		}
		c.Worker = model
		p.Pool.Warm(model.Provider)
		return nil
	})
}

// Effort is how hard the working model should think. It is empty if that is left to the server.
func (p *Project) Effort() string {
	if chosen := p.effort.Load(); chosen != nil {
		return *chosen
	}
	return p.Config().ReasoningEffort
}

// SetEffort changes the effort from the next step on.
func (p *Project) SetEffort(effort string) { p.effort.Store(&effort) }

// AlwaysAllow stores allow rules for the project.
func (p *Project) AlwaysAllow(rules []string) error {
	return p.update(func(c *Config) error {
		for _, rule := range rules {
			if err := c.AlwaysAllow(rule); err != nil {
				return fmt.Errorf("the call is allowed this once, since the rule could not be stored: %w", err)
			}
		}
		return nil
	})
}

// Trust stores that the project is trusted, and takes up its own settings, skills and servers.
func (p *Project) Trust() (notices []string, err error) {
	stored := p.Config().Clone()
	if err := stored.Trust(); err != nil {
		return nil, err
	}
	loaded, err := p.options.Reload()
	if err != nil {
		return nil, refusal.Of(err)
	}
	next, notices, err := newConfig(loaded, p.Pool)
	if err != nil {
		return nil, err
	}
	return slices.Concat(loaded.Warnings, notices), p.update(func(c *Config) error {
		// What the user chose during the session outranks the files.
		if c.Worker != c.Model {
			next.Worker = c.Worker
		}
		next.Mode = c.Mode
		*c = *next
		p.Pool.Use(c.Providers)
		p.useServers(c)
		return nil
	})
}
