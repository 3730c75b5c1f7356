package lua

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/qed/qed/lua/internal/wire"
)

// Pinned is the hooks and tools of a session, as they were when it read them. No later change to a file reaches it.
// The zero value has none.
type Pinned struct {
	skills []*Skill
	hooks  map[Hook][]*Skill
	tools  []Tool
}

// A Tool is one that a skill provides to the model.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema for an object.
	Parameters json.RawMessage
	Skill      *Skill
}

// Run checks args, a JSON object, against the tool's schema, and then runs the tool in a worker of its own.
func (t Tool) Run(ctx context.Context, h Host, args json.RawMessage) (string, error) {
	if !isObject(args) || !json.Valid(args) {
		return "", errors.New("the arguments must be a JSON object")
	}
	c := &call{skill: t.Skill, host: h, entry: wire.Provides, member: t.Name}
	return c.alone(ctx, args)
}

// Pin returns the hooks and tools that are in force.
func (c *Catalog) Pin() *Pinned {
	return pin(slices.DeleteFunc(slices.Clone(c.Skills), func(s *Skill) bool { return len(s.sessionHooks())+len(s.provided()) == 0 }))
}

func pin(skills []*Skill) *Pinned {
	p := &Pinned{skills: skills, hooks: map[Hook][]*Skill{}}
	for _, s := range skills {
		for _, hook := range s.sessionHooks() {
			p.hooks[Hook(hook)] = append(p.hooks[Hook(hook)], s)
		}
		for _, t := range s.provided() {
			p.tools = append(p.tools, Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters, Skill: s})
		}
	}
	return p
}

// Empty reports whether there are neither hooks nor tools.
func (p *Pinned) Empty() bool { return len(p.skills) == 0 }

// With returns the skills that have a hook, by name.
func (p *Pinned) With(hook Hook) []*Skill { return p.hooks[hook] }

// Tools returns the tools, by their skills' names. Two may have the same name.
func (p *Pinned) Tools() []Tool { return p.tools }

// Differences returns the paths of the skills that are in only one of p and other, or that are not the same in both.
func (p *Pinned) Differences(other *Pinned) []string {
	sums := map[string]string{}
	for _, s := range p.skills {
		sums[s.Path] = s.sum()
	}
	for _, s := range other.skills {
		if sums[s.Path] == s.sum() {
			delete(sums, s.Path)
		} else {
			sums[s.Path] = ""
		}
	}
	return slices.Sorted(maps.Keys(sums))
}

const pinnedVersion = 1

// storedPins is the form in which a session keeps its Pinned.
type storedPins struct {
	Version int           `json:"v"`
	Skills  []storedSkill `json:"skills"`
}

type storedSkill struct {
	Name    string            `json:"name"`
	Path    string            `json:"path"`
	Origin  string            `json:"origin"`
	Source  string            `json:"source"`
	Modules map[string]string `json:"modules,omitempty"`
	Options json.RawMessage   `json:"options,omitempty"`
	Tools   []string          `json:"tools,omitempty"`
	// Hooks and Provides are only those that are in force.
	Hooks    []string    `json:"hooks,omitempty"`
	Provides []wire.Tool `json:"provides,omitempty"`
	Broken   string      `json:"broken,omitempty"`
}

// Encode returns JSON that holds p whole, sources included.
func (p *Pinned) Encode() json.RawMessage {
	stored := storedPins{Version: pinnedVersion}
	for _, s := range p.skills {
		entry := storedSkill{
			Name: s.Name, Path: s.Path, Origin: s.Origin, Source: s.Source(), Modules: s.modules, Options: s.options,
			Tools: s.Tools, Hooks: s.sessionHooks(), Provides: s.provided(),
		}
		if s.broken != nil {
			entry.Broken = s.broken.Error()
		}
		stored.Skills = append(stored.Skills, entry)
	}
	data, _ := json.Marshal(stored) // All of it is text, or was read as JSON.
	return data
}

// DecodePinned reads what Encode wrote. Unless the workspace is trusted, it leaves out the project's skills.
func DecodePinned(data json.RawMessage, trusted bool) (*Pinned, error) {
	var stored storedPins
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("the session's pinned hooks are damaged: %w", err)
	}
	if stored.Version != pinnedVersion {
		return nil, fmt.Errorf("the session's pinned hooks have format %d, and this qed reads %d: upgrade qed", stored.Version, pinnedVersion)
	}
	var skills []*Skill
	for _, entry := range stored.Skills {
		s := &Skill{
			Name: entry.Name, Path: entry.Path, Origin: entry.Origin, Tools: entry.Tools,
			data: []byte(entry.Source), modules: entry.Modules, options: entry.Options,
			functions: entry.Hooks, provides: entry.Provides, hooksApply: true,
		}
		if entry.Broken != "" {
			s.broken = errors.New(entry.Broken)
		}
		if trusted || s.Origin != project {
			skills = append(skills, s)
		}
	}
	return pin(skills), nil
}
