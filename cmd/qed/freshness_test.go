package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// savesDuringVerdicts has the user save notes.txt while the verifier thinks, the first n times.
func (p project) savesDuringVerdicts(n int) (wait func()) {
	for i := range n {
		p.model.Script(fmt.Sprintf("verifier accept 'If you say so.' after saved%d", i))
	}
	var user sync.WaitGroup
	user.Go(func() {
		for i := range n {
			err := p.model.Await(mock.Verifier, i+1)
			if err == nil {
				err = os.WriteFile(filepath.Join(p.workspace, "notes.txt"), fmt.Append(nil, i), 0o600)
			}
			if err != nil {
				p.t.Error(err)
			}
			p.model.Release(fmt.Sprint("saved", i))
		}
	})
	return user.Wait
}

func (p project) wasAsked(kind mock.Kind, want int) {
	p.t.Helper()
	if got := len(p.model.Requests(kind)); got != want {
		p.t.Errorf("there were %d %s requests, want %d", got, kind, want)
	}
}

func TestAFileThatChangesDuringTheVerdictIsNamedAndJudgedAgain(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"a pinned check": pinnedProof, "a skill's check alone": ""} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			if options == "" {
				p.lay(filepath.Join(p.qedHome, "skills", "picky.lua"), `return {description = "Picky.", on_complete = function() end}`)
			}
			defer p.savesDuringVerdicts(1)()
			_, stderr := p.set(0, options, runs(fixGreeting), claimsDone)
			p.shows(stderr, "judged again.*notes.txt")
			p.verifierSaw(change("notes.txt", "added", ""))
			p.wasAsked(mock.Worker, 2)
		})
	}
}

func TestAFileThatNeverSettlesPausesTheGoal(t *testing.T) {
	p := newProject(t)
	defer p.savesDuringVerdicts(3)()
	stdout, _ := p.set(5, pinnedProof, runs(fixGreeting), claimsDone)
	p.shows(stdout, "each of 3 verdicts: notes.txt", "Proposed: +complete")
	p.goal(0, "resume")
	p.wasAsked(mock.Worker, 2)
}

func TestTheModelIsToldToStopItsOwnWriter(t *testing.T) {
	p := newProject(t)
	defer p.savesDuringVerdicts(3)()
	p.set(5, pinnedProof, runs(fixGreeting), startsJob("sleep 600"), claimsDone, dropsOut)
	p.workerWasTold("^user: .*notes.txt. Stop the background command")
}

func TestALaterCheckCannotUndoAnEarlierOneInANewFile(t *testing.T) {
	p := newProject(t)
	p.set(5, "--check 'grep -q good f' --check 'test ! -e f || echo bad > f' ", runs("echo good > f"), claimsDone, dropsOut)
	p.workerWasTold("^user: .*The check `grep -q good f` failed")
}

// ages makes every snapshot look as if nobody had used it for years.
const ages = "touch -t 200001010000 ../home/.qed/snapshots/*"

func TestOnlyAFinishedGoalsSnapshotIsReclaimed(t *testing.T) {
	p := newProject(t)
	p.set(0, "", claimsDone)
	finished := strings.TrimSpace(p.sh("ls ../home/.qed/snapshots"))
	p.set(5, "", dropsOut)
	p.sh(ages)
	p.set(0, "", claimsDone)
	if left := strings.Fields(p.sh("ls ../home/.qed/snapshots")); len(left) != 2 || slices.Contains(left, finished) {
		t.Errorf("%v are left, and %s was finished", left, finished)
	}
}

func TestTheGuardsHoldWhenTheSnapshotIsLost(t *testing.T) {
	p := newProject(t)
	p.lay("f", "bad\n")
	p.set(5, "--check 'grep -q good f' --check 'echo bad > f' ", dropsOut)
	p.sh("rm -r ../home/.qed/snapshots")
	p.goal(5, "resume", runs("echo good > f"), claimsDone, dropsOut)
	p.workerWasTold("^user: .*The check `grep -q good f` failed")
	p.wasAsked(mock.Verifier, 0)
}

// logged sets a Goal with all of qed's output going to a file in the workspace.
func (p project) logged(code int, redirection, options string) {
	p.t.Helper()
	// qed looks for its log once, so the other end of a pipeline must have opened it by then.
	const line = `{ until test -e qed.log; do sleep 0.01; done; exec qed --trust -y -o stream-json -p "$0"; } `
	cmd := exec.CommandContext(p.t.Context(), "sh", "-c", line+redirection, "/goal "+options+greetingGoal)
	cmd.Dir, cmd.Env = p.workspace, p.env
	p.finish(code, cmd)
}

func TestQedsOwnLogIsNoChange(t *testing.T) {
	t.Parallel()
	redirections := []string{"> qed.log 2>&1"}
	if _, err := os.Stat(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid())); err == nil {
		redirections = append(redirections, "2>&1 | tee qed.log", "| cat > qed.log")
	}
	for i, redirection := range redirections {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			p := newProject(t)
			p.sh("echo build/ > .gitignore; git commit -qam logs")
			p.plays(runs(fixGreeting), runs("make test"), claimsDone)
			p.logged(0, redirection, pinnedProof)
			p.verifierSaw(freshPass, "!^changes: .*qed.log")
			p.wasAsked(mock.Verifier, 1)
			patch, _ := p.goal(0, "diff")
			p.shows(patch, "greet.sh", "!qed.log")
		})
	}
}

func TestWhatACheckRewritesAtEveryRunIsNoProgress(t *testing.T) {
	p := newProject(t)
	p.sh("echo build/ > .gitignore; echo 'echo $$ > report; false' > check.sh; " + commitAll)
	p.model.Script("worker run 'sh check.sh' complete 'It is done.' always")
	p.logged(5, "> qed.log 2>&1", "--check 'sh check.sh' --max-turns 20 ")
	card, _ := p.goal(0, "status")
	p.shows(card, `^Goal paused \(looping\) · 5/20 turns`)
}
