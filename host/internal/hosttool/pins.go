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
	earlier := new(lua.Pinned)
	var unreadable error
	if view.Skills.Pinned != nil {
		earlier, unreadable = lua.DecodePinned(view.Skills.Pinned, config.Trusted)
	}
	var changed string
	if unreadable == nil {
		changed = strings.Join(earlier.Differences(config.Pinned), ", ")
	}
	if !view.State.Goal.IsUnfinished() {
		// The earlier ones are about to be replaced, so it does not matter if they could not be read.
		if view.Skills.Pinned != nil && changed != "" {
			p.Ledger.Notify("These hooks and tools are new, changed or gone since this session last ran, and are taken as they now are: " + changed + ".")
		}
		return KeepPins(p)
	}
	if unreadable != nil {
		return unreadable
	}
	if changed != "" {
		p.Project.Pin(earlier)
		p.Ledger.Notify("The Goal is unfinished, so this session keeps the hooks and tools that it had. " +
			"These are new, changed or gone: " + changed + ". Read them first: /skills reload takes them as they now are.")
	}
	noteUnusableTools(p)
	return nil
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
