package job

import (
	"context"
	"sync"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// This file holds all that calls which run side by side may change in a Job.

type shared struct {
	// Asking is held from deciding that a call needs the user's consent until the answer is stored.
	Asking sync.Mutex

	counting sync.Mutex
	snapshot sync.Once
	// A turn begins with its opening record, or with its snapshot if a skill changed files before that.
	opened, begunBySnapshot bool
}

// Count notes a call that counts as progress.
func (j *Job) Count(call Call, edited bool) {
	j.counting.Lock()
	defer j.counting.Unlock()
	j.Calls = append(j.Calls, call)
	j.Edited = j.Edited || edited
}

// SaveOpening stores the record that opens a turn, and marks it as a point for /rewind to go back to.
func (j *Job) SaveOpening(r *journal.Record) error {
	r.BeginsTurn = !j.begunBySnapshot
	j.opened, j.begunBySnapshot = true, false
	return j.Save(r)
}

// BeforeWriting comes before a call that may change files. The first one of a turn takes the snapshot that /rewind
// goes back to, and any beside it wait. So a turn that only reads pays nothing.
func (j *Job) BeforeWriting(ctx context.Context) {
	if kind := j.Ticket.Kind; kind != goal.UserTurn && kind != goal.AutoTurn && kind != goal.WindDown {
		return
	}
	j.snapshot.Do(func() {
		r := &journal.Record{Kind: journal.Snapshot, NotInConversation: true, BeginsTurn: !j.opened}
		snapshot, err := j.takeSnapshot(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			r.Snapshot = plain.JSON(snapshot.Baseline())
		} else {
			r.Text = err.Error()
		}
		if err != nil && j.Person.CanAsk {
			j.NotifyOnce("/rewind and /diff will not cover files here: " + r.Text + ".")
		}
		j.begunBySnapshot = r.BeginsTurn
		_ = j.Save(r) // The call's own record meets the same fault.
	})
}

// takeSnapshot does not try again after a failure, since finding a folder too large takes seconds.
func (j *Job) takeSnapshot(ctx context.Context) (*workspace.Snapshot, error) {
	m, home := j.Memory, j.Config().Home
	if m.noSnapshot != nil {
		return nil, m.noSnapshot
	}
	if _, latest := j.Ledger.Snapshots(); m.snapshot == nil && latest != nil {
		m.snapshot, _ = latest.Open(home, j.Dir.Path) // Without it, the first one of this process starts afresh.
	}
	if m.snapshot == nil {
		ledger.ReclaimSnapshots(home)
	}
	snapshot, err := workspace.TakeAfter(ctx, home, j.Dir.Path, m.snapshot)
	if ctx.Err() == nil {
		m.snapshot, m.noSnapshot = snapshot, err
	}
	return snapshot, err
}
