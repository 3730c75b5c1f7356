package prompt

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAContextFileImportsFromWithinTheWorkspace(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"work/AGENTS.md": "RULE-1 See @./rules/git.md, and (@rules/my\\ style.md).\r\n" +
			"Ask @octocat of @types/node or me@example.com. `@code.md`\n```\n@code.md\n```\n@../outside.md @link.md @.env @./gone.md @big.md",
		"work/rules/git.md":      "\uFEFFRULE-2 @../AGENTS.md @deep.md",
		"work/rules/deep.md":     "RULE-3",
		"work/rules/my style.md": "RULE-4",
		"work/code.md":           "RULE-code",
		"work/.env":              "RULE-denied",
		"work/big.md":            "RULE-big" + strings.Repeat("x", maxImported-10),
		"outside.md":             "RULE-outside",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../outside.md", root+"/work/link.md"); err != nil {
		t.Fatal(err)
	}
	sources := Sources{Workspace: root + "/work", Trusted: true, Denied: func(path string) bool { return filepath.Base(path) == ".env" }}
	text, notices := sources.Folder(root + "/work")
	if got := regexp.MustCompile(`RULE-\w{1,9}`).FindAllString(text, -1); !slices.Equal(got, []string{"RULE-1", "RULE-2", "RULE-3", "RULE-4"}) {
		t.Errorf("the model gets %q", got)
	}
	want := `^@../outside.md .*outside the workspace.\n@link.md .*outside the workspace.\n.*\.env .*denies.*\n@./gone.md .*no such file.\n@big.md .*128 KiB.$`
	if got := strings.Join(notices, "\n"); !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("the user is told:\n%s", got)
	}
}
