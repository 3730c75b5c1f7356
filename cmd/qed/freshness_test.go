package main_test

import (
	"fmt"
	"os"
	"path/filepath"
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
