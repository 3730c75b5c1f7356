package settings

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
)

// merged is the layers laid over one another.
type merged struct {
	*koanf.Koanf
	// sources holds the highest source of each key.
	sources map[string]Source
}

func mergeLayers(layers []layer) (merged, error) {
	m := merged{koanf.New("."), map[string]Source{}}
	for _, l := range layers {
		// Keys stay flat: unflattening would split a name such as gpt-4.1.
		if err := m.Load(confmap.Provider(l.values, ""), nil, koanf.WithMergeFunc(layOver)); err != nil {
			return m, err
		}
		for key := range l.values {
			m.sources[key] = l.source
		}
	}
	return m, nil
}

// layOver replaces values, except that unions grow and that an MCP server is replaced whole:
// a workspace must not inherit the secrets of the user's server by taking its name.
func layOver(upper, lower map[string]any) error {
	replaced := map[string]bool{}
	for key := range upper {
		replaced[serverOf(key)] = true
	}
	maps.DeleteFunc(lower, func(key string, _ any) bool { return serverOf(key) != "" && replaced[serverOf(key)] })
	for key, value := range upper {
		if added, ok := value.([]string); ok && lookup(key).is(union) {
			earlier, _ := lower[key].([]string)
			value = distinct(slices.Concat(earlier, added))
		}
		lower[key] = value
	}
	return nil
}

func serverOf(key string) string {
	if group, name, _ := split(key); group == "mcpServers" {
		return name
	}
	return ""
}

func distinct(list []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

func get[T any](m merged, key string) T {
	value, _ := m.Get(key).(T)
	return value
}

func (m merged) seconds(key string) time.Duration { return time.Duration(m.Int64(key)) * time.Second }

// names returns the entries of providers or mcpServers in order, each with the source of one of its keys.
func (m merged) names(wanted string) ([]string, map[string]Source) {
	sources := map[string]Source{}
	for _, key := range m.Keys() {
		if group, name, _ := split(key); group == wanted {
			sources[name] = m.sources[key]
		}
	}
	return slices.Sorted(maps.Keys(sources)), sources
}

// merge fills in the fields from the layers.
func (s *Settings) merge() error {
	m, err := mergeLayers(s.layers)
	if err != nil {
		return err
	}
	s.ContextWindow = m.Int(keyWindow)
	s.ContextWindowSet = m.sources[keyWindow].Scope != scopeDefault
	s.ReasoningEffort = m.String(keyEffort)
	s.GoalTokenBudget = m.Int64("model.goalTokenBudget")
	s.GoalMaxTurns = m.Int64("model.goalMaxTurns")
	s.GoalMaxActiveMinutes = m.Int64("model.goalMaxActiveMinutes")
	s.SessionTokenLimit = m.Int("model.sessionTokenLimit")
	if s.MaxToolCallsPerTurn = m.Int("model.maxToolCallsPerTurn"); s.MaxToolCallsPerTurn <= 0 {
		s.MaxToolCallsPerTurn = -1
	}
	s.MaxRetry = m.seconds("model.maxRetrySeconds")
	s.CheckpointTimeout = m.seconds("model.goalCheckpointTimeoutSeconds")
	s.Silence = m.seconds(keySilence)
	s.VerifierTimeout = m.seconds(keyVerifierSilence)
	if m.sources[keyVerifierSilence].Scope == scopeDefault {
		// A model that is slow as the worker is as slow as the verifier.
		s.VerifierTimeout = max(s.VerifierTimeout, s.Silence)
	}
	s.Notify = m.String("goals.notify")
	s.NotifyTimeout = m.seconds("goals.notifyTimeoutSeconds")
	s.BaselineTime = m.seconds("goals.baselineSeconds")
	s.CheckTimeout = m.seconds("goals.checkTimeoutSeconds")
	s.ModelProposed = m.String("goals.modelProposed") != "disabled"
	s.DisabledSkills = disabledSkills(s.layers)
	s.ApprovalMode = m.String(keyApprovalMode)
	s.SandboxNetwork = m.Bool("tools.sandbox.network")
	s.Allow, s.Ask, s.Deny = m.Strings(keyAllow), m.Strings("permissions.ask"), m.Strings("permissions.deny")
	for _, path := range m.Strings(keyWritable) {
		if path, err = absolute(path, ""); err != nil {
			return blame(m.sources[keyWritable], keyWritable, err)
		}
		s.SandboxWritable = append(s.SandboxWritable, path)
	}
	if s.Providers, err = m.providers(); err != nil {
		return err
	}
	if s.MCPServers, err = m.servers(); err != nil {
		return err
	}
	s.merged = m
	return s.chooseModels()
}

func disabledSkills(layers []layer) map[string]Source {
	disabled := map[string]Source{}
	for _, l := range layers {
		names, _ := l.values[keySkills].([]string)
		for _, name := range names {
			name = strings.ToLower(strings.TrimPrefix(name, "/"))
			if disabled[name].Scope != scopeUser || l.source.Scope != scopeWorkspace {
				disabled[name] = l.source
			}
		}
	}
	return disabled
}

func (m merged) providers() (map[string]Provider, error) {
	providers := map[string]Provider{}
	names, sources := m.names("providers")
	for _, name := range names {
		prefix := "providers." + name + "."
		p := Provider{
			Plugin:        m.String(prefix + "plugin"),
			BaseURL:       m.String(prefix + "baseUrl"),
			APIKeyEnv:     m.String(prefix + "apiKeyEnv"),
			APIKeyCommand: m.String(prefix + "apiKeyCommand"),
			Prices:        get[map[string]Price](m, prefix+"prices"),
			Headers:       get[map[string]string](m, prefix+"headers"),
			Env:           get[map[string]string](m, prefix+"env"),
			ContextWindow: m.Int(prefix + "contextWindow"),
		}
		if options := get[jsonText](m, prefix+"options"); options != "" {
			p.Options = []byte(options)
		}
		var err error
		switch {
		case strings.Contains(p.Plugin, "/"):
			p.Plugin, err = absolute(p.Plugin, filepath.Dir(m.sources[prefix+"plugin"].Name))
		case p.BaseURL == "" && (p.Plugin == "" || p.Plugin == "openai"):
			err = errors.New("give the server's baseUrl, or name another plugin")
		case p.Plugin == "":
			p.Plugin = "openai"
		}
		if err != nil {
			return nil, blame(sources[name], "providers."+name, err)
		}
		providers[name] = p
	}
	return providers, nil
}
