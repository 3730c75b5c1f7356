package command

import (
	"slices"
	"testing"

	"github.com/qed/qed/host/internal/project"
)

func TestNoSkillCanTakeTheNameOfABuiltInCommand(t *testing.T) {
	for _, c := range builtIns() {
		if !slices.Contains(project.Reserved, c.name) {
			t.Errorf("/%s is missing from project.Reserved", c.name)
		}
	}
}
