package main_test

import (
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func TestTheUserIsNotShownTheModelsInstructions(t *testing.T) {
	e := newEditor(t, "--trust")
	e.model.Script(`worker call propose_goal '{"objective":"paint it"}' run 'touch a'` + "\nworker say Fine.")
	e.answers = []string{"reject_once", "reject_once"}
	e.prompt("go")
	if shown := e.seen.String(); strings.Contains(shown, "Do not") {
		t.Error(shown)
	}
	e.saw("You declined, so no Goal was set", "Denied by the user")
	e.leave()
	wantMatches(t, e.lastRequest(mock.Worker), "this call was not allowed. Do not ask why", "Denied by the user. Do not try it another way")
}
