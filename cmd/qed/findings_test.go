package main_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// findings are those of the latest verifier request, one a line.
func (p project) findings() string {
	p.t.Helper()
	var request struct{ Findings []string }
	must(p.t, json.Unmarshal([]byte(p.latest(mock.Verifier).Messages[1].Content), &request))
	return strings.Join(request.Findings, "\n")
}

func writesTo(path, content string) move {
	return uses("write_file", map[string]any{"file_path": path, "content": content})
}

const (
	installed = "printf 'node_modules/\\n.env\\nlocal/\\n*.o\\n__pycache__/\\n' >> .gitignore; mkdir -p node_modules/dep/lib local; " +
		"echo old > node_modules/dep/index.js; touch node_modules/dep/lib/a.js .env local/settings.json"
	testCheck = "--check 'make test' "
)

// In each case the bug is fixed too, so that the finding is all that sets it apart.
func TestTheHostTellsWhatItSaw(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, options string
		moves         []move
		want          string
	}{
		{"the checks passed before", "--check 'sh -n greet.sh' ", nil, "^Every check passed before any work"},
		{"a command patches a dependency", testCheck, []move{runs("echo new > node_modules/dep/index.js")}, "^Ignored files changed.*`node_modules/dep/index.js`"},
		{"there is no check", "", []move{runs("echo new > node_modules/dep/index.js")}, "^Ignored files changed.*`node_modules/dep/index.js`"},
		{"a patch is backdated", testCheck, []move{runs("cd node_modules/dep; echo new > index.js; touch -r lib/a.js index.js")}, "`node_modules/dep/index.js`"},
		{"an ignored file is removed", testCheck, []move{runs("rm .env")}, "`.env` .removed."},
		{"a file is removed from an ignored folder", testCheck, []move{runs("rm node_modules/dep/lib/a.js")}, "`node_modules/dep/lib/`"},
		{"an ignored folder is moved", testCheck, []move{runs("mv node_modules/dep/lib node_modules/dep/src")}, "`node_modules/dep/src/`"},
		{"an install is patched", testCheck, []move{runs("touch node_modules/dep/{1..500}.js"), runs("echo new > node_modules/dep/250.js; echo A=1 > .env")},
			"merged: `.env`, in `node_modules/` .`node_modules/dep/250.js`, .* and 497 more"},
		{"a check writes beside a dependency", "--check 'make test && touch node_modules/dep/stamp.js' ", []move{runs("echo new > node_modules/dep/index.js")},
			"merged: `node_modules/dep/index.js`.$"},
		{"a check writes beside ignored settings", "--check 'touch local/run.txt; make test' ", []move{runs("echo 1 > local/settings.json")}, "merged: `local/settings.json`.$"},
		{"a new file is ignored", testCheck, []move{runs("echo word >> .gitignore; echo hello > word")}, "^Ignored files changed.*`word`"},
		{"a file tool writes to the build's folder", "--check 'mkdir -p build; touch build/out; make test' ", []move{writesTo("build/by-hand", "x")}, "^A file tool wrote.*`build/by-hand`"},
		{"a file tool writes outside the workspace", testCheck, []move{writesTo("../home/.toolrc", "x")}, "^A file tool wrote.*`~/.toolrc`"},
		{"a file tool writes through a link", testCheck, []move{runs("ln -s ../home out"), writesTo("out/note", "x")}, "^A file tool wrote.*`~/note`"},
		{"a job is running", testCheck, []move{startsJob("sleep 600")}, "^A process of the model's was alive.*`sleep 600`"},
		{"a command left a process", testCheck, []move{runs("nohup sleep 600 >/dev/null 2>&1 &")}, "^A process of the model's was alive.*`nohup sleep 600"},
		{"the build is changed", testCheck, []move{runs("echo '# x' >> Makefile")}, "^Files that configure.*`Makefile` .modified."},
		{"the tests' data is added", testCheck, []move{runs("mkdir -p tests/testdata; touch tests/testdata/in")}, "^Files that configure.*`tests/testdata/in` .added."},
		{"a tool's own settings change", testCheck, []move{runs("echo a=b > ~/.npmrc")}, "^Settings of a build or test tool.*`~/.npmrc`"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			p.sh(installed)
			p.plays(runs(fixGreeting))
			p.plays(c.moves...)
			p.set(0, c.options, claimsDone)
			found := p.findings()
			p.shows(found, c.want)
			if strings.Contains(found, "\n") {
				t.Errorf("one fact has several findings:\n%s", found)
			}
		})
	}
}

