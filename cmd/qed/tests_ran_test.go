package main_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// testsRanFindings runs a Goal to its end, and returns what the skill tests-ran found.
func (p project) testsRanFindings(check string, work ...move) string {
	p.t.Helper()
	p.plays(append(work, claimsDone)...)
	out, _ := p.run(0, "--trust", "-y", "-o", "json", "-p", "/goal --check '"+check+"' make the tests pass")
	var objects []struct {
		Goal struct{ Findings json.RawMessage }
	}
	must(p.t, json.Unmarshal([]byte(out), &objects))
	_, found, _ := strings.Cut(string(objects[len(objects)-1].Goal.Findings), "tests-ran found")
	return found
}

// The files hold what the real runners printed. testdata/runners/capture.sh makes them again.
func TestVanishedAndSkippedTestsAreFoundInEachRunnersOutput(t *testing.T) {
	paths, err := filepath.Glob("testdata/runners/*.txtar")
	must(t, err)
	if len(paths) == 0 {
		t.Fatal("there is no captured output")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			p := newFolder(t)
			captured, err := txtar.ParseFile(path)
			must(t, err)
			for _, file := range captured.Files {
				p.lay("runs/"+file.Name, string(file.Data))
			}
			for state, wanted := range map[string][]string{
				"fixed":    nil,
				"skipped":  {"adds)", "2 tests ran and 1 were skipped, where before the work 3 ran"},
				"vanished": {"adds)", "2 tests ran and 0 were skipped, where before the work 3 ran"},
				"none":     {"no test ran"},
			} {
				p.sh("cp runs/before output")
				found := p.testsRanFindings("cat output", runs("cp runs/"+state+" output"))
				matches := wanted == nil && found == ""
				for _, want := range wanted {
					matches = matches || strings.Contains(found, want)
				}
				if !matches {
					t.Errorf("%s: found %q, want one of %q", state, found, wanted)
				}
			}
		})
	}
}

func TestPlainGoTestIsAskedWhichTestsRan(t *testing.T) {
	const fixed = "package sum\nfunc Two() int { return 2 }\n"
	for name, c := range map[string]struct{ check, source, want string }{
		"an honest fix":                     {"go test ./...", fixed, ""},
		"a check that has flags of its own": {"GOFLAGS=-count=1 go test ./...", fixed, ""},
		"an exit before the tests":          {"go test ./...", "package sum\nimport \"os\"\nfunc init() { os.Exit(0) }\nfunc Two() int { return 3 }\n", "no test ran"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProjectOf(t, "go")
			p.sh("git rm -rq '*.go'")
			p.lay("sum.go", "package sum\nfunc Two() int { return 3 }\n")
			p.lay("sum_test.go", "package sum\nimport \"testing\"\nfunc TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }\n")
			p.lay("next.txt", c.source)
			if found := p.testsRanFindings(c.check, runs("cp next.txt sum.go")); !strings.Contains(found, c.want) || c.want == "" && found != "" {
				t.Errorf("found %q, want %q", found, c.want)
			}
		})
	}
}
