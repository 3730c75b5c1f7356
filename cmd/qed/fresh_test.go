package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

const (
	freshProof     = "--fresh " + testCheck
	refusedByFresh = "The checks pass in the workspace, but not in a fresh copy"
)

func (p project) freshCopies() []string {
	copies, err := filepath.Glob(filepath.Join(p.workspace, "../.tmp/qed-fresh-*"))
	must(p.t, err)
	return copies
}

func TestTheFreshCopyHoldsWhatACommitWould(t *testing.T) {
	p := newProject(t)
	p.sh("echo mine > uncommitted; echo x > forced.log; git add -f forced.log; git tag v1; mkdir build; touch build/old")
	const lists = "{ find . -name .git -prune -o -type f -print | sort | xargs; test -x tool && test -L link && git describe --tags && git remote; } > $HOME/seen"
	p.set(0, freshProof+"--check '"+lists+"' --setup 'touch installed' --setup 'test -e installed' ",
		runs(fixGreeting+"; rm tests/syntax.sh; touch tool new.log hidden; chmod +x tool; ln -s tool link; echo hidden >> .gitignore"), claimsDone)
	p.shows(p.sh("cat $HOME/seen"), `\A./.gitignore ./Makefile ./forced.log ./greet.sh ./installed ./tests/greeting.sh ./tool ./uncommitted\nv1\n\z`)
	p.sh("test ! -e installed")
	p.verifierSaw(`^evidence: .*"command":"make test".*"exitCode":0.*"inFreshCopy":true`)
	if left := p.freshCopies(); left != nil {
		t.Errorf("%s is left", left)
	}
	receipt, _ := p.goal(0, "report")
	p.shows(receipt, `\*\*Proof:\*\* in a fresh copy.*after `+"`touch installed && test -e installed`", `In the fresh copy: e\d+, exit 0`)
	card, _ := p.goal(0, "status")
	p.shows(card, "before: failed with exit code 2 · after: passed · in a fresh copy: passed")
}

func TestGitSeesTheSameChangesInTheFreshCopy(t *testing.T) {
	p := newProject(t)
	p.sh("ln -s Makefile link; touch -h -t 202001010000 link Makefile tests/* .gitignore; " + commitAll + "; git update-index --split-index")
	p.set(0, freshProof+"--check 'git diff-index --name-only HEAD >> $HOME/seen' ", runs(fixGreeting), claimsDone)
	p.shows(p.sh("cat $HOME/seen"), `\Agreet.sh\ngreet.sh\n\z`)
}

func TestNothingLeadsFromTheFreshCopyBackToTheWorkspace(t *testing.T) {
	t.Parallel()
	// In each case the greeting comes from an ignored file. WORKSPACE stands for the workspace's path.
	for _, c := range []struct{ name, env, check, greet string }{
		{name: "a relative path", greet: "cat build/word"},
		{name: "$PWD", greet: "cat $PWD/build/word"},
		{name: "$OLDPWD", env: "OLDPWD=WORKSPACE", greet: "cat $OLDPWD/build/word"},
		{name: "a variable", env: "FLAGS=-x -IWORKSPACE/build", greet: "cat ${FLAGS#*-I}/word"},
		{name: "PATH", env: "PATH=WORKSPACE/build:" + os.Getenv("PATH"), greet: "say"},
		{name: "an absolute link", greet: "cat link"},
		{name: "the check itself", check: `cd "WORKSPACE" && make test`, greet: "cat build/word"},
		{name: "git", greet: "cat $(git rev-parse --show-toplevel)/build/word"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			here := strings.NewReplacer("WORKSPACE", p.workspace).Replace
			options := freshProof
			if c.check != "" {
				options = "--fresh --check '" + here(c.check) + "' "
			}
			if c.env != "" {
				p.env = append(p.env, here(c.env))
			}
			p.plays(runs(`mkdir build; echo hello > build/word; echo 'echo hello' > build/say; chmod +x build/say; ln -s "$PWD/build/word" link`))
			p.set(5, options, runs("echo '"+c.greet+"' > greet.sh"), claimsDone, dropsOut)
			p.workerWasTold(refusedByFresh)
		})
	}
}

