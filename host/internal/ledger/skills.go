package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/qed/qed/host/internal/journal"
)

// Skills is what a session keeps for its skills. Its maps and lists are replaced, never changed.
type Skills struct {
	// States holds the fields of each skill's ctx.state, by the skill's id.
	States map[string]map[string]json.RawMessage
	// Pinned is the latest set of hooks and tools, or nil if the session has never had any.
	Pinned json.RawMessage
	// Followed are the files of the Markdown skills that the model has been given since /clear, the latest last.
	Followed []string
}

func (s *Skills) apply(r *journal.Record) {
	fact := r.Skill
	switch {
	case isClear(r):
		s.Followed = nil
	case fact == nil:
	case fact.Pinned != nil:
		s.Pinned = fact.Pinned
	case fact.Followed != "":
		s.Followed = slices.DeleteFunc(slices.Clone(s.Followed), func(file string) bool { return file == fact.Followed })
		s.Followed = append(s.Followed, fact.Followed)
	default:
		state := map[string]json.RawMessage{}
		maps.Copy(state, s.States[fact.ID])
		maps.Copy(state, fact.State)
		maps.DeleteFunc(state, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
		states := map[string]map[string]json.RawMessage{}
		maps.Copy(states, s.States)
		states[fact.ID] = state
		s.States = states
	}
}

// KeepPinned stores the session's hooks and tools.
func (l *Ledger) KeepPinned(pinned json.RawMessage) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unstoredPins = nil
	if l.readOnly || bytes.Equal(pinned, l.view.Skills.Pinned) {
		return nil
	}
	l.unstoredPins = pinned
	// Only a session with an unfinished Goal will read them again, so any other can wait until it has work to store.
	if !l.storing && !l.view.State.Goal.IsUnfinished() {
		return nil
	}
	return l.storePins()
}

func (l *Ledger) storePins() error {
	if l.unstoredPins == nil {
		return nil
	}
	err := l.write(&journal.Record{Kind: journal.Skill, Skill: &journal.SkillFact{Pinned: l.unstoredPins}})
	if err == nil {
		l.unstoredPins = nil
	}
	return err
}
