package lua

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/settings"
)

func says(text string) string {
	return fmt.Sprintf("return { description = %q, run = function() return %[1]q end }\n", text)
}

const refuses = `return { on_complete = function() return "no" end }`

func TestSkillsAreShadowedAndDisabled(t *testing.T) {
	order := []string{
		"work/.qed/skills/Review.lua", "work/.qed/skills/Review/skill.lua", "work/.agents/skills/review.lua", "work/.qwen/skills/review.lua",
		"work/.claude/skills/review.lua", ".qed/skills/review.lua", ".agents/skills/review.lua", ".qwen/skills/review.lua", ".claude/skills/review.lua",
	}
	files := map[string]string{}
	for _, path := range order {
		files[path] = says(path)
	}
	s := world(t, files)
	if listing := Discover(s, nil).String(); !strings.Contains(listing, "overrides the bundled one") {
		t.Error(listing)
	}
	for _, path := range order {
		skill := find(t, s, "REVIEW")
		if got, err := skill.Run(t.Context(), nil, ""); got != path {
			t.Fatalf("got %q, %v; want %q", got, err, path)
		}
		os.Remove(skill.Path)
	}
	if origin := find(t, s, "review").Origin; origin != bundled {
		t.Error(origin)
	}
	s.DisabledSkills = map[string]settings.Source{"review": {Scope: "user", Name: "mine.json"}}
	c := Discover(s, nil)
	_, err := c.Find("review")
	wantError(t, err, "disabled by skills.disabled in mine.json")
	if slices.ContainsFunc(c.Usable(), func(s *Skill) bool { return s.Name == "review" }) {
		t.Error("a disabled skill is usable")
	}
	if _, err := c.Find("nothing"); !errors.Is(err, ErrUnknown) {
		t.Error(err)
	}
}

func TestUntrustedWorkspace(t *testing.T) {
	s := world(t, map[string]string{"work/.qed/skills/a.lua": says("theirs"), ".qed/skills/a.lua": says("mine")})
	s.Trusted = false
	if c := Discover(s, nil); len(c.Notices) != 1 || !strings.Contains(c.Notices[0], "/trust") || find(t, s, "a").Description != "mine" {
		t.Error(c)
	}
	s.Workspace = filepath.Dir(s.Home)
	if c := Discover(s, nil); len(c.Notices) != 0 {
		t.Errorf("in the home folder, personal skills need no trust: %s", c)
	}
}

func TestBrokenSkillsBreakNothingElse(t *testing.T) {
	cases := map[string][2]string{
		"a.lua":      {"\nlocal = 1", `:2: syntax error near "="`},
		"b.lua":      {"return {\n run = function()\n", ":2: syntax error at the end"},
		"c.lua":      {"\nreturn 7", ":2: the file must return a table"},
		"d.lua":      {"", ":1: the file must return a table"},
		"e.lua":      {"return { oncomplete = pcall }", `:1: unknown field "oncomplete"`},
		"f.lua":      {"return { run = pcall, tools = 'glob' }", ":1: tools must be a list"},
		"g.lua":      {"return { run = 'x' }", ":1: run must be a function"},
		"h.lua":      {"\nwhile true do end", ":2: the skill went past its limit of 1 s of CPU"},
		"i.lua":      {"\n" + pathological, ":2: the skill went past its limit of 1 s of CPU"},
		"j.lua":      {"\nlocal s = ('x'):rep(1e9)", ":2: the skill went past its limit of 256 MiB"},
		"k.lua":      {strings.Repeat(" ", maxFile+1), ": the file is larger than the limit of 1 MiB"},
		"l.lua":      {"\n-- caf\xe9", ":2: this is not UTF-8"},
		"m.lua":      {"\nbreak", ":2: no loop to break"},
		"n/SKILL.md": {"Do it.", ":1: the file must begin with front matter"},
		"o/SKILL.md": {"---\nname: o\ndescription: \"a\n---\nDo it.", ":3: bad front matter"},
		"p/SKILL.md": {"---\nname: p\n---\nDo it.", ":1: the front matter needs a description"},
		"r/SKILL.md": {"---\n" + strings.Repeat("a: b\n", 5000) + "---\nDo it.", ":1: the front matter is over the limit of 1000"},
		"q r.lua":    {says("x"), ": a skill's name may hold only"},
		"goal.lua":   {says("x"), ": /goal is a built-in command"},
		"review.lua": {"error('mine')", ":1: mine"},
	}
	files := map[string]string{".qed/skills/a0.lua": says("fine"), ".qed/skills/z.lua": says("fine")}
	for name, c := range cases {
		files[".qed/skills/"+name] = c[0]
	}
	s := world(t, files)
	if err := syscall.Mkfifo(filepath.Join(s.Home, "skills/pipe.lua"), 0o600); err != nil {
		t.Fatal(err)
	}
	cases["pipe.lua"] = [2]string{"", ": not a regular file"}
	for range 2 { // The second time from the cache.
		c := Discover(s, []string{"goal"})
		for file, want := range cases {
			_, err := c.Find(strings.TrimSuffix(strings.TrimSuffix(file, ".lua"), "/SKILL.md"))
			wantError(t, err, file+want[1])
			if !strings.Contains(c.String(), file+want[1]) {
				t.Errorf("the listing does not say why %s is broken", file)
			}
		}
		if own := slices.DeleteFunc(c.Usable(), func(s *Skill) bool { return s.Origin == bundled }); len(own) != 2 {
			t.Errorf("%d skills are usable, want 2", len(own))
		}
	}
}

