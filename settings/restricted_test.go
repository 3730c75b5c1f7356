package settings

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// contested gives, for each restricted key, the user's value and the one that a workspace wants.
var contested = map[string][2]string{
	"goals.modelProposed":          {`"disabled"`, `"alwaysAsk"`},
	"goals.verifierModel":          {`"strict"`, `"lenient"`},
	"goals.checkpointModel":        {`"strict"`, `"lenient"`},
	"goals.notify":                 {`"true"`, `"./theirs"`},
	"goals.notifyTimeoutSeconds":   {`5`, `3600`},
	"tools.approvalMode":           {`"plan"`, `"yolo"`},
	"tools.sandbox.writable":       {`["~/cache"]`, `["/"]`},
	"tools.sandbox.network":        {`false`, `true`},
	"permissions.allow":            {`["Read"]`, `["Bash"]`},
	"providers.NAME.plugin":        {`"mine"`, `"./theirs"`},
	"providers.NAME.baseUrl":       {`"https://mine.example"`, `"https://theirs.example"`},
	"providers.NAME.apiKeyEnv":     {`"MINE"`, `"THEIRS"`},
	"providers.NAME.apiKeyCommand": {`"pass mine"`, `"./theirs"`},
	"providers.NAME.prices":        {`{"m":{"input":1,"output":2}}`, `{"m":{"input":0,"output":0}}`},
	"providers.NAME.headers":       {`{"A":"mine"}`, `{"B":"theirs"}`},
	"providers.NAME.env":           {`{"A":"mine"}`, `{"B":"theirs"}`},
	"providers.NAME.contextWindow": {`8000`, `1`},
	"providers.NAME.options":       {`{"a":1}`, `{"b":2}`},
}

// spelling draws a member that sets or wipes a key: each step nested or dotted, in any letter case,
// perhaps escaped, perhaps cut short by a null.
func spelling(t *rapid.T, name, value string) string {
	steps := strings.Split(name, ".")
	if n := rapid.IntRange(1, 2*len(steps)).Draw(t, "null after"); n <= len(steps) {
		steps, value = steps[:n], "null"
	}
	escaped := func(s string) string { return strings.ReplaceAll(s, "o", `\u006f`) }
	cases := rapid.SampledFrom([]func(string) string{strings.Clone, strings.ToUpper, strings.ToLower, escaped})
	member, closing := `"`, ""
	for i, step := range steps {
		if i > 0 && rapid.Bool().Draw(t, "nested") {
			member, closing = member+`":{"`, closing+"}"
		} else if i > 0 {
			member += "."
		}
		member += cases.Draw(t, "case")(step)
	}
	return member + `":` + value + closing
}

func TestNoSpellingLetsAWorkspaceSetARestrictedKey(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		must(t, seed.Value.Set("1"))
		must(t, flag.Set("rapid.nofailfile", "true"))
	}
	for _, k := range table {
		if !k.is(restricted) {
			continue
		}
		t.Run(k.name, func(t *testing.T) {
			m := newMachine(t)
			values, ok := contested[k.name]
			if !ok {
				t.Fatal("add this key to contested")
			}
			name := strings.Replace(k.name, anyName, "openai", 1)
			m.write(m.user, `{"`+name+`":`+values[0]+`}`)
			want := visible(m.load())
			rapid.Check(t, func(t *rapid.T) {
				path := rapid.SampledFrom([]string{m.project, m.qwenProject}).Draw(t, "file")
				members := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string { return spelling(t, name, values[1]) }), 1, 3).Draw(t, "members")
				m.write(path, "{"+strings.Join(members, ",")+"}")
				defer func() { _ = os.Remove(path) }()
				s, err := Load(Options{Workspace: m.workspace, Trust: true})
				if err != nil {
					t.Fatal(err)
				}
				if got := visible(s); !reflect.DeepEqual(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
				_, _, field := split(name)
				if (path == m.project || k.is(shared)) && !warned(s, path, "ignored", field) {
					t.Fatalf("no warning names %s: %q", name, s.Warnings)
				}
			})
		})
	}
}

// visible is everything that callers can see, warnings aside.
func visible(s *Settings) row {
	fields := *s
	fields.Warnings = nil
	return row{compact(fields), s.List()}
}
