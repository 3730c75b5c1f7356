package hosttool

import (
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/lua"
)

// OpenPins settles which hooks and tools a session begins with. They are those on disk, unless it has an unfinished Goal:
// the model that worked on that Goal may have written them, so the session keeps those that it had.
func OpenPins(p job.Parts) error {
	view, config := p.Ledger.View(), p.Config()
	if view.State.Goal.Unfinished() != nil {
		noteChangedPins(p)
		return KeepPins(p)
	}
	earlier := new(lua.Pinned)
	if stored := view.Skills.Pinned; stored != nil {
		var err error
		if earlier, err = lua.DecodePinned(stored, config.Trusted); err != nil {
			return err
		}
	}
	if differences := earlier.Differences(config.Pinned); differences != nil {
		p.Project.Pin(earlier)
		p.Ledger.Notify(fmt.Sprintf("The Goal is unfinished, so this session keeps the hooks and tools that it had. "+
			"These are new, changed or gone: %s. Read them first: /skills reload takes them as they now are.", strings.Join(differences, ", ")))
	}
	noteUnusableTools(p)
	return nil
}

// noteChangedPins tells the user of a reopened session which of its hooks and tools are no longer as they were.
func noteChangedPins(p job.Parts) {
	stored, config := p.Ledger.View().Skills.Pinned, p.Config()
	if stored == nil {
		return
	}
	earlier, err := lua.DecodePinned(stored, config.Trusted)
	if err != nil {
		return // They are about to be replaced, and were wanted only for this comparison.
	}
	if differences := earlier.Differences(config.Pinned); differences != nil {
		p.Ledger.Notify(fmt.Sprintf("These hooks and tools are new, changed or gone since this session last ran, "+
			"and are taken as they now are: %s.", strings.Join(differences, ", ")))
	}
}

// KeepPins stores the hooks and tools that have just been read from disk.
func KeepPins(p job.Parts) error {
	noteUnusableTools(p)
	pinned := p.Config().Pinned
	if pinned.Empty() && p.Ledger.View().Skills.Pinned == nil {
		return p.Ledger.KeepPinned(nil)
	}
	return p.Ledger.KeepPinned(pinned.Encode())
}

func noteUnusableTools(p job.Parts) {
	_, unusable := usableTools(p.Config().Pinned)
	for _, t := range unusable {
		p.Ledger.Notify(fmt.Sprintf("The tool %s of %s is left out, since that name is taken. Rename it.", t.Name, t.Skill.Path))
	}
}
