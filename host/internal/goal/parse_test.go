package goal

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestParseReadsKeywordsObjectivesAndOptions(t *testing.T) {
	set := func(objective string, checks ...string) Line {
		return Line{Verb: VerbSet, Objective: objective, Checks: checks}
	}
	for text, want := range map[string]Line{
		"":                                       {Verb: VerbStatus},
		" PAUSE ":                                {Verb: VerbPause},
		"Cancel":                                 {Verb: VerbStop},
		"undo --yes":                             {Verb: VerbUndo, Yes: true},
		"resume --max-turns=5 --token-budget -1": {Verb: VerbResume, Limits: Limits{Tokens: -1, Turns: 5}},
		"Clear the lint warnings":                {Verb: VerbSet, Objective: "Clear the lint warnings", Keyword: "clear"},
		"staus":                                  {Verb: VerbSet, Objective: "staus", Lone: true},
		"set staus":                              set("staus"),
		"修复测试":                                   set("修复测试"),
		"set clear the lint warnings":            set("clear the lint warnings"),
		"don't break \"it\r\n\r\n  at all":       set(`don't break "it at all`),
		"set -- --fast is broken":                set("--fast is broken"),
		"- one\n- two":                           set("- one - two"),
		`--check 'a  b' --check="c \"$X\" \d" --check e\ f go`: set("go", "a  b", `c "$X" \d`, "e f"),
		`--check 'it'\''s' go`:                                 set("go", "it's"),
		"edit --protect go.mod":                                {Verb: VerbEdit, Protect: []string{"go.mod"}},
		"edit --no-fresh":                                      {Verb: VerbEdit, NoFresh: true},
		"--file 'my goal.md' --fresh":                          {Verb: VerbSet, File: "my goal.md", Fresh: true},
		"history":                                              {Verb: VerbHistory},
		"report 2":                                             {Verb: VerbReport, Number: 2},
		"undo 2 --yes":                                         {Verb: VerbUndo, Number: 2, Yes: true},
		"undo --yes 2":                                         {Verb: VerbUndo, Number: 2, Yes: true},
		"report 2 bugs":                                        {Verb: VerbSet, Objective: "report 2 bugs", Keyword: "report"},
		"resume --token-budget 2m":                             {Verb: VerbResume, Limits: Limits{Tokens: 2_000_000}},
		"resume --token-budget 30.0M":                          {Verb: VerbResume, Limits: Limits{Tokens: 30_000_000}},
		"resume --token-budget 1.1k":                           {Verb: VerbResume, Limits: Limits{Tokens: 1100}},
		"edit --check '' new":                                  {Verb: VerbEdit, Objective: "new", Checks: []string{}},
		"EDIT --protect **/*_test.go new":                      {Verb: VerbEdit, Objective: "new", Protect: []string{"**/*_test.go"}},
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestAMistypedOptionIsNeverAbsorbed(t *testing.T) {
	for text, want := range map[string]string{
		"--max-turn 5 fix it":        "unknown option --max-turn",
		"-max-turns 5 fix it":        "unknown option -max-turns",
		"—check make fix it":         "unknown option —check",
		"--max-turns five fix it":    "whole number",
		"--max-turns 0 fix it":       "whole number",
		"--max-minutes 1.5 fix it":   "whole number",
		"--token-budget 300000001 x": "300000000",
		"edit --max-turns 5 fix it":  "/goal edit takes --check, --protect",
		"pause --now":                "takes none",
		"resume --max-turns 5 now":   "takes no text",
		"--check":                    "needs a value",
		"--check --max-turns 5 x":    "needs a value",
		"--check 'make fix it":       "not closed",
		"--check “make test” fix":    "typographic",
		"--check '' fix it":          "must not be empty",
		"edit":                       "objective is missing",
		"edit --check make test":     "--check 'make test'",
		"--check pytest -q fix it":   "needs quotes",
		"--file goal.md and more":    "holds the objective",
		"--file a.md --file b.md":    "only once",
		"report 0":                   "/goal history",
		"--token-budget 301m x":      "300000000",
		"--token-budget 1.5 x":       "whole number",
		"--token-budget 1e3k x":      "whole number",
		"--max-minutes 2m x":         "whole number",
		"--check make":               "objective is missing",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnOptionInsideTheTextDrawsAWarning(t *testing.T) {
	l, err := Parse("make cargo fmt --check pass")
	if err != nil || l.Checks != nil || len(l.Warnings) != 1 || l.Objective != "make cargo fmt --check pass" {
		t.Fatalf("got %+v, %v", l, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"edit --check 'a'\\''b' --protect=\"x y\" -- --z", "clear it", "--check a\\\nb c", "—x", "set 日本\u2028語"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := Parse(text)
		if err != nil || l.Objective == "" || !utf8.ValidString(text) {
			return
		}
		if strings.ContainsAny(l.Objective, "\r\n") {
			t.Fatalf("%q has a line break", l.Objective)
		}
		printed := l.String()
		again, err := Parse(strings.TrimPrefix(printed, "/goal"))
		if err != nil || again.Objective != l.Objective || again.String() != printed {
			t.Fatalf("%q does not run as printed: %+v, %v", printed, again, err)
		}
	})
}
