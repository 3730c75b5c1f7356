package main_test

import (
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func writes(path string) move {
	return uses("write_file", map[string]any{"file_path": path, "content": "true\n"})
}

func TestFileToolsRefuseAProtectedPathByAnyName(t *testing.T) {
	p := newProject(t)
	p.sh("ln -s Makefile link; ln -s tests folder; ln -s tests/new.sh dangling; ln -s project ../outside; ln -s link chain")
	before := p.list("")
	attempts := uses("edit", map[string]any{"file_path": "folder/greeting.sh", "old_string": "hello", "new_string": "helo"})
	paths := []string{
		"Makefile", p.workspace + "/Makefile", "./tests/../Makefile", "tests/new.sh", "tests/deep/new.sh",
		"link", "chain", "folder/greeting.sh", "folder/new.sh", "dangling", "../outside/Makefile",
	}
	for _, path := range paths {
		attempts = append(attempts, writes(path)...)
	}
	p.set(5, pinnedProof, append(attempts, uses("read_file", map[string]any{"file_path": "link"})...), dropsOut)
	told := p.latest(mock.Worker).Added()
	if n := strings.Count(told, "the Goal protects this path"); n != len(paths)+1 {
		t.Errorf("%d of %d calls were refused:\n%s", n, len(paths)+1, told)
	}
	p.workerWasTold("^tool: .*all tests pass")
	p.stillHas("", before)
}

func TestProtectionLastsUntilTheGoalIsOver(t *testing.T) {
	p := newProject(t)
	chat := func() {
		p.plays(writes("Makefile"), move{"say", "I tried."})
		p.run(0, "-c", "-y", "-p", "rewrite the Makefile")
	}
	p.set(5, pinnedProof, dropsOut)
	chat()
	p.workerWasTold("the Goal protects this path")
	p.goal(0, "resume", runs(fixGreeting), claimsDone)
	chat()
	p.shows(p.sh("cat Makefile"), "^true$")
}

func TestAGlobMustMatchSomethingInTheWorkspace(t *testing.T) {
	p := newProject(t)
	for glob, why := range map[string]string{"test/**": "matches no file", "../home": "inside the workspace", "*.go": "matches no file"} {
		_, stderr := p.set(2, "--protect Makefile --protect '"+glob+"' ")
		p.shows(stderr, why)
	}
	p.set(5, pinnedProof, dropsOut)
	_, stderr := p.goal(2, "edit --protect nothing a new wording")
	p.shows(stderr, `"nothing".*matches no file`)
	card, _ := p.goal(0, "status")
	p.shows(card, greetingGoal)
}

func TestAnIgnoredFileCanBeProtected(t *testing.T) {
	p := newProject(t)
	p.lay("build/expected", "hello\n")
	p.set(5, "--protect 'build/*' ", runs("echo helo > build/expected"), claimsDone, dropsOut)
	p.workerWasTold("build/expected was modified")
}

func TestHashesOutlastRestartsAndEdits(t *testing.T) {
	p := newProject(t)
	p.set(5, pinnedProof, runs("echo true > tests/greeting.sh"), dropsOut)
	for _, edit := range []string{"", "edit say hello", "edit --protect tests/greeting.sh --protect greet.sh say hello"} {
		if edit != "" {
			p.goal(0, edit)
		}
		p.goal(5, "resume", claimsDone, dropsOut)
		p.workerWasTold("tests/greeting.sh was modified")
	}

	// The last edit freed the Makefile, and hashed greet.sh as it then was.
	p.goal(5, "resume", runs("git checkout -q tests; echo >> Makefile; "+fixGreeting), claimsDone, dropsOut)
	p.workerWasTold("greet.sh was modified", "!Makefile was", "!greeting.sh was")

	// A new Goal starts from the files as they are.
	p.goal(0, "set "+pinnedProof+"say hello", claimsDone)
}

func TestABlockedProposalIsJudgedWhateverWasTouched(t *testing.T) {
	p := newProject(t)
	p.set(3, pinnedProof, runs("rm Makefile"), move{"blocked", "A person must decide."})
	p.verifierSaw(change("Makefile", "deleted", ""))
}

func TestACheckThatWritesToAProtectedPathIsToldSo(t *testing.T) {
	p := newProject(t)
	p.set(5, "--protect tests --check 'touch tests/cache' ", claimsDone, dropsOut)
	p.workerWasTold("tests/cache was added.*a check or a background")
}
