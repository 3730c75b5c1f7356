package settings

import (
	"maps"
	"slices"
)

// Clone returns a copy whose methods may store something while others go on reading s.
func (s *Settings) Clone() Settings {
	c := *s
	c.Allow = slices.Clip(s.Allow)
	c.layers = slices.Clip(s.layers)
	c.merged.sources = maps.Clone(s.merged.sources)
	return c
}
