package lua

import (
	"strings"
	"testing"
)

func FuzzSkillMarkdown(f *testing.F) {
	f.Add("---\ndescription: Use when: a bug\n  arrives\nargument-hint: [file] [line]\ndisable-model-invocation: true\n---\nGo.")
	f.Add("\n---\ndescription: &a >\n  text\nother: [*a, {b: 'c'}]\n--- \n$ARGUMENTS")
	f.Fuzz(func(t *testing.T, source string) {
		meta, body, fault := parseMarkdown(source)
		if fault == nil && (meta.Description == "" || body == "" || !strings.Contains(source, body)) {
			t.Fatalf("the description is %q and the body %q", meta.Description, body)
		}
		if fault != nil && fault.Reason == "" {
			t.Fatal("the fault has no reason")
		}
	})
}
