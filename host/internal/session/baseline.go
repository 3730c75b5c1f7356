package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// A baseline is the workspace as it was when a Goal was set. It is replaced whole, never changed.
type baseline struct {
	// Snapshot is nil if none could be taken, and Missing then says why.
	Snapshot  *workspace.Baseline `json:"snapshot,omitempty"`
	Missing   string              `json:"missing,omitempty"`
	Protected workspace.Protected `json:"protected,omitzero"`
	// Hooks pins the source of each of the Goal's hooks, by its id.
	Hooks map[string]string `json:"hooks,omitempty"`

	snapshot *workspace.Snapshot
}

func (s *Session) baselineNow() *baseline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.baseline
}

func (b *baseline) open() (*workspace.Snapshot, error) {
	switch {
	case b == nil:
		return nil, refuse("no Goal has been set in this session, so there is no snapshot; --continue opens the last session")
	case b.snapshot == nil:
		return nil, errors.New("the Goal has no snapshot: " + b.Missing)
	}
	return b.snapshot, nil
}

// takeBaseline does not fail for want of a snapshot, which a Goal can do without.
func (s *Session) takeBaseline(ctx context.Context, protect []string) (*baseline, error) {
	b, err := s.protecting(ctx, baseline{}, protect)
	if err != nil {
		return nil, err
	}
	c := s.config.Load()
	snapshot, err := workspace.Take(ctx, c.Home, c.Workspace)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		s.notify("The Goal runs without a snapshot, so with no diff, undo or staleness: " + err.Error() + ".")
		b.Missing = err.Error()
		return b, nil
	}
	stored := snapshot.Baseline()
	b.Snapshot, b.snapshot = &stored, snapshot
	return b, nil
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

// noteStamp needs s.mu. Staleness compares a command's end with file times, which lag behind the clock, so the next
// call must not write too soon. The journal's own stamps usually show that it no longer can, and save the wait:
// on recent Linux, looking at one makes the next exact, and no file is then stamped earlier.
func (s *Session) noteStamp(r *journal.Record) {
	if r.Evidence != 0 && r.Outcome != nil && r.Outcome.Command != "" {
		s.unsettled = r.At
	}
	if !s.unsettled.IsZero() && s.journal.Stamp().After(s.unsettled) {
		s.unsettled = time.Time{}
	}
}

func (s *Session) awaitStamps() {
	s.mu.Lock()
	end := s.unsettled
	s.mu.Unlock()
	workspace.Settle(end)
}
