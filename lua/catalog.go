// Package lua finds skills and runs them, each in a subprocess under limits. It is the only importer of gopher-lua.
// It knows nothing of sessions, models or permissions: whatever a skill does, it does through a Host.
package lua

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/settings"
)

// Origins, from the one that overrides the others.
const (
	project  = "project"
	personal = "personal"
	bundled  = "bundled"
)

// A Skill is one file with its modules, as they were when it was discovered.
type Skill struct {
	// Name is in lower case.
	Name, Description, Hint, Path string
	// Origin is "project", "personal" or "bundled".
	Origin string
	// Tools are all that a Lua skill may call.
	Tools []string
	// UserOnly keeps the skill from the model's skill tool.
	UserOnly bool

	data []byte
	// modules is nil unless the skill may call require.
	modules map[string]string
	options json.RawMessage
	// functions are those of [wire.Functions] that it has.
	functions []string
	provides  []wire.Tool
	// collection is the name of the folder of skills that it came in, if any.
	collection   string
	broken       error
	disabledBy   settings.Source
	overriddenBy *Skill
	// hooksApply can hold for a skill that is not in force, since a workspace cannot lift a personal hook.
	hooksApply bool
}

// ID is the same for a skill wherever its folder has moved to, and differs between a project's and the user's.
func (s *Skill) ID() string { return s.Origin + "/" + s.Name }

func (s *Skill) has(function string) bool { return slices.Contains(s.functions, function) }

func (s *Skill) inForce() bool { return s.overriddenBy == nil && !s.disabled() && s.broken == nil }

// hooked reports whether the skill's hook of that name applies. A broken skill that seems to have a hook that can
// refuse counts too, so that a typing mistake does not waive a check.
func (s *Skill) hooked(hook string) bool {
	if !s.hooksApply || s.IsMarkdown() {
		return false
	}
	if s.broken == nil || s.has(hook) {
		return s.has(hook)
	}
	if hook != wire.OnComplete && hook != wire.BeforeTool {
		return false
	}
	sources := append(slices.Collect(maps.Values(s.modules)), s.Source())
	return slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, hook) })
}

