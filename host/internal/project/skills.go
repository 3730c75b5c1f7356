package project

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/settings"
)

// A skillSet is the skills as they were when the session last read them.
type skillSet struct {
	// SkillsOnOffer are those that the model is told of. They stay as they are, so that every request extends the one before.
	SkillsOnOffer []*lua.Skill
	// Pinned are the hooks and the tools, which no change to a file may reach.
	Pinned *lua.Pinned
	// StartContext is what their on_start hooks add to the system prompt, once Started says that those have run.
	StartContext string
	Started      bool

	// skillSettings say which skills are disabled, and what their options are.
	skillSettings *settings.Settings
	// skillFolders may be read without asking, and codePlaces are where the skills' Lua comes from.
	skillFolders, codePlaces places
}

func readSkills(s *settings.Settings) (set skillSet, notices []string) {
	catalog := lua.Discover(s, Reserved)
	set = skillSet{Pinned: catalog.Pin(), skillSettings: s}
	for _, skill := range catalog.Usable() {
		if !skill.UserOnly {
			set.SkillsOnOffer = append(set.SkillsOnOffer, skill)
		}
	}
	set.skillFolders, set.codePlaces = placesAt(catalog.Folders), placesAt(catalog.CodePlaces)
	return set, catalog.Notices
}

// Skills finds the skills as they are on disk now.
func (s skillSet) Skills() *lua.Catalog { return lua.Discover(s.skillSettings, Reserved) }

// inSkillFolder reports whether a path, with its links resolved, is a skill's folder or lies in one.
func (s skillSet) inSkillFolder(path string) bool { return s.skillFolders.hold(path) }

// isSkillCode reports whether a path, with its links resolved, is that of a Lua file that a skill has or could have.
func (s skillSet) isSkillCode(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".lua") && s.codePlaces.hold(path)
}

// places are files and folders. Their links are resolved, which waits until it is needed.
type places func() []string

func placesAt(list func() []string) places {
	return sync.OnceValue(func() (resolved []string) {
		for _, path := range list() {
			resolved = append(resolved, tool.Resolve(path)+string(filepath.Separator))
		}
		return resolved
	})
}

// hold reports whether path is one of the places, or lies in one.
func (p places) hold(path string) bool {
	path += string(filepath.Separator)
	return slices.ContainsFunc(p(), func(place string) bool { return strings.HasPrefix(path, place) })
}

// ReloadSkills reads the skills and their settings again. Only the user may ask for that.
func (p *Project) ReloadSkills() (notices []string, err error) {
	loaded, err := p.options.Reload()
	if err != nil {
		return nil, refusal.Of(err)
	}
	set, notices := readSkills(loaded)
	return notices, p.update(func(c *Config) error {
		c.skillSet = set
		return nil
	})
}

// Pin puts other hooks and tools in the place of those on disk.
func (p *Project) Pin(pinned *lua.Pinned) {
	p.updateSkills(func(s *skillSet) { s.Pinned = pinned })
}

// SetStartContext keeps what the on_start hooks returned.
func (p *Project) SetStartContext(text string) {
	p.updateSkills(func(s *skillSet) { s.StartContext, s.Started = text, true })
}

func (p *Project) updateSkills(change func(*skillSet)) {
	_ = p.update(func(c *Config) error { // It fails only if this function does.
		change(&c.skillSet)
		return nil
	})
}