func TestSkillFilesLoadAsPeopleSaveThem(t *testing.T) {
	const markdown = "--- \nname: s\ndescription: >-\n  Two\n  lines\nargument-hint: [file]\ndisable-model-invocation: true\n---\t\nFix $ARGUMENTS.\n---\nNow.\n"
	const program = "#!/usr/bin/env lua\nreturn { description = [[Two\nlines]], argument_hint = '[file]',\nrun = function(_, a) return 'Fix ' .. a .. [[.\n---\nNow.]] end }"
	for form, save := range map[string]func(string) string{
		"clean":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16":       func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" },
	} {
		s := world(t, map[string]string{".qed/skills/m/SKILL.md": save(markdown), ".qed/skills/l.lua": save(program)})
		for name, head := range map[string]string{"l": "", "m": "Folder of the m skill: " + s.Home + "/skills/m\n\n"} {
			skill := find(t, s, name)
			got, err := skill.Run(t.Context(), nil, "$1")
			if got != head+"Fix $1.\n---\nNow." || skill.Description != "Two lines" || skill.Hint != "[file]" || skill.UserOnly != (name == "m") {
				t.Errorf("%s, %s: got %q, %v from %+v", form, name, got, err, skill)
			}
		}
	}
}

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	s := world(t, map[string]string{
		".qed/skills/a/skill.md": "---\ndescription:\u00a0Fixes\nargument-hint: [file] [it's line]\ndisable-model-invocation: \"true\"\n---\nGo.",
		".qed/skills/b/SKILL.md": "---\ndescription: d\ndisable-model-invocation: perhaps\n---\nGo.",
		".qed/skills/loose.md":   "Go.", ".qed/skills/README.md": "Notes.",
	})
	if a := find(t, s, "a"); a.Description != "Fixes" || a.Hint != "[file] [it's line]" || !a.UserOnly {
		t.Errorf("got %+v", a)
	}
	c := Discover(s, nil)
	_, err := c.Find("b")
	wantError(t, err, "must be true or false")
	if list := c.String(); !strings.Contains(list, "loose.md is not loaded") || strings.Contains(list, "README") || len(c.Notices) > 0 {
		t.Errorf("got %q and:\n%s", c.Notices, list)
	}
}