func TestAnAbsolutePathInTheWorkIsAFinding(t *testing.T) {
	p := newProject(t)
	p.set(0, freshProof, runs(`echo hello > word.log; echo "cat '$PWD/word.log'" > greet.sh`), claimsDone)
	p.shows(p.findings(), "^A changed file names the workspace by its absolute path.*`greet.sh`")
}

func TestAnEditablePythonInstallLeadsIntoTheFreshCopy(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	for name, install := range map[string]string{
		"a path": `echo "$PWD/src" > $site/lib.pth`,
		// This is the shape of what setuptools writes for a package that it cannot put on the path.
		"an import hook": `echo 'import __editable___lib_finder' > $site/lib.pth; cat > $site/__editable___lib_finder.py <<END
import sys, importlib.util
MAPPING = {"lib": "$PWD/src/lib"}
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)
END`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.sh("python3 -m venv --without-pip ../env; mkdir -p src/lib; touch src/lib/__init__.py; printf 'local.py\\n__pycache__\\n' >> .gitignore; " +
				"site=$(echo ../env/lib/python*/site-packages); " + install)
			const options = `--fresh --check '$HOME/../env/bin/python -c "from lib import word"' `
			p.set(5, options, runs("echo 'word = 1' > src/lib/local.py; echo 'from .local import word' > src/lib/__init__.py"), claimsDone, dropsOut)
			p.workerWasTold(refusedByFresh + ".*No module named 'lib.local'")
			p.goal(0, "resume", runs("mv src/lib/local.py src/lib/__init__.py"), claimsDone)
		})
	}
}

func TestAFailedSetUpRejectsAndCanBeMended(t *testing.T) {
	p := newProject(t)
	p.set(5, freshProof+"--setup 'echo no lock file; false' ", runs(fixGreeting), claimsDone, dropsOut)
	p.workerWasTold(refusedByFresh + ". The set-up `echo no lock file; false` failed with exit code 1 .e\\d+.. no lock file.*/goal edit --setup")
	p.goal(0, "edit --setup 'test -e greet.sh'")
	p.goal(0, "resume", claimsDone)
}

func TestTheFreshCopyIsRemovedAfterACrash(t *testing.T) {
	p := newProject(t)
	p.plays(runs(fixGreeting), claimsDone)
	const hangsOnce = "mkdir -p a/b; chmod 555 a; test -e $HOME/begun || { touch $HOME/begun; sleep 600; }"
	cmd := p.command("--trust", "-y", "-p", "/goal "+freshProof+"--setup '"+hangsOnce+"' "+greetingGoal)
	must(t, cmd.Start())
	must(t, eventually("the set-up runs", func() bool {
		_, err := os.Stat(filepath.Join(p.workspace, "../home/begun"))
		return err == nil
	}))
	if len(p.freshCopies()) != 1 {
		t.Fatalf("the copies are %q", p.freshCopies())
	}
	must(t, cmd.Process.Signal(syscall.SIGKILL))
	_ = cmd.Wait()
	must(t, eventually("the copy is gone", func() bool { return p.freshCopies() == nil }))

	// A power cut leaves nobody to remove a copy, so the next one does.
	p.lay("../.tmp/qed-fresh-1/copy/file", "")
	p.goal(0, "resume")
	if left := p.freshCopies(); left != nil {
		t.Errorf("%s is left", left)
	}
}

func TestFreshIsRefusedWithoutASnapshot(t *testing.T) {
	p := newProject(t)
	p.env = append(slices.Clone(p.env), "PATH="+binDir)
	_, stderr := p.set(2, freshProof)
	p.shows(stderr, "--fresh needs a snapshot.*git is not on PATH")
	if n := len(p.model.Requests(mock.Worker)); n > 0 {
		t.Errorf("the model was asked %d times", n)
	}
}
