package permit

import (
	"strings"
	"testing"
)

func expectLines(t *testing.T, p Policy, want Verdict, lines ...string) {
	t.Helper()
	for _, line := range lines {
		expect(t, p, shell(line), want)
	}
}

func denying(mode Mode, rules ...string) Policy {
	p := policy(mode)
	p.Deny = rules
	return p
}

func TestRulesApplyToEveryPartOfALine(t *testing.T) {
	p := policy(Default)
	p.Allow = []string{"Bash(git *)"}
	expectLines(t, p, Ask, "git status && rm -rf x")
	p.Deny = []string{"Bash(rm *)"}
	expectLines(t, p, Deny, "nohup rm x")
}

var allowedLines = []string{
	"git", "git status", `"git"  'status' # why`, "git add *.go && git commit -m 'a; rm b'", `git show "$REV" ${A:-b}`,
	"git log 2>&1 >/dev/null | git stripspace", "git show $(git rev-parse HEAD)", "git apply < fix.patch", "git log > out/log",
	"git commit -m \"$(git a <<'E'\nEnd\n\nE x\nE\n)\"\ngit b", "git a <<-E\n\t$(git b) \\\n\tc\n\tE\ngit d",
	"git commit -F - <<'E'\n$(rm x)\nE", "for f in a b; do git add $f; done", "(git a; git b) &", "time git gc", "git \\\n status",
	"go test", "go test ./...", "make", "CI=true npm test", "cd sub && git status",
}

var unallowedLines = []string{
	"", "gitk", "./git status", "'git status'", "go 'test x'", "go testify", "make install", "$GIT status", "go $A", "git$A",
	"git a; ls", "git a | ls", "git a & ls", "git a\nls", "git $(ls)", "git \"`ls`\"", "git <(ls)", "git ${A:-$(ls)}",
	"git a <<E\n$(git '\nE\nls\n')\nE", "git a <<-E\n${x:-\n\tE\nls\n}\nE", "git a <<E\nE\\\n\nls\nE",
	"git a <<E\n$(ls)\nE", "git a # b \\\nls", "git a \r# ; ls", "git 'open", "nohup git a", "bash -c 'git a'",
	"PAGER=ls git log", "PATH=.; git a", "export PATH=.; git a", "for PATH in .; do git a; done", "CI=1 ls npm test", "CI=1 A=1 npm test",
	"git() { git; }", "git $((a))", "git ${a@P}", "git ${!a}", "git ${a[b]}", "git ${PAGER:=ls}", "git @($(ls))", "git a {PATH}>out/a",
	"git a > b", "git a >> b", "git a &> b", "git a >& b", "git a <> b", "{ git a; } > b", "> b", "git a > out/../b", "git a > out/$A",
	"git a < /opt/a", "git a < ~/a", "git a < ~other/a", "git a > out/.git/config", "cd sub && git a > out/log",
}

func allowing(mode Mode) Policy {
	p := policy(mode)
	p.Allow = []string{"Bash(git *)", "Bash(go test:*)", " Bash( make ) ", "Bash(CI=* npm test)", "Bash(cd sub)", "Edit(out/**)"}
	return p
}

func TestEveryPartMustBeAllowed(t *testing.T) {
	expectLines(t, allowing(Default), Allow, allowedLines...)
	expectLines(t, allowing(Default), Ask, unallowedLines...)
}

func TestRedirectionsFollowTheModeAndLinks(t *testing.T) {
	p := allowing(AutoEdit)
	p.Resolve = func(file string) string { return strings.Replace(file, workspace+"/link", "/opt", 1) }
	expectLines(t, p, Allow, "git log > b")
	expectLines(t, p, Ask, "git log > ../b", "git log > .qed/settings.json", "git log > link/b")
}

func TestBareBashAllowsWhatParses(t *testing.T) {
	p := policy(Default)
	p.Allow = []string{"Bash"}
	expectLines(t, p, Allow, "A=$((1+2)) make > log")
	expectLines(t, p, Ask, "make (")
}