func TestWhichHooksApply(t *testing.T) {
	s := world(t, map[string]string{
		".qed/skills/both.lua": refuses, "work/.qed/skills/both.lua": refuses, ".claude/skills/both.lua": refuses,
		".qed/skills/kept.lua": refuses, "work/.qed/skills/kept.lua": refuses,
		".qed/skills/off.lua": refuses, ".qed/skills/plain.lua": says("x"), ".qed/skills/other.lua": "(",
		".qed/skills/typo.lua": refuses + "}",
	})
	s.DisabledSkills = map[string]settings.Source{"kept": {Scope: "workspace"}, "off": {Scope: "user"}}
	c := Discover(s, nil)
	ids := slices.DeleteFunc(c.Hooks(), IsBundled)
	got := strings.ReplaceAll(strings.Join(ids, " "), filepath.Dir(s.Home)+"/", "")
	if want := "work/.qed/skills/both.lua .qed/skills/both.lua .qed/skills/kept.lua .qed/skills/typo.lua"; got != want || len(c.Notices) != 1 {
		t.Fatalf("got %s and notices %q\nwant %s", got, c.Notices, want)
	}
	os.Remove(ids[0])
	write(t, ids[1], says("x"))
	c = Discover(s, nil)
	for i, want := range map[int]string{0: "is gone", 1: "no longer has an on_complete", 3: "typo.lua:1: syntax error"} {
		_, err := c.Hook(ids[i])
		wantError(t, err, want)
	}
	if skill, err := c.Hook(ids[2]); err != nil || skill.Origin != personal {
		t.Error(skill, err)
	}
}

func TestCache(t *testing.T) {
	s := world(t, map[string]string{".qed/skills/a.lua": says("one")})
	file, stored := find(t, s, "a").Path, filepath.Join(s.Home, "cache/skills.json")
	expect := func(when, want string) {
		t.Helper()
		if got := find(t, s, "a").Description; got != want {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}
	for fixture, want := range map[string]string{"cache_v1.json": "one", "cache_v2.json": "from the cache"} {
		data, err := os.ReadFile("testdata/" + fixture)
		if err != nil {
			t.Fatal(err)
		}
		write(t, stored, strings.ReplaceAll(string(data), "PATH", file))
		expect(fixture, want)
	}

	info, _ := os.Stat(file)
	write(t, file, says("two"))
	if err := os.Chtimes(file, info.ModTime(), info.ModTime()); err != nil {
		t.Fatal(err)
	}
	expect("same size and time", "two")
	write(t, stored, `{"v":2,"skills":{"`)
	expect("damaged", "two")
	os.RemoveAll(filepath.Dir(stored))
	write(t, filepath.Dir(stored), "not a folder")
	expect("unwritable", "two")
}

func TestBundledSkillsAreDescribedAsTheWorkerWould(t *testing.T) {
	s := world(t, nil)
	c := Discover(s, nil)
	if _, err := os.Stat(s.Home); err == nil || len(c.Skills) == 0 {
		t.Fatalf("an empty home was written to, or there are no skills:\n%s", c)
	}
	for _, quick := range c.Skills {
		write(t, filepath.Join(s.Home, "skills", quick.Name+".lua"), quick.Source())
		view := func(s *Skill) string {
			return fmt.Sprint(s.Description, s.Hint, s.Tools, slices.Sorted(slices.Values(s.functions)), s.provides, s.broken)
		}
		if full := find(t, s, quick.Name); view(quick) != view(full) {
			t.Errorf("%s must give its fields as literals, before its functions:\nat start  %s\nwhen run  %s", quick.Path, view(quick), view(full))
		}
	}
}

func BenchmarkDiscoverSkills(b *testing.B) {
	for _, n := range []int{0, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			files := map[string]string{}
			for i := range n {
				files[fmt.Sprintf(".qed/skills/s%d.lua", i)] = strings.Repeat("-- A line to make the file 4 KB long.\n", 105) + says(strings.Repeat("word ", 20))
			}
			s := world(b, files)
			found := len(Discover(s, nil).Usable())
			for b.Loop() {
				if len(Discover(s, nil).Usable()) != found || found <= n {
					b.Fatal("skills are missing")
				}
			}
		})
	}
}