func (s *Skill) sessionHooks() (hooks []string) {
	for _, hook := range wire.SessionHooks {
		if s.hooked(hook) {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

func (s *Skill) provided() []wire.Tool {
	if !s.inForce() {
		return nil
	}
	return s.provides
}

func (s *Skill) disabled() bool { return s.disabledBy != settings.Source{} }

// A Catalog is the skills of a workspace.
type Catalog struct {
	// Skills is every one found, by name, and within a name from the one in force down.
	Skills []*Skill
	// Notices are for the user.
	Notices []string
	// strays tell of files that may have been meant as skills. They may be notes too, so only the listing shows them.
	strays []string
	// searched are the folders in which skills were looked for, whether or not they exist.
	searched []string
}

// ErrUnknown is Find's error for a name that no skill has.
var ErrUnknown = errors.New("unknown skill")

// Find returns the skill in force under a name, whatever its case. A broken one does not fall back
// on what it overrides, which might do what the override was written to prevent.
func (c *Catalog) Find(name string) (*Skill, error) {
	s := c.named(name)
	switch {
	case s == nil:
		return nil, fmt.Errorf("%w %q", ErrUnknown, name)
	case s.disabled():
		return nil, fmt.Errorf("the skill %s is disabled by skills.disabled in %s", s.Name, s.disabledBy.Name)
	case s.broken != nil:
		return nil, fmt.Errorf("the skill %s is broken: %w", s.Name, s.broken)
	}
	return s, nil
}

// named also reads COLLECTION:NAME, which is how skills that were written as a plugin refer to one another.
func (c *Catalog) named(name string) *Skill {
	name = strings.ToLower(name)
	bare := name[strings.LastIndexByte(name, ':')+1:]
	for _, matches := range []func(*Skill) bool{
		func(s *Skill) bool { return s.Name == name },
		func(s *Skill) bool { return s.collection != "" && s.collection+":"+s.Name == name },
		func(s *Skill) bool { return s.Name == bare && s.Origin != bundled },
	} {
		if i := slices.IndexFunc(c.Skills, matches); i >= 0 {
			return c.Skills[i]
		}
	}
	return nil
}

// Usable returns the skills that are in force and can be run as commands.
func (c *Catalog) Usable() []*Skill {
	return slices.DeleteFunc(slices.Clone(c.Skills), func(s *Skill) bool { return !s.inForce() || !s.has(wire.Run) })
}

// Folders returns the folders of the skills that have loaded, whose instructions may refer to the files in them.
func (c *Catalog) Folders() (folders []string) {
	for _, s := range c.Skills {
		if s.Origin != bundled && s.inFolder() && s.broken == nil && !s.disabled() {
			folders = append(folders, s.Folder())
		}
	}
	return folders
}

// CodePlaces returns the files and folders from which Lua is loaded. Any of them may be a link.
func (c *Catalog) CodePlaces() []string {
	places := slices.Clone(c.searched)
	for _, s := range c.Skills {
		if s.Origin != bundled && !s.IsMarkdown() {
			places = append(places, s.Path, s.Folder())
		}
	}
	return places
}

// Hooks returns the ids of the skills whose on_complete applies to a Goal set now. They include a broken skill
// that seems to have one, so that a typing mistake pauses the Goal and does not waive the check.
func (c *Catalog) Hooks() []string {
	var ids []string
	for _, s := range c.Skills {
		if s.hooked(wire.OnComplete) {
			ids = append(ids, s.Path)
		}
	}
	return ids
}

// Hook returns the skill behind an id from Hooks, even if it has been disabled or overridden since.
func (c *Catalog) Hook(id string) (*Skill, error) {
	i := slices.IndexFunc(c.Skills, func(s *Skill) bool { return s.Path == id })
	switch {
	case i < 0:
		return nil, fmt.Errorf("%s: the skill is gone; put it back, or set the Goal again", id)
	case c.Skills[i].broken != nil:
		return nil, c.Skills[i].broken
	case !c.Skills[i].has(wire.OnComplete):
		return nil, fmt.Errorf("%s: the skill no longer has an on_complete; put it back, or set the Goal again", id)
	}
	return c.Skills[i], nil
}

// Sums returns a hash of the source, modules and options of each skill behind ids from Hooks, leaving out those that are gone.
func (c *Catalog) Sums(ids []string) map[string]string {
	sums := map[string]string{}
	for _, s := range c.Skills {
		if slices.Contains(ids, s.Path) {
			sums[s.Path] = s.sum()
		}
	}
	return sums
}

// rank decides what is in force. Skills of one name are already in order of precedence.
func (c *Catalog) rank(disabled map[string]settings.Source) {
	slices.SortStableFunc(c.Skills, func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
	for i, s := range c.Skills {
		s.disabledBy = disabled[s.Name]
		var above *Skill
		if i > 0 && c.Skills[i-1].Name == s.Name {
			above = c.Skills[i-1]
		}
		s.overriddenBy = above
		s.hooksApply = above == nil && !s.disabled()
		if s.Origin == personal {
			// Nothing that a workspace holds can lift the user's own hook.
			ownNamesake := func(other *Skill) bool { return other.Name == s.Name && other.Origin == personal }
			overriddenByOwn := above != nil && slices.ContainsFunc(c.Skills[:i], ownNamesake)
			s.hooksApply = !overriddenByOwn && (!s.disabled() || s.disabledBy.Scope == "workspace")
		}
		if s.broken != nil {
			c.noteBrokenHooks(s)
		}
	}
}

// noteBrokenHooks speaks up for a skill that nobody calls by name, and whose failure would otherwise go unseen.
func (c *Catalog) noteBrokenHooks(s *Skill) {
	switch {
	case s.hooked(wire.BeforeTool):
		c.notef("Every tool call is refused until the skill %s is mended and you run /skills reload: %v", s.Name, s.broken)
	case s.hooked(wire.OnComplete):
		c.notef("No Goal can complete until the skill %s is mended: %v", s.Name, s.broken)
	case s.hooksApply && !s.IsMarkdown():
		extends := func(field string) bool { return strings.Contains(s.Source(), field+" =") }
		if extends(wire.Provides) || slices.ContainsFunc(wire.SessionHooks, extends) {
			c.notef("The hooks and tools of the skill %s are off until it is mended and you run /skills reload: %v", s.Name, s.broken)
		}
	}
}

// giveOptions hands each skill its options. A workspace could use them to switch off a personal hook, so such a skill gets only the user's.
func (c *Catalog) giveOptions(from *settings.Settings) {
	for _, s := range c.Skills {
		effective, own := from.SkillOptions(s.Name)
		s.options = effective
		isHook := s.hooked(wire.OnComplete) || len(s.sessionHooks()) > 0
		if s.Origin == personal && isHook && string(own) != string(s.options) {
			s.options = own
			if s.overriddenBy == nil {
				c.notef("Ignored this workspace's skills.options.%s: only your own settings configure a personal skill that has hooks.", s.Name)
			}
		}
	}
}

func (c *Catalog) notef(format string, args ...any) {
	c.Notices = append(c.Notices, fmt.Sprintf(format, args...))
}

// String lists the skills for a person. It holds text from their files, unescaped.
func (c *Catalog) String() string {
	var lines []string
	note := func(format string, args ...any) { lines = append(lines, "    "+fmt.Sprintf(format, args...)) }
	for i, s := range c.Skills {
		title := s.Name
		if s.inForce() && s.has(wire.Run) {
			title = strings.TrimSpace("/" + s.Name + " " + s.Hint)
		}
		if s.Origin == bundled {
			lines = append(lines, title+"  (bundled)")
		} else {
			lines = append(lines, fmt.Sprintf("%s  (%s, %s)", title, s.Origin, s.Path))
		}
		if s.overriddenBy != nil {
			note("overridden by %s", s.overriddenBy.Path)
		} else if s.Description != "" {
			note("%s", s.Description)
		}
		if next := c.Skills[min(i+1, len(c.Skills)-1)]; next.overriddenBy == s {
			note("overrides the %s one", next.Origin)
		}
		if s.disabled() {
			note("disabled by skills.disabled in %s", s.disabledBy.Name)
		}
		if s.broken != nil {
			note("broken: %v", s.broken)
		}
		if s.hooked(wire.OnComplete) {
			note("its on_complete applies to every Goal")
		}
		if hooks := s.sessionHooks(); hooks != nil {
			note("hooks: %s", strings.Join(hooks, ", "))
		}
		for _, tool := range s.provided() {
			note("provides the tool %s", tool.Name)
		}
	}
	return strings.Join(slices.Concat(lines, c.strays, c.Notices), "\n")
}
