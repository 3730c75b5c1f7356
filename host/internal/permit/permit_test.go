package permit

import (
	"path"
	"slices"
	"strings"
	"testing"
)

const workspace = "/home/u/proj"

func policy(mode Mode) Policy {
	return Policy{Mode: mode, Workspace: workspace, UserHome: "/home/u", QedHome: "/home/u/state"}
}

func shell(line string) Action {
	return Action{Tool: "run_shell_command", Kind: Command, Path: workspace, Named: workspace, Command: line}
}

func onFile(tool string, kind Kind, file string) Action {
	if !path.IsAbs(file) {
		file = path.Join(workspace, file)
	}
	return Action{Tool: tool, Kind: kind, Path: file, Named: file}
}

func reading(file string) Action { return onFile("read_file", Read, file) }
func writing(file string) Action { return onFile("write_file", Edit, file) }
func remote(tool string) Action  { return Action{Tool: tool, Kind: Remote} }

func linked(a Action, target string) Action {
	a.Path = target
	return a
}

func expect(t *testing.T, p Policy, a Action, want Verdict) Decision {
	t.Helper()
	d := p.Decide(a)
	if d.Verdict != want || d.Reason == "" || (d.WayOut != "") != (want == Ask) {
		t.Errorf("%s allow=%q ask=%q deny=%q: %s %q %s\ngot %+v, want %v", p.Mode, p.Allow, p.Ask, p.Deny, a.Tool, a.Command, a.Path, d, want)
	}
	return d
}

func TestModes(t *testing.T) {
	guarded := [5]Verdict{Deny, Ask, Ask, Ask, Allow}
	outside := [5]Verdict{Ask, Ask, Ask, Ask, Allow}
	free := [5]Verdict{Allow, Allow, Allow, Allow, Allow}
	for a, want := range map[Action][5]Verdict{
		{Tool: "get_goal", Kind: Harmless}:             free,
		reading("."):                                   free,
		reading(".git/config"):                         free,
		reading("/home/u/proj2/a"):                     outside,
		linked(reading("link"), "/home/u/a"):           outside,
		writing("a.go"):                                {Deny, Ask, Allow, Allow, Allow},
		writing(".github/ci.yml"):                      {Deny, Ask, Allow, Allow, Allow},
		writing("../a"):                                guarded,
		writing(".git"):                                guarded,
		writing("sub/.GIT/hooks/pre-commit"):           guarded,
		writing(".qed/settings.json"):                  guarded,
		writing(".Qwen/settings.json"):                 guarded,
		writing(".claude/skills/a/SKILL.md"):           guarded,
		writing(".agents/skills/a.lua"):                guarded,
		linked(writing(".qed/a"), workspace+"/conf/a"): guarded,
		linked(writing("a"), workspace+"/.git/config"): guarded,
		shell("make"):                                  {Deny, Ask, Ask, Allow, Allow},
		shell("echo 'open"):                            {Deny, Ask, Ask, Allow, Allow},
		remote("mcp__db__query"):                       guarded,
	} {
		for i, mode := range Modes {
			expect(t, policy(mode), a, want[i])
		}
	}
}

func TestUnusualWorkspaces(t *testing.T) {
	p := policy(AutoEdit)
	p.Workspace = "/home/u"
	expect(t, p, writing("/home/u/State/settings.json"), Ask)
	p.Workspace = "/r/.claude/worktrees/fix"
	expect(t, p, writing(p.Workspace+"/a.go"), Allow)
	p.Workspace, p.Deny = "/r/[id]", []string{"Read(./.env)", "Read(r)"}
	expect(t, p, reading("/r/[id]/.env"), Deny)
	expect(t, p, reading("/r/[id]/a"), Allow)
}

func TestAWorktreeInTheHomeFolderIsAnOrdinaryWorkspaceWhateverItsName(t *testing.T) {
	p := policy(AutoEdit)
	for _, name := range []string{"a", "1", "a/web", "fix-login"} {
		p.Workspace = p.QedHome + "/worktrees/shop/" + name
		expect(t, p, writing(p.Workspace+"/a.go"), Allow)
	}
	for _, folder := range []string{"worktrees/shop", "worktrees/shop/.state/a", "skills/a/b"} {
		p.Workspace = p.QedHome + "/" + folder
		expect(t, p, writing(p.Workspace+"/a.go"), Ask)
	}
}

