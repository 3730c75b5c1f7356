package repl

import (
	"slices"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/settings"
)

func TestCompletionKnowsEveryKeyword(t *testing.T) {
	want := map[string][]string{"/goal": {string(goal.VerbCommit), string(goal.VerbHistory)}, "/effort": settings.Efforts()}
	for _, option := range goal.FileOptions() {
		want["/goal -"] = append(want["/goal -"], option.Name)
	}
	for _, mode := range permit.Modes {
		want["/approval-mode"] = append(want["/approval-mode"], string(mode))
	}
	for command, keywords := range want {
		for _, keyword := range keywords {
			if !slices.Contains(words(command), keyword) {
				t.Errorf("%s does not complete to %s", command, keyword)
			}
		}
	}
}
