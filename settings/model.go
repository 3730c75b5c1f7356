package settings

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// ParseModel reads [PROVIDER:]NAME. The prefix counts only if it names a known provider, since model
// names hold colons too. Without one the provider is that of s.Model, or else openai.
func (s *Settings) ParseModel(text string) (Model, error) {
	text = strings.TrimSpace(text)
	if !isLine(text) {
		return Model{}, errors.New("give " + modelName.want)
	}
	provider, name, ok := s.cutProvider(text)
	if !ok {
		return Model{cmp.Or(s.Model.Provider, "openai"), text}, nil
	}
	if name == "" {
		return Model{}, fmt.Errorf("%q names a provider but no model; write %s:NAME", text, provider)
	}
	return Model{provider, name}, nil
}

func (s *Settings) cutProvider(text string) (provider, name string, ok bool) {
	provider, name, ok = strings.Cut(text, ":")
	return provider, strings.TrimSpace(name), ok && s.HasProvider(provider)
}

// HasProvider reports whether name is a preset, an entry or an installed plugin.
func (s *Settings) HasProvider(name string) bool {
	_, known := s.Providers[name]
	return known || s.installed != nil && s.installed(s, name)
}

// chooseModels goes through the layers again, because a bare name keeps the provider of the layer below.
func (s *Settings) chooseModels() error {
	var own Model // the choice that the workspace had no part in
	var ownSource, source Source
	for _, l := range s.layers {
		text, ok := l.values[keyModel].(string)
		if !ok {
			continue
		}
		if _, _, prefixed := s.cutProvider(text); prefixed && l.source.Scope == scopeWorkspace {
			s.warn("%s: ignored %s, because a workspace cannot name a provider", l.source.Name, keyModel)
			continue
		}
		model, err := Model{"openai", text}, error(nil)
		if l.source.Scope != scopeEnvironment {
			model, err = s.ParseModel(text)
		}
		if err != nil {
			return blame(l.source, keyModel, err)
		}
		if s.Model, source = model, l.source; source.Scope != scopeWorkspace {
			own, ownSource = model, source
		}
	}
	s.merged.sources[keyModel] = source

	var err error
	if s.VerifierModel, err = s.sideCallModel(keyVerifier); err != nil {
		return err
	}
	if source.Scope == scopeWorkspace && s.VerifierModel == (Model{}) {
		s.VerifierModel, s.merged.sources[keyVerifier] = own, ownSource
		if own == (Model{}) {
			s.warn("%s: %s is the only model set, so it also verifies Goals; set %s in %s", source.Name, keyModel, keyVerifier, s.userFile())
		}
	}
	s.CheckpointModel, err = s.sideCallModel(keyCheckpointer)
	return err
}

func (s *Settings) sideCallModel(key string) (Model, error) {
	if !s.merged.Exists(key) {
		return Model{}, nil
	}
	model, err := s.ParseModel(s.merged.String(key))
	if err != nil {
		return Model{}, blame(s.merged.sources[key], key, err)
	}
	return model, nil
}
