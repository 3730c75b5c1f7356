package settings

import (
	"encoding/json"
	"strings"
)

// skillOptions, followed by a skill's name, is the key of that skill's options.
const skillOptions = "skills.options."

// inSkillOptions reports whether path is skills.options, or lies below it.
func inSkillOptions(path []string) bool {
	return len(path) >= 2 && strings.EqualFold(path[0], "skills") && strings.EqualFold(path[1], "options")
}

// SkillOptions returns skills.options.NAME as a JSON object, or nil. personal is what it would be without the workspace's settings.
func (s *Settings) SkillOptions(name string) (effective, personal json.RawMessage) {
	for _, l := range s.layers {
		options, found := l.values[skillOptions+name].(jsonText)
		if !found {
			continue
		}
		effective = json.RawMessage(options)
		if l.source.Scope != scopeWorkspace {
			personal = effective
		}
	}
	return effective, personal
}
