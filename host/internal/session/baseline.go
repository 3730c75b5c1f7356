package session

import (
	"context"
	"encoding/json"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// A baseline is the workspace as it was when a Goal was set. It is replaced whole, never changed.
type baseline struct {
	// Snapshot is nil if none could be taken, and Missing then says why.
	Snapshot *workspace.Baseline `json:"snapshot,omitempty"`
	Missing  string              `json:"missing,omitempty"`

	snapshot *workspace.Snapshot
}

// takeBaseline fails only if it is cancelled: a Goal can do without a snapshot.
func (s *Session) takeBaseline(ctx context.Context) (*baseline, error) {
	c := s.config.Load()
	snapshot, err := workspace.Take(ctx, c.Home, c.Workspace)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		s.notify("The Goal runs without a snapshot, so with no diff, undo or staleness: " + err.Error() + ".")
		return &baseline{Missing: err.Error()}, nil
	}
	stored := snapshot.Baseline()
	return &baseline{Snapshot: &stored, snapshot: snapshot}, nil
}

func (b *baseline) record() json.RawMessage { return plain.JSON(b) }

// readBaseline opens the baseline that a GoalState record carries.
func (s *Session) readBaseline(r *journal.Record) *baseline {
	b, c := &baseline{}, s.config.Load()
	if err := json.Unmarshal(r.Baseline, b); err != nil {
		return &baseline{Missing: "its record is damaged: " + err.Error()}
	}
	if b.Snapshot != nil {
		b.snapshot = workspace.Open(c.Home, c.Workspace, *b.Snapshot)
	}
	return b
}

// look sums up the workspace, and reports whether it differs from the last look.
// Where that cannot be told, only a file tool's edit counts as a change.
func (s *Session) look(ctx context.Context, j *job) (state workspace.State, changed bool) {
	c := s.config.Load()
	var err error
	if b := j.baseline; b != nil && b.snapshot != nil {
		state, err = b.snapshot.State(ctx)
	} else {
		state.Fingerprint, err = workspace.Fingerprint(ctx, c.Home, c.Workspace)
	}
	if err != nil {
		return workspace.State{}, j.edited
	}
	changed, s.fingerprint = state.Fingerprint != s.fingerprint, state.Fingerprint
	return state, changed
}
