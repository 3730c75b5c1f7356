// Package lua finds skills and runs them, each in a subprocess under limits. It is the only importer of gopher-lua.
// It knows nothing of sessions, models or permissions: whatever a skill does, it does through a Host.
package lua

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/settings"
)

// Origins, from the one that overrides the others.
const (
	project  = "project"
	personal = "personal"
	bundled  = "bundled"
)

// A Skill is one file, as it was when it was discovered.
type Skill struct {
	// Name is in lower case.
	Name, Description, Hint, Path string
	// Origin is "project", "personal" or "bundled".
	Origin string
	// Tools are all that a Lua skill may call.
	Tools []string
	// UserOnly keeps the skill from the model's skill tool.
	UserOnly bool

	data         []byte
	runs, checks bool
	broken       error
	disabledBy   settings.Source
	overriddenBy *Skill
	// hooked says that a Goal set now would be held to its on_complete.
	hooked bool
}

func (s *Skill) blame(line int, reason string) error {
	if line > 0 {
		return fmt.Errorf("%s:%d: %s", s.Path, line, reason)
	}
	return fmt.Errorf("%s: %s", s.Path, reason)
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
}

// ErrUnknown is Find's error for a name that no skill has.
var ErrUnknown = errors.New("unknown skill")

// Find returns the skill in force under a name, whatever its case. A broken one does not fall back
// on what it overrides, which might do what the override was written to prevent.
func (c *Catalog) Find(name string) (*Skill, error) {
	i := slices.IndexFunc(c.Skills, func(s *Skill) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return nil, fmt.Errorf("%w %q", ErrUnknown, name)
	}
	s := c.Skills[i]
	switch {
	case s.disabled():
		return nil, fmt.Errorf("the skill %s is disabled by skills.disabled in %s", s.Name, s.disabledBy.Name)
	case s.broken != nil:
		return nil, fmt.Errorf("the skill %s is broken: %w", s.Name, s.broken)
	}
	return s, nil
}

// Usable returns the skills that are in force and can be run as commands.
func (c *Catalog) Usable() []*Skill {
	return slices.DeleteFunc(slices.Clone(c.Skills), func(s *Skill) bool {
		return s.overriddenBy != nil || s.disabled() || s.broken != nil || !s.runs
	})
}

// Hooks returns the ids of the skills whose on_complete applies to a Goal set now. They include a broken skill
// that seems to have one, so that a typing mistake pauses the Goal and does not waive the check.
func (c *Catalog) Hooks() []string {
	var ids []string
	for _, s := range c.Skills {
		if s.hooked {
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
	case !c.Skills[i].checks:
		return nil, fmt.Errorf("%s: the skill no longer has an on_complete; put it back, or set the Goal again", id)
	}
	return c.Skills[i], nil
}

// Sums returns a hash of the source of each skill behind ids from Hooks, leaving out those that are gone.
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
		applies := above == nil && !s.disabled()
		if s.Origin == personal {
			// Nothing that a workspace holds can lift the user's own check.
			applies = (above == nil || above.Origin == project) && (!s.disabled() || s.disabledBy.Scope == "workspace")
		}
		s.hooked = applies && (s.checks || s.broken != nil && !s.markdown() && strings.Contains(s.Source(), "on_complete"))
		if s.hooked && s.broken != nil {
			c.Notices = append(c.Notices, fmt.Sprintf("No Goal can complete until the skill %s is mended: %v", s.Name, s.broken))
		}
	}
}

// String lists the skills for a person. It holds text from their files, unescaped.
func (c *Catalog) String() string {
	var lines []string
	note := func(format string, args ...any) { lines = append(lines, "    "+fmt.Sprintf(format, args...)) }
	for i, s := range c.Skills {
		title := s.Name
		if s.overriddenBy == nil && !s.disabled() && s.broken == nil && s.runs {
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
		if s.hooked {
			note("its on_complete applies to every Goal")
		}
	}
	return strings.Join(slices.Concat(lines, c.strays, c.Notices), "\n")
}
