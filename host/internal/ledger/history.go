package ledger

import (
	"encoding/json"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/workspace"
)

// An Entry is one of the session's Goals, with all that its receipt, diff and undo need.
type Entry struct {
	Goal     *goal.Goal
	Evidence evidence.Index
	Baseline *baseline.Baseline
}

// Latest is the present Goal. After /goal clear its Goal is nil, and its Baseline is still that of the last one.
func (v View) Latest() Entry { return Entry{v.State.At(now()), v.Evidence, v.Baseline} }

// Goals lists every Goal of the session, the oldest first.
func (v View) Goals() (all []Entry) {
	for _, e := range v.earlier {
		// The journal was not yet open when a stored session's entries were made.
		e.Evidence.Read = v.Evidence.Read
		all = append(all, e)
	}
	if v.State.Goal != nil {
		all = append(all, v.Latest())
	}
	return all
}

// keepEarlier must see each record before the other views do.
func (v *View) keepEarlier(r *journal.Record) {
	g := v.State.Goal
	if r.Kind != journal.GoalState || g == nil || r.Goal != nil && r.Goal.ID == g.ID {
		return
	}
	if g.Status == goal.Active {
		stopped := *g
		stopped.Status, stopped.PauseKind, stopped.Reason = goal.Paused, goal.ByUser, "You replaced or cleared it."
		g = &stopped
	}
	v.earlier = append(v.earlier, Entry{g, v.Evidence, v.Baseline})
}

// ReclaimSnapshots removes the snapshots that have long been idle, but never that of an unfinished Goal in any session.
func ReclaimSnapshots(home string) {
	workspace.Reclaim(home, func() (map[string]bool, error) {
		sessions, _, err := journal.List(home, journal.Everywhere)
		needed := map[string]bool{}
		for _, s := range sessions {
			if s.Goal.IsUnfinished() {
				needed[snapshotOf(home, s.ID)] = true
			}
		}
		return needed, err
	})
}

// snapshotOf returns the id of the latest snapshot in a stored session, as far as that can be read.
func snapshotOf(home, session string) string {
	var stored json.RawMessage
	j, err := journal.Open(home, session, true, func(r *journal.Record) {
		if r.Baseline != nil {
			stored = r.Baseline
		}
	})
	if err == nil {
		_ = j.Close() // It was only read.
	}
	var b baseline.Baseline
	if json.Unmarshal(stored, &b) != nil || b.Stored == nil {
		return ""
	}
	return b.Stored.ID
}
