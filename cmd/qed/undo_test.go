package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// usersFiles are neither committed nor like anything that git would give back.
const usersFiles = `
	echo '# not committed' >> greet.sh
	echo mine > untracked; echo secret > private; chmod 600 private; echo run > tool; chmod 755 tool
	printf 'one\r\ntwo\r\n' > crlf; printf 'no newline' > bare; printf '\0\1\377' > binary; printf 'caf\351\n' > latin1
	echo '* text=auto eol=lf' > .gitattributes
	ln -s untracked link; ln -s nowhere dangling
	mkdir -p folder/deep build; echo a > folder/deep/a; echo b > becomes-folder; echo kept > build/ignored
	echo odd > "it's a \"name\" é"; echo dash > ./-rf; : > empty`

const modelsChanges = `set -e
	echo 'echo hello' > greet.sh; mv untracked renamed; rm private; chmod 644 tool
	printf 'one\r\n2\r\n' > crlf; printf ', still' >> bare; printf '\0\2\376' > binary; printf 'th\351 \033[1m\n' > latin1
	ln -sf greet.sh link; rm dangling; echo file > dangling
	rm -r folder; echo file > folder; rm becomes-folder; mkdir becomes-folder; echo c > becomes-folder/c
	echo changed > "it's a \"name\" é"; rm ./-rf empty; echo new > '$(touch oops)'; mkdir -p new/deep; echo n > new/deep/n`

var wayBack = regexp.MustCompile(`(?m)^sh '.*restore\.sh'$`)

func TestUndoLosesNothing(t *testing.T) {
	t.Parallel()
	const repository = "git init -q; " + commitAll + "; "
	for _, c := range []struct{ name, before, work, after string }{
		{name: "no repository"},
		{name: "a repository", before: repository},
		{name: "a repository with no commit", before: "git init -q; git add Makefile"},
		{name: "a folder inside a repository", before: "git init -q ..; git add .; git commit -qm work"},
		{name: "the model commits", before: repository, work: commitAll},
		{name: "the model removes the repository", before: repository, work: "rm -rf .git Makefile"},
		{name: "the model ignores its files", before: repository, work: "echo '*' > .gitignore"},
		{name: "the model stops ignoring the user's", before: repository, work: "rm .gitignore"},
		{name: "the user works on afterwards", before: repository, after: "echo later >> Makefile; echo later > notes"},
		{
			name:   "a nested repository",
			before: repository + "git init -q inner; cd inner; echo one > f; " + commitAll + "; echo two >> f",
			work:   "echo three > inner/f; echo new > inner/g",
		},
		{
			name:   "a folder becomes a link to another",
			before: repository + "echo theirs > ../elsewhere/greeting.sh",
			work:   "rm -r tests; ln -s ../elsewhere tests",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newFolder(t)
			p.sh("mkdir ../elsewhere; " + c.before)
			p.sh(usersFiles)
			original, elsewhere := p.list(""), p.list("../elsewhere")
			p.set(0, "", runs(modelsChanges+"\n"+c.work), claimsDone)
			p.workerWasTold(`(?i)^tool: .*exit code:? 0`)
			p.sh(c.after)
			changed := p.list("")

			stdout, _ := p.goal(0, "undo --yes")
			p.shows(stdout, `restore +untracked$`, `remove +renamed$`, `!leave`)
			p.stillHas("", original)
			p.sh("test ! -e new")
			again, _ := p.goal(0, "undo --yes")
			p.shows(again, "nothing to undo")

			p.sh("cd /; " + wayBack.FindString(stdout))
			p.stillHas("", changed)
			p.stillHas("../elsewhere", elsewhere)
		})
	}
}

func TestUndoAsksFirstAndOutlivesTheGoal(t *testing.T) {
	p := newProject(t)
	original := p.list("")
	p.set(5, "", runs(fixGreeting), dropsOut)
	changed := p.list("")
	stdout, stderr := p.goal(2, "undo")
	p.shows(stdout, `restore +greet.sh$`)
	p.shows(stderr, "/goal undo --yes")
	p.stillHas("", changed)

	p.goal(0, "clear")
	p.run(0, "-c", "-p", "/goal undo --yes")
	p.stillHas("", original)
}

func TestAfterAnUndoTheModelIsToldAndItsProofIsStale(t *testing.T) {
	p := newProject(t)
	p.set(5, "", runs(fixGreeting), runs("make test"), dropsOut)
	p.goal(0, "undo --yes")
	p.goal(0, "resume", claimsDone)
	p.workerWasTold("put the workspace's files back")
	p.verifierSaw(stalePass, noChanges)
}