var removals = []string{
	"rm", "rm x", "/bin/rm x", "RM x", `\rm x`, `r"m" x`, "$'rm' x", "$DIR/rm x", "A=1 rm x", "! rm x", "time rm x", "ls $(rm x)", "A=`rm x`",
	"if ls; then rm x; fi", "f() { rm x; }", "export A=$(rm x)", "nohup rm x", "env -i A=1 rm x", "env -u A rm x", "env -S 'rm x'",
	"sudo -u root -- rm x", "sudo -u $U rm x", "timeout 5 rm x", "timeout -s KILL 5s rm x", "timeout --foreground 5 rm x", "nice -n 5 nohup rm x",
	"command rm x", "exec rm x", "ls | xargs rm", "xargs -0 -I {} rm {}", `find . -exec ls {} \; -exec rm {} +`, "flock lock -c 'rm x'",
	"bash -c 'rm x'", `sh -ec "ls; rm $A"`, "bash -o pipefail -c 'sh -c \"rm x\"'", "eval rm x", "eval 'ls; rm x'", "trap 'rm x' EXIT",
	"bash <<< 'rm x'", "watch -n 1 'rm x'", "su root -c 'rm x'",
}

func TestDenyRulesSeeThroughWrappers(t *testing.T) {
	for _, mode := range Modes {
		p := denying(mode, "Bash(rm *)")
		p.Allow = []string{"Bash"}
		expectLines(t, p, Deny, removals...)
		expectLines(t, p, Deny, "sudo sh <<E\nrm x\nE", "rm x\n(", "ls # a \\\nrm x")
	}
	expectLines(t, denying(Yolo, "Bash(rm *)"), Allow,
		"echo rm x", "git rm x", "rmdir x", "command -v rm", "timeout $T git rm x", "xargs -0 grep rm", `xargs -r grep "$A"`, "xargs -n 1 ls",
		"find . -name rm", "bash build.sh rm", "bash --version", "cat <<E\nrm x\nE", "$HOME/bin/tool", "[ -f x ]", "env", "sh -c 'ls $A'",
		"sudo -u $U ls", "nice -n $N make", "timeout -s KILL $T make", "xargs -P $N ls")
}

func TestUnreadableLinesDoNotSlipPastRules(t *testing.T) {
	lines := []string{"ls (", "$A x", "r$A x", "/bin/r? x", "{rm,x}", `$'\x72m' x`, `eval "$A"`, `bash -c "ls $A"`, "cat a | sh",
		"source <(cat a)", "sudo $A", "sudo -n $A x", "env -i $A x", "sudo -u root -E $A", "timeout --foreground 5 $A x",
		"ls | xargs -p $A", "command -p $A", "ls @($(ls))", strings.Repeat("env -i ", 200) + "ls"}
	expectLines(t, denying(Yolo, "Bash(rm *)"), Deny, lines...)
	expectLines(t, denying(Sandbox, "Bash(rm *)"), Ask, lines...)
	expectLines(t, denying(Yolo, "mcp__db"), Allow, lines...)
	expectLines(t, denying(Yolo, "Read(.env)"), Deny, "cat < .env (")
	p := policy(Sandbox)
	p.Ask = []string{"Bash(rm *)"}
	expectLines(t, p, Ask, lines...)
}

func TestDenyRulesFindOptionsAnywhere(t *testing.T) {
	p := denying(Yolo, "Bash(git push --force *)", "Bash(rm -rf *)", "Bash(npm publish)", "Bash(DEBUG=1 make)")
	expectLines(t, p, Deny, "git -C sub push origin main --force", "git $A --force", "rm -fr x", "rm x -r -f", "npm publish", "DEBUG=1 make")
	expectLines(t, p, Allow, "git push origin $A", "git stash push --force", "rm -r x", "rm $A", "npm publish --dry-run", "npm test $A")
}

func TestFileRulesBindCommands(t *testing.T) {
	p := denying(Yolo, "Read(./.env)", "Read(~/.ssh/**)", "Edit(vendor/**)")
	expectLines(t, p, Deny, "wc < .env", "cat .env", "cat .en*", "grep KEY ./.env", "cd sub && head ../.env", "cp ~/.ssh/config .", "source .env",
		"ls > vendor/a", "sh -c 'ls >> vendor/a'", "sed -i s/a/b/ vendor/a", "rm -r vendor", "ls | tee vendor/$A")
	expectLines(t, p, Allow, "echo .env >> .gitignore", "grep .env .gitignore", "cat *", "cat vendor/a", "cp vendor/a b", "sed -n 1p vendor/a")
}
