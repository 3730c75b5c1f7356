package prompt

import (
	"slices"
	"strings"
	"testing"
)

func FuzzImports(f *testing.F) {
	f.Add("See @./rules/git.md, (@my\\ notes.md) and `@code`.\n```\n@fenced\n```\nme@example.com @./rules/git.md")
	f.Fuzz(func(t *testing.T, content string) {
		names := imports(content)
		for i, name := range names {
			if name == "" || strings.Contains(name, "\n") || slices.Contains(names[:i], name) {
				t.Fatalf("the imports are %q", names)
			}
		}
	})
}