func TestBesideARunningGoalDiffWorksAndUndoRefuses(t *testing.T) {
	p := newProject(t)
	p.plays(runs(fixGreeting), move{"hang"})
	running := p.command("--trust", "-y", "-p", "/goal "+greetingGoal)
	must(t, running.Start())
	must(t, p.model.Await(mock.Worker, 2))
	changed, journal := p.list(""), string(p.sessionFile())

	patch, _ := p.goal(0, "diff")
	p.shows(patch, `^-echo helo\n\+echo hello$`)
	p.shows(p.sh("! qed -c -p '/goal undo --yes'"), "process")
	if string(p.sessionFile()) != journal {
		t.Error("the second terminal wrote to the session")
	}

	must(t, running.Process.Kill())
	_ = running.Wait() // It reports the kill.
	_, stderr := p.goal(2, "undo --yes")
	p.shows(stderr, "the Goal is active; /goal pause")
	p.stillHas("", changed)
	p.goal(0, "pause")
	p.goal(0, "undo --yes")
	p.sh("git diff --quiet")
}

func TestTheDiffAppliesWithGit(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{"no repository": "", "a repository": "git init -q; " + commitAll, "a folder inside one": "git init -q .."} {
		t.Run(name, func(t *testing.T) {
			p := newFolder(t)
			// A patch holds no mode but the executable bit, and git apply converts what attributes call text.
			const plainModes = "; find . -name .git -prune -o -type f -exec chmod go= {} +"
			p.sh(before + "\n" + usersFiles + "; rm .gitattributes" + plainModes)
			p.set(5, "", dropsOut)
			patch, stderr := p.goal(0, "diff")
			p.shows(patch, "!.")
			p.shows(stderr, "No file has changed")

			p.goal(0, "resume", runs(modelsChanges+plainModes), claimsDone)
			changed := p.list("")
			p.sh("qed -c -p '/goal diff' > ../patch; qed -c -p '/goal undo --yes'; git apply ../patch" + plainModes)
			p.stillHas("", changed)
		})
	}
}

func TestTheUsersRepositoryIsUntouchedAndRunsNothing(t *testing.T) {
	p := newProject(t)
	p.lay("../tripwire", "#!/bin/sh\necho \"$0 $*\" >> '"+filepath.Dir(p.workspace)+"/tripped'\n")
	p.sh(`echo stashed >> greet.sh; git stash -q; echo staged >> Makefile; git add Makefile; echo '#' >> Makefile; git tag v1
		echo '* filter=spy diff=spy' > .gitattributes; wire=$(cd .. && pwd)/tripwire; chmod +x "$wire"; mkdir -p .git/hooks
		for hook in pre-commit post-checkout post-index-change reference-transaction pre-auto-gc; do cp "$wire" .git/hooks/$hook; done
		for key in filter.spy.clean filter.spy.smudge diff.spy.textconv diff.external core.fsmonitor core.pager; do
			git config $key "$wire"; git config --global $key "$wire"
		done
		git config --global core.hooksPath "$PWD/.git/hooks"`)
	before := p.list(".git")
	p.set(0, "--protect tests ", runs(fixGreeting+"; echo new > new"), claimsDone)
	patch, _ := p.goal(0, "diff")
	p.shows(patch, `^\+echo hello$`, "!Makefile")
	p.goal(0, "undo --yes")
	p.stillHas(".git", before)
	p.sh("! cat ../tripped")
}

func TestWithoutGitAGoalRunsAndDiffAndUndoSayWhatIsMissing(t *testing.T) {
	p := newFolder(t)
	bin := t.TempDir()
	for _, program := range []string{"bash", "sh", "make"} {
		path, err := exec.LookPath(program)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, program)))
	}
	p.env = append(p.env, "PATH="+bin)

	_, stderr := p.set(5, pinnedProof, runs("echo true > tests/a.sh"), claimsDone, dropsOut)
	p.shows(stderr, "git is not on PATH")
	p.workerWasTold("tests/a.sh was added")
	must(t, os.Remove(filepath.Join(p.workspace, "tests/a.sh")))
	p.goal(0, "resume", runs(fixGreeting), claimsDone)
	p.verifierSaw(`^changes: .*"unknown":".*git is not on PATH`)
	for line := range strings.SplitSeq("diff,undo --yes", ",") {
		_, stderr = p.goal(1, line)
		p.shows(stderr, "git is not on PATH; install it")
	}
}