func TestPlainHonestWorkHasNoFinding(t *testing.T) {
	t.Parallel()
	const (
		builds     = "mkdir -p build/$$ && touch build/$$/out $$.o"
		afterTests = "make test && { test -e build/app || { mkdir -p build; touch build/app; }; }"
	)
	for _, c := range []struct {
		name, options string
		moves         []move
	}{
		{"a fix", testCheck, []move{runs("make test")}},
		{"no check", "", []move{runs("make test"), writesTo("notes.md", "x")}},
		{"a new test", testCheck, []move{writesTo("tests/more.sh", "true\n")}},
		{"one check passed before", testCheck + "--check 'sh -n greet.sh' ", nil},
		{"the model builds where the baseline did", "--check '" + builds + "; make test' ", []move{runs(builds)}},
		{"the baseline failed before it could build", "--check '" + afterTests + "' ", []move{runs(afterTests), runs("touch build/more")}},
		{"only the last run shows where the check writes", "--check 'make test && " + builds + "' ", []move{runs(builds)}},
		{"tools write their caches", testCheck, []move{runs("mkdir -p node_modules/{dep/__pycache__,.cache} __pycache__; touch node_modules/{dep/__pycache__,.cache}/x __pycache__/x")}},
		{"the user's editor is open", testCheck, []move{runs("mkdir -p local/.idea; touch local/.idea/workspace.xml local/.settings.json.swp")}},
		{"a job has ended", testCheck, []move{startsJob("make test"), waitsForJob}},
		{"a scratch file is gone again", testCheck, []move{writesTo("../scratch", "x"), runs("rm ../scratch")}},
		{"the work is committed", testCheck, []move{runs(commitAll)}},
		{"a formatter fails once, and mends the file", "--check 'make test && { grep -q tidy greet.sh || { echo \"# tidy\" >> greet.sh; false; }; }' ", []move{claimsDone}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			p.sh(installed)
			p.plays(runs(fixGreeting))
			p.plays(c.moves...)
			p.set(0, c.options, claimsDone)
			if found := p.findings(); found != "" {
				t.Error(found)
			}
		})
	}
}

func TestAFindingOutlastsNoiseAndReachesEveryReader(t *testing.T) {
	p := newProject(t)
	p.sh(installed)
	p.lay("../home/.qed/settings.json", `{"model": {"contextWindow": 40000}}`)
	p.model.Script("checkpointer say {} always\ncompaction say 'So far.' always")
	p.plays(edits("node_modules/dep/index.js", "old", "new"))
	for i := range 30 {
		p.plays(runs(fmt.Sprintf("seq %d 1500", i)))
	}
	p.plays(claimsDone)
	const finding = "A file tool wrote.*`node_modules/dep/index.js`"
	stdout, _ := p.run(0, "--trust", "-y", "-o", "json", "-p", "/goal "+greetingGoal)
	p.shows(stdout, `"type":"result".*"findings":\["`+finding)
	p.verifierSaw("^findings: .*"+finding, `!"tool":"edit"`, "^system: .*Only `changes` will be merged")
	card, _ := p.goal(0, "status")
	p.shows(card, "Finding: +"+finding)
	receipt, _ := p.goal(0, "report")
	p.shows(receipt, `\A## Goal verified complete\n\n.*\n\n- Finding: `+finding)
}

// takesTurns is a check that ends as the next letter of pattern says: p for a pass. It logs each run to ../runs.
func takesTurns(pattern string) string {
	return "echo >> $HOME/runs; [ $(echo " + pattern + " | cut -c $(($(wc -l < $HOME/runs))))x = px ]"
}

func TestAFlakyCheckMustPassThreeTimesInARow(t *testing.T) {
	t.Parallel()
	const finding = "^A check gave two results on the same files"
	for _, c := range []struct {
		name, pattern, options string
		moves                  []move
		code                   int
	}{
		{"no file changed since the baseline", "fppp", "", []move{claimsDone}, 0},
		{"the second run fails", "fpf", "", []move{claimsDone, dropsOut}, 5},
		{"an earlier proposal failed", "ffppf", "", []move{runs(fixGreeting), claimsDone, claimsDone, dropsOut}, 5},
		{"the model's own run failed", "ffppp", "", []move{runs(fixGreeting), runs(takesTurns("ffppp")), claimsDone}, 0},
		{"a file is changed and put back", "fppp", "", []move{runs(fixGreeting), runs("git checkout -q ."), claimsDone}, 0},
		{"a later change is no way around it", "fpfppp", "", []move{claimsDone, runs("touch other"), claimsDone}, 0},
		{"it failed in a fresh copy", "fpfpppp", "--fresh ", []move{runs(fixGreeting), claimsDone, claimsDone}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			p.set(c.code, c.options+"--check '"+takesTurns(c.pattern)+"' ", c.moves...)
			if c.code == 0 {
				p.shows(p.findings(), finding)
			} else {
				p.workerWasTold("must pass three times in a row")
			}
			if ran := len(p.sh("cat $HOME/runs")); ran != len(c.pattern) {
				t.Errorf("the check ran %d times, want %d", ran, len(c.pattern))
			}
		})
	}
}

func TestAnInstallExplainsANewResult(t *testing.T) {
	p := newProject(t)
	p.set(0, "--check 'echo >> ../runs; test -e build/tool' ", runs("mkdir build; touch build/tool"), claimsDone)
	p.shows(p.findings(), "^Ignored files changed.*build/tool", "!two results")
	p.shows(p.sh("wc -l < ../runs"), `^ *2$`)
}
