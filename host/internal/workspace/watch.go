package workspace

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A Watcher tells the State of a folder whether or not its snapshot can be had. It is safe for concurrent use.
type Watcher struct {
	home, dir string
	stored    *Snapshot

	mu sync.Mutex
	// inMemory stands in for a snapshot that was never taken, or has been lost.
	inMemory *Snapshot
}

// Watch does no I/O. The snapshot may be nil.
func Watch(home, dir string, stored *Snapshot) *Watcher {
	return &Watcher{home: home, dir: dir, stored: stored}
}

// quick bounds a look without a snapshot, since the usual reason to have none is a folder that is too large.
var quick = limits{entries: standard.entries, time: 2 * time.Second}

// State is the snapshot's State. Without one, it is measured from the first call, and needs no git.
func (w *Watcher) State(ctx context.Context) (State, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stored != nil && w.inMemory == nil {
		state, err := w.stored.State(ctx)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrTooLarge) {
			return state, err
		}
	}
	if w.inMemory == nil {
		var err error
		if w.inMemory, err = remember(ctx, w.home, w.dir); err != nil {
			return State{}, err
		}
	}
	v, err := w.inMemory.compare(ctx, quick)
	return v.State, err
}

// remember makes a snapshot that has no store. It reads no contents, so the first rewrite of a file counts as a change.
func remember(ctx context.Context, home, dir string) (*Snapshot, error) {
	ctx, cancel := quick.bound(ctx)
	defer cancel()
	m, _, err := firstWalk(ctx, home, dir, quick)
	if err != nil {
		return nil, err
	}
	Settle(time.Now())
	return &Snapshot{home: home, dir: dir, manifest: m, seen: m.Tree}, nil
}
