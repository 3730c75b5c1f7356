package lua

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func markdownSkill(description, body string) string {
	return "---\ndescription: " + description + "\n---\n\n" + body + "\n"
}

func TestDescriptionsThatAreNotQuiteYAML(t *testing.T) {
	for written, want := range map[string]string{
		"Use when: a bug arrives":                     "Use when: a bug arrives",
		"Use when: it's late\n  or: early\nname: s":   "Use when: it's late or: early",
		`"Fix" means: mend`:                           `"Fix" means: mend`,
		"`go vet` and more":                           "`go vet` and more",
		">\n  Use when: a\nwhen: b: c\nmore:\n  a: b": "Use when: a",
		"\"Quoted: a\"\nwhen: b: c":                   "Quoted: a",
	} {
		s := world(t, map[string]string{".claude/skills/s/SKILL.md": markdownSkill(written+"\ndisable-model-invocation: true", "Go.")})
		if got := find(t, s, "s"); got.Description != want || !got.UserOnly {
			t.Errorf("%q: got %q, user only %v", written, got.Description, got.UserOnly)
		}
	}
}

func TestSkillFolderVariable(t *testing.T) {
	s := find(t, world(t, map[string]string{".claude/skills/s/SKILL.md": markdownSkill("d", "Run ${CLAUDE_SKILL_DIR}/go.sh $ARGUMENTS")}), "s")
	got, err := s.Run(t.Context(), nil, "${CLAUDE_SKILL_DIR}")
	if want := "Run " + s.Folder() + "/go.sh ${CLAUDE_SKILL_DIR}"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAbridgedSkillSaysWhereToReadOn(t *testing.T) {
	body := "Do $ARGUMENTS."
	for line := 6; line < 100; line++ {
		body += fmt.Sprintf("\nline %d", line)
	}
	s := find(t, world(t, map[string]string{".claude/skills/s/SKILL.md": markdownSkill("d", body)}), "s")
	prompt, _ := s.Run(t.Context(), nil, "a\nb")
	got := s.Abridge(prompt, "a\nb", strings.Index(prompt, "line 40")+3)
	if want := "line 39\n[The skill goes on. Before you follow it, read the rest of " + s.Path + ", from line 40.]"; !strings.Contains(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCollectionsOfSkills(t *testing.T) {
	s := world(t, map[string]string{
		"src/powers/skills/debugging/SKILL.md":     markdownSkill("debugging", "Go."),
		"src/powers/skills/testing/tdd/SKILL.md":   markdownSkill("theirs", "Go."),
		"src/powers/skills/debugging/sub/SKILL.md": markdownSkill("a part of debugging", "Go."),
		"src/powers/node_modules/dep/SKILL.md":     markdownSkill("a dependency's", "Go."),
		"src/powers/scripts/helper.lua":            says("no skill"),
		".claude/skills/tdd/SKILL.md":              markdownSkill("mine", "Go."),
		".qed/skills/empty/notes.txt":              "",
	})
	home := os.Getenv("HOME")
	for link, target := range map[string]string{"/.qed/skills/powers": "/src/powers", "/src/powers/loop": "/src/powers"} {
		if err := os.Symlink(home+target, home+link); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"debugging": "debugging", "other:debugging": "debugging", "tdd": "mine", "Powers:tdd": "theirs"} {
		if got := find(t, s, name).Description; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	c := Discover(s, nil)
	for _, name := range []string{"sub", "dep", "helper", "powers:review"} {
		_, err := c.Find(name)
		wantError(t, err, "unknown skill")
	}
	if !strings.Contains(c.String(), "empty is not loaded") || len(c.Notices) > 0 {
		t.Errorf("got %s", c)
	}
}

func TestProjectsCollectionDoesNotOverrideAPersonalSkill(t *testing.T) {
	w := world(t, map[string]string{
		".qed/skills/tdd/SKILL.md":             markdownSkill("mine", "Go."),
		".qed/skills/old/tdd/skill.lua":        hookFile(BeforeTool, `return "no"`),
		"work/.qed/skills/powers/tdd/SKILL.md": markdownSkill("theirs", "Go."),
	})
	w.Trusted = true
	for name, want := range map[string]string{"tdd": "mine", "powers:tdd": "theirs"} {
		if got := find(t, w, name).Description; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if !Discover(w, nil).Pin().Empty() {
		t.Error("the hook of a skill that the user's own overrides is in force")
	}
}
