package settings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
)

const mask = "****"

// An Entry is an effective value, fit to be shown.
type Entry struct {
	Key, Value string
	Source     Source
}

// List returns every effective value with its secrets masked: first the plain keys, then providers and
// MCP servers by name. A union has one entry for each source that adds to it.
func (s *Settings) List() []Entry {
	// These keys are shown as they take effect, which may differ from what any layer says.
	effective := map[string]string{
		keyEffort:          cmp.Or(s.ReasoningEffort, "(the server's)"),
		keyVerifierSilence: fmt.Sprint(int64(s.VerifierTimeout.Seconds())),
		keyModel:           modelOr(s.Model, "(none)"),
		keyVerifier:        modelOr(s.VerifierModel, "(the main model)"),
		keyCheckpointer:    modelOr(s.CheckpointModel, "(the verifier's model)"),
	}
	if !s.ContextWindowSet {
		effective[keyWindow] = fmt.Sprintf("(the model's own, else %d)", s.ContextWindow)
	}
	var entries []Entry
	add := func(key, value string) {
		entries = append(entries, Entry{key, value, cmp.Or(s.merged.sources[key], Source{Scope: scopeDefault})})
	}
	for _, k := range table {
		switch _, name, _ := split(k.name); {
		case name == anyName, k.name == skillOptions+anyName:
		case effective[k.name] != "":
			add(k.name, effective[k.name])
		case k.is(union):
			entries = append(entries, s.contributions(k.name)...)
		default:
			add(k.name, show("", s.merged.Get(k.name)))
		}
	}
	for _, key := range s.merged.Keys() {
		_, name, field := split(key)
		if name == "" && !strings.HasPrefix(key, skillOptions) {
			continue
		}
		value := show(field, s.merged.Get(key))
		if field == "apiKeyEnv" && os.Getenv(value) != "" {
			value += " (set)"
		}
		add(key, value)
	}
	return entries
}

func modelOr(m Model, unset string) string {
	if m == (Model{}) {
		return unset
	}
	return m.String()
}

func (s *Settings) contributions(key string) []Entry {
	var entries []Entry
	for _, l := range s.layers {
		if items, _ := l.values[key].([]string); len(items) > 0 {
			entries = append(entries, Entry{key, compact(items), l.source})
		}
	}
	if entries == nil {
		return []Entry{{key, "[]", Source{Scope: scopeDefault}}}
	}
	return entries
}

func show(field string, value any) string {
	switch v := value.(type) {
	case nil:
		return "(none)"
	case string:
		if field == "apiKeyCommand" {
			return mask // It may be no more than `echo KEY`.
		}
		return maskURL(v)
	case map[string]Price:
		return compact(v)
	case []string:
		if field == "args" {
			v = maskArguments(v)
		}
		return compact(v)
	case map[string]string:
		masked := map[string]string{}
		for name := range v {
			masked[name] = mask
		}
		return compact(masked)
	case jsonText:
		var options any
		if json.Unmarshal([]byte(v), &options) != nil {
			return mask
		}
		return compact(maskOptions("", options))
	}
	return fmt.Sprint(value)
}

func compact(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // every value here was read from JSON
	return strings.TrimSpace(b.String())
}

// maskURL hides a URL's credentials and query. Other text comes back as it is.
func maskURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return text
	}
	shown := u.Scheme + "://"
	if u.User != nil {
		shown += mask + "@"
	}
	shown += u.Host + u.EscapedPath()
	if u.RawQuery != "" {
		shown += "?" + mask
	}
	return shown
}

func soundsSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth", "credential", "header", "cookie"},
		func(word string) bool { return strings.Contains(name, word) })
}

func maskArguments(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		switch {
		case i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && soundsSecret(args[i-1]):
			masked[i] = mask
		case !assigns || strings.Contains(name, "://"):
			masked[i] = maskURL(arg)
		case soundsSecret(name):
			masked[i] = name + "=" + mask
		default:
			masked[i] = name + "=" + maskURL(value)
		}
	}
	return masked
}

// maskOptions hides whatever lies under a name that sounds secret, except numbers such as max_tokens.
func maskOptions(name string, value any) any {
	if _, number := value.(float64); !number && soundsSecret(name) {
		return mask
	}
	switch v := value.(type) {
	case string:
		return maskURL(v)
	case map[string]any:
		for name, item := range v {
			v[name] = maskOptions(name, item)
		}
	case []any:
		for i, item := range v {
			v[i] = maskOptions("", item)
		}
	}
	return value
}
