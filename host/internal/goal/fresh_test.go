package goal

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// run applies a /goal line that sets or edits.
func run(s State, text string) (State, error) {
	line, err := Parse(text)
	if err != nil {
		return s, err
	}
	var event Event = line.Set("g", nil, Limits{})
	if line.Verb == VerbEdit {
		event = line.Edit()
	}
	s, _, err = Step(s, event, time.Time{})
	return s, err
}

func TestTheFreshCopyIsSetAndEdited(t *testing.T) {
	var s State
	for _, step := range []struct {
		line  string
		fresh bool
		setup []string
	}{
		{"--check 'npm test' fix it", false, nil},
		{"edit --fresh fix it", true, nil},
		{"--check 'npm test' --fresh --setup 'npm ci' --setup 'npm run build' fix it", true, []string{"npm ci", "npm run build"}},
		{"edit fix more", true, []string{"npm ci", "npm run build"}},
		{"edit --setup '' fix it", true, nil},
		{"edit --setup 'npm ci' fix it", true, []string{"npm ci"}},
		{"edit --no-fresh fix it", false, []string{"npm ci"}},
	} {
		var err error
		if s, err = run(s, step.line); err != nil {
			t.Fatalf("%s: %v", step.line, err)
		}
		summary := s.Goal.Summary()
		if summary.Fresh != step.fresh || !slices.Equal(summary.Setup, step.setup) {
			t.Errorf("%s: got %+v", step.line, summary)
		}
		if card := s.Goal.Card().String(); strings.Contains(card, "Fresh:") != step.fresh {
			t.Errorf("%s: the card is\n%s", step.line, card)
		}
	}
}

func TestAFreshCopyNeedsACheck(t *testing.T) {
	s, err := run(State{}, "--fresh --check 'make test' fix it")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"--fresh fix it", "edit --check '' fix it"} {
		if _, err := run(s, line); err == nil || !strings.Contains(err.Error(), "needs a --check") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
