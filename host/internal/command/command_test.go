package command

import (
	"slices"
	"testing"

	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/lua"
)

func TestOnlyAReservedCommandKeepsItsNameFromASkill(t *testing.T) {
	for _, c := range builtIns() {
		namesake := func() []*lua.Skill { return []*lua.Skill{{Name: c.name}} }
		if c.yields(namesake) == slices.Contains(project.Reserved, c.name) {
			t.Errorf("/%s must be reserved or yield", c.name)
		}
		if c.yields(func() []*lua.Skill { return nil }) {
			t.Errorf("/%s yields to no skill at all", c.name)
		}
	}
}
