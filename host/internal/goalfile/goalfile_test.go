package goalfile

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/qed/qed/host/internal/goal"
)

const sample = `---
# The whole suite, then the linter.
check:
  - go test ./...
  - 'golangci-lint run'
protect: [go.mod, "**/*_test.go"]
setup: go mod download
fresh: true
max-turns: 40
token-budget: 2m
---

# Move the store to SQLite

- Keep the API:
    Get and Put stay as they are.

---

Café ☕
`

// load runs a /goal line in a folder whose goal.md holds text.
func load(t *testing.T, typed, text string) (goal.Line, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "goal.md"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	line, err := goal.Parse(typed)
	if err != nil {
		t.Fatal(err)
	}
	return Load(line, dir, "")
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := goal.Line{
		Verb: goal.VerbSet, File: "goal.md", Fresh: true, Limits: goal.Limits{Turns: 40, Tokens: 2_000_000},
		Checks: []string{"go test ./...", "golangci-lint run"}, Protect: []string{"go.mod", "**/*_test.go"}, Setup: []string{"go mod download"},
		Objective: "# Move the store to SQLite\n\n- Keep the API:\n    Get and Put stay as they are.\n\n---\n\nCafé ☕",
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean":              sample,
		"byte order mark":    "\ufeff" + sample,
		"UTF-16":             utf16,
		"CRLF":               strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(sample, "\n", "\r"),
		"blank lines":        "\n \n" + sample + "\n\n",
		"no last line feed":  strings.TrimSpace(sample),
		"space after fence":  strings.Replace(sample, "---\n", "--- \n", 2),
		"tabs":               strings.ReplaceAll(sample, "  - ", "\t- "),
		"list at the margin": strings.ReplaceAll(sample, "  - ", "- "),
		"repeated option":    strings.NewReplacer("check:\n", "", "  - ", "check: ").Replace(sample),
		"yes":                strings.Replace(sample, "true", "yes # for now", 1),
	} {
		if got, err := load(t, "--file goal.md", text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAValueMeansWhatItWouldInAShell(t *testing.T) {
	for typed, want := range map[string]string{
		"! grep -r TODO src":            "! grep -r TODO src",
		"**/*.test.js":                  "**/*.test.js",
		"*.go # generated":              "*.go",
		"{a,b}/run":                     "{a,b}/run",
		"grep -q 'status: ok' out":      "grep -q 'status: ok' out",
		"grep -q ' #include' a.c":       "grep -q ' #include' a.c",
		"make test # slow: two minutes": "make test",
		"true":                          "true",
		`'[ -f out ]'`:                  "[ -f out ]",
		"|\n    cd web\n    - a: *b":    "set -e\ncd web\n- a: *b",
	} {
		for _, form := range []string{"check: ", "check:\n  - "} {
			got, err := load(t, "--file goal.md", "---\n"+form+typed+"\n---\ngo")
			if err != nil || !slices.Equal(got.Checks, []string{want}) {
				t.Errorf("%q: got %q, %v", form+typed, got.Checks, err)
			}
		}
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"---\ncheck: a\nchek: b\n---\ngo":                 `3: unknown option "chek".*check, protect`,
		"---\n--check: a\n---\ngo":                        `2: unknown option`,
		"---\nfile: other.md\n---\ngo":                    `2: unknown option`,
		"---\n\nmax-turns: five\n---\ngo":                 `3: max-turns takes a whole number`,
		"---\nmax-turns: 1\nmax-turns: 2\n---\ngo":        `3: .* already given on line 2`,
		"---\nmax-turns: [1, 2]\n---\ngo":                 `2: .*one value`,
		"---\ncheck:\nprotect: a\n---\ngo":                `2: check has no value`,
		"---\ncheck:\n  - a\n  - \"b\n  - c\n---\ngo":     `4: `,
		"---\ncheck:\n  - a\n  - [ -f b ]\n---\ngo":       `4: .*quotes`,
		"---\ncheck: [ -f out ]\n---\ngo":                 `2: .*shell test`,
		"---\ncheck: [! grep x y]\n---\ngo":               `2: .*quotes`,
		"---\ncheck: a\nprotect: [*go]\n---\ngo":          `3: .*quotes`,
		"---\ncheck: \"$GO\" test\n---\ngo":               `2: .*quotes`,
		"---\ncheck: “make test”\n---\ngo":                `2: .*typographic`,
		"---\ncheck:\n  make test\n  make lint\n---\ngo":  `3: .*several lines`,
		"---\ncheck: `make test`\n---\ngo":                `2: .*backticks`,
		"Check: a\n---\ngo":                               `1: .*outside the front matter`,
		"---\ncheck:make\n---\ngo":                        `2: .*space after the colon`,
		"---\ncheck: a\nfresh: maybe\n---\ngo":            `3: fresh takes true or false`,
		"---\n\nfresh: true\n---\ngo":                     `3: fresh needs a check`,
		"\n---\ncheck: a\ngo":                             `2: .*never ends`,
		"---\ncheck: a\n---\n":                            `3: the objective is missing`,
		"":                                                `1: the objective is missing`,
		"# Title\n---\ncheck: a\n---\ngo":                 `3: .*outside the front matter`,
		"check: a\n\ngo":                                  `1: .*outside the front matter`,
		"+++\ncheck = 'a'\n+++\ngo":                       `2: .*outside the front matter`,
		"---\ncheck: a\n---\nprotect: b\n---\ngo":         `4: .*outside the front matter`,
		"go\ncaf\xe9":                                     `2: .*UTF-8`,
		"---\ncheck:\n  - a\nprotect:\n  - ''\n---\ngo\n": `5: protect has no value`,
	} {
		_, err := load(t, "--file goal.md", text)
		if err == nil || !regexp.MustCompile(`^goal\.md:`+want).MatchString(err.Error()) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestABodyAloneIsAGoal(t *testing.T) {
	const body = "  Check: that it works.\n\n```yaml\n---\ncheck: an example\n---\n```\nmake it pass --check 'sh check.sh'"
	if got, err := load(t, "--file goal.md", body+"\n"); err != nil || got.Objective != body || got.Checks != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTypedOptionsAddToTheListsAndReplaceTheLimits(t *testing.T) {
	got, err := load(t, "--check 'go vet ./...' --max-turns 3 --file goal.md", sample)
	if err != nil || len(got.Checks) != 3 || got.Limits != (goal.Limits{Turns: 3, Tokens: 2_000_000}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnEditTakesAllButTheLimits(t *testing.T) {
	got, err := load(t, "edit --file goal.md", strings.Replace(sample, "true", "false", 1))
	if err != nil || got.Verb != goal.VerbEdit || !got.NoFresh || got.Limits != (goal.Limits{}) || len(got.Warnings) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPipedTextIsTheFileOnlyWhereTheObjectiveIsMissing(t *testing.T) {
	for typed, isFile := range map[string]bool{
		"set": true, "edit": true, "--max-turns 3": true, "--file -": true,
		"implement this": false, "edit --protect go.mod": false,
	} {
		line, err := goal.ParsePiped(typed)
		if err == nil {
			line, err = Load(line, ".", sample)
		}
		if err != nil || (len(line.Checks) == 2) != isFile || (line.Attachment == sample) == isFile {
			t.Errorf("%s: got %+v, %v", typed, line, err)
		}
	}
}

func TestWhatIsNoSmallFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large.md")
	if err := os.WriteFile(large, make([]byte, maxBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "not a regular file", large: "1 MiB", dir + "/absent.md": "no such file"} {
		if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func FuzzGoalFile(f *testing.F) {
	f.Add(sample)
	f.Add("---\ncheck: |\n  a\n\t- b\nprotect: *x # y\ncheck: [ a ]\n...\ngo")
	f.Add("\xff\xfe-\x00-\x00-\x00\n\x00")
	named := regexp.MustCompile(`^the piped text:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		line, err := Load(goal.Line{Verb: goal.VerbSet, File: goal.Piped}, ".", text)
		if err != nil {
			if len(text) <= maxBytes && !named.MatchString(err.Error()) {
				t.Fatalf("the mistake has no line: %v", err)
			}
			return
		}
		if strings.TrimSpace(line.Objective) == "" || !utf8.ValidString(line.Objective) || strings.Contains(line.Objective, "\r") {
			t.Fatalf("the objective is %q", line.Objective)
		}
		if slices.Contains(line.Checks, "") || line.Fresh && len(line.Checks) == 0 {
			t.Fatalf("the checks are %q", line.Checks)
		}
	})
}
