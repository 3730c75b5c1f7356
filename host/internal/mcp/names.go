package mcp

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// Prefix starts the name of every tool of a server.
const Prefix = "mcp__"

const (
	// maxName, with ASCII letters, digits, _ and -, is what every provider accepts.
	maxName       = 63
	maxServerName = 40
)

func toolWord(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// serverWord has no __ and no _ at its end, so that the rule mcp__SERVER covers one server's tools only.
func serverWord(name string) string {
	return strings.Join(strings.FieldsFunc(toolWord(name), func(r rune) bool { return r == '_' }), "_")
}

// aliases maps names to distinct words.
type aliases map[string]string

// add gives each new name a word of at most limit bytes. Names that are words already choose first.
func (a aliases) add(names []string, limit int, word func(string) string) {
	taken := map[string]bool{"": true}
	for _, alias := range a {
		taken[alias] = true
	}
	slices.Sort(names)
	for _, unchanged := range []bool{true, false} {
		for _, name := range names {
			alias := word(name)
			if a[name] != "" || (alias == name) != unchanged {
				continue
			}
			for sum := sha256.Sum256([]byte(name)); taken[alias] || len(alias) > limit; sum = sha256.Sum256(sum[:]) {
				alias = fmt.Sprintf("%s-%x", plain.Head(word(name), limit-7), sum[:3])
			}
			a[name], taken[alias] = alias, true
		}
	}
}
