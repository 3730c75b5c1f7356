package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func TestTrustTakesUpAProviderThatWasAddedMeanwhile(t *testing.T) {
	const key = "sk-mine-0123456789"
	p := newFolder(t)
	p.env = append(p.env, "MY_KEY="+key)
	e := startEditor(p, "-y")
	e.open(e.workspace)
	e.lay(e.qedHome+"/settings.json", fmt.Sprintf(`{"providers":{"mine":{"baseUrl":"%s/v1","apiKeyEnv":"MY_KEY"}}}`, e.model.Origin))
	e.prompt("/trust")
	e.prompt("/model mine:" + mock.Model)
	e.model.Script("worker run 'echo $MY_KEY'\nworker say Done.")
	e.prompt("show the key")
	e.saw(`\[key\]`, "Done.")
	e.leave()
	wantMatches(t, e.lastRequest(mock.Worker), "^authorization: Bearer "+key, `^tool: \[key\]`)
	if strings.Contains(string(e.sessionFile()), key) {
		t.Error("the key is in the journal")
	}
}