func TestDenyBeatsAskBeatsAllowBeatsMode(t *testing.T) {
	rules := []string{"Bash(make *)"}
	for _, mode := range Modes[1:] {
		p := policy(mode)
		p.Allow = rules
		expect(t, p, shell("make"), Allow)
		p.Ask = rules
		if d := expect(t, p, shell("make"), Ask); len(d.Always) > 0 || !strings.Contains(d.WayOut, "permissions.ask") {
			t.Errorf("no allow rule can lift an ask rule, but got %+v", d)
		}
		p.Deny = rules
		if d := expect(t, p, shell("make"), Deny); !strings.Contains(d.Reason, rules[0]) {
			t.Errorf("the reason %q does not name the rule", d.Reason)
		}
	}
	p := policy(Plan)
	p.Allow = []string{"Bash", "Edit", "mcp__db"}
	for _, a := range []Action{shell("ls"), writing("a"), remote("mcp__db__query")} {
		expect(t, p, a, Deny)
	}
}

func TestPinnedChecksNeverPrompt(t *testing.T) {
	const check = "$GO test ./... > log"
	p := policy(Default)
	p.Checks, p.Ask, p.Deny = []string{check}, []string{"Bash"}, []string{"Bash(rm *)"}
	expect(t, p, shell(check), Allow)
	expect(t, p, shell(check+"; ls"), Ask)
	expect(t, p, linked(shell(check), workspace+"/sub"), Ask)
	p.Deny = []string{"Edit(log)"}
	expect(t, p, shell(check), Deny)
	p.Mode, p.Deny = Plan, nil
	expect(t, p, shell(check), Deny)
}

func TestRulesOnFilesAndTools(t *testing.T) {
	for _, c := range []struct {
		rule            string
		action          Action
		allows, catches bool
	}{
		{"Edit", writing("a"), true, true},
		{"Write(src/**)", onFile("edit", Edit, "src/a/b"), true, true},
		{"Edit(src)", writing("src/a/b"), true, true},
		{"Edit(src/*)", writing("src/a/b"), false, true},
		{"Edit(src/**)", writing("src2/a"), false, false},
		{"Edit(src/**)", writing("SRC/a"), false, true},
		{"Edit(src/**)", linked(writing("src/link"), workspace+"/b"), false, true},
		{"Edit(/src/**)", writing("src/a"), false, true},
		{"Edit(*.go)", writing("sub/a.go"), false, true},
		{"Edit(./*.go)", writing("sub/a.go"), false, false},
		{"Edit(../lib/**)", writing("/home/u/lib/a"), true, true},
		{"Edit", writing("/tmp/a"), false, true},
		{"Edit(**)", writing(".git/config"), false, true},
		{"Edit(~/**)", writing("/home/u/state/settings.json"), false, true},
		{"Edit(.qed/skills/**)", writing(".qed/skills/a.lua"), true, true},
		{"Read(~/notes/)", reading("/home/u/notes/a"), true, true},
		{"Read(//opt/**)", onFile("glob", Read, "/opt"), true, true},
		{"Read(/opt/**)", writing("/opt/a"), false, false},
		{"Read(**/*.pem)", reading("/opt/a.pem"), false, true},
		{"read_file(/opt/a)", reading("/opt/a"), true, true},
		{"grep_search(/opt/a)", reading("/opt/a"), false, false},
		{"edit", writing("a"), false, false},
		{"run_shell_command(make)", shell("make"), true, true},
		{"mcp__db", remote("mcp__db__query"), true, true},
		{"mcp__db__*", remote("mcp__db__query"), true, true},
		{"mcp__db", remote("mcp__db2__query"), false, false},
		{"mcp__db__query", remote("mcp__db__query__all"), false, false},
	} {
		p := policy(Default)
		p.Allow = []string{c.rule}
		expect(t, p, c.action, map[bool]Verdict{true: Allow, false: Ask}[c.allows])
		p.Mode, p.Deny = Yolo, p.Allow
		expect(t, p, c.action, map[bool]Verdict{true: Deny, false: Allow}[c.catches])
	}
	p := policy(Yolo)
	p.Deny = []string{"agent"}
	expect(t, p, Action{Tool: "agent"}, Deny)
	expect(t, p, Action{Tool: "skill"}, Allow)
}

func TestMalformedRules(t *testing.T) {
	for rule, hint := range map[string]string{
		"": "no tool", "Bsh(ls)": "use Bash", "mcp__": "no tool", "Bash(ls": "Tool(spec)", "Read()": "Tool(spec)",
		"Bash(a && b)": "one command", "Bash(a > b)": "one command", "Bash(echo $A)": "one command", "Bash(echo 'a)": "one command",
		"Read([a)": "glob", "agent(x)": "just agent", "mcp__db(x)": "just mcp__db",
		"Bash(rm\u00a0*)": "U+00A0", "Read(.e\u200bnv)": "U+200B", `Bash("rm *")`: "quotes", `Bash('./run.sh *')`: "quotes",
		`Read("d/a.txt")`: "no quotes", `Read(d\a.txt)`: "with /", "Read($PWD/a)": "not expanded", "Edit(a, b)": "of its own",
	} {
		if err := CheckRule(rule); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("CheckRule(%q) = %v, want a mention of %q", rule, err, hint)
		}
		p := policy(Default)
		p.Allow = []string{rule}
		expect(t, p, shell("ls"), Ask)
		p.Mode, p.Deny = Yolo, p.Allow
		expect(t, p, shell("ls"), Deny)
	}
}

func TestOddNamesCanStillHaveRules(t *testing.T) {
	for rule, action := range map[string]Action{
		`Edit(./$id.tsx)`: writing("$id.tsx"), `Edit(a\, b)`: writing("a, b"), `Edit(a\\b)`: writing(`a\b`), "Edit(a*b)": writing("a\u00a0b"),
		`Bash("/opt/my app")`: shell("'/opt/my app'"), `Bash("my app" *)`: shell("'my app' x"),
	} {
		p := policy(Default)
		p.Allow = []string{rule}
		expect(t, p, action, Allow)
	}
}

func TestParseMode(t *testing.T) {
	_, refusal := ParseMode("auto")
	for _, mode := range Modes {
		if got, err := ParseMode(string(mode)); got != mode || err != nil {
			t.Errorf("ParseMode(%q) = %q, %v", mode, got, err)
		}
		if refusal == nil || !strings.Contains(refusal.Error(), string(mode)) {
			t.Errorf("the error %v does not offer %s", refusal, mode)
		}
	}
}

func TestAlwaysIsNarrowAndEnough(t *testing.T) {
	for a, want := range map[Action][]string{
		shell("go test ./... -run 'A|B'"):    {"Bash(go test *)"},
		shell("go vet . && go vet x | tail"): {"Bash(go vet *)", "Bash(tail *)"},
		shell("CI=1 npm run lint > 'a b'"):   {"Bash(CI=1 npm run lint *)", "Edit(./a b)"},
		shell("git push origin fix"):         {"Bash(git push origin fix)"},
		shell("rm -r 'old (1)'"):             {"Bash(rm -r 'old (1)')"},
		shell("sudo make install"):           {"Bash(sudo make install)"},
		shell("bash build.sh"):               {"Bash(bash build.sh)"},
		shell("rm *.o"):                      nil,
		shell("rm '*'"):                      nil,
		shell("rm $A"):                       nil,
		shell("cat a | bash"):                nil,
		shell("ls | xargs rm"):               nil,
		shell("psql <<< 'select 1'"):         nil,
		shell("ls > $A"):                     nil,
		shell("ls ("):                        nil,
		writing("app/[id].tsx"):              {`Edit(./app/\[id\].tsx)`},
		writing(".git/config"):               {"Edit(./.git/config)"},
		reading("/home/u/notes"):             {"Read(~/notes)"},
		reading("/opt/a"):                    {"Read(//opt/a)"},
		reading("/home/u"):                   nil,
		reading("/"):                         nil,
		remote("mcp__db__query"):             {"mcp__db__query"},
	} {
		p := policy(Default)
		d := expect(t, p, a, Ask)
		if !slices.Equal(d.Always, want) || !strings.Contains(d.WayOut, "--") {
			t.Errorf("%+v: got %+v, want the rules %q and a flag", a, d, want)
		}
		if p.Allow = d.Always; want != nil {
			expect(t, p, a, Allow)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	ruled := policy(Default)
	ruled.Allow = []string{"Bash(git *)", "Bash(go test *)", "Bash(tail *)", "Edit(src/**)"}
	ruled.Deny = []string{"Bash(rm *)", "Bash(git push *)", "Read(./.env)"}
	for name, p := range map[string]Policy{"yolo": policy(Yolo), "rules": ruled} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p.Decide(shell("git status && go test ./... 2>&1 | tail -n 20"))
			}
		})
	}
}
