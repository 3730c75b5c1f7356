package job

import (
	"context"
	"slices"

	"github.com/qed/qed/host/internal/workspace"
)

// looks is what the jobs of one Goal have seen of the workspace.
type looks struct {
	goal    string
	watcher *workspace.Watcher
	last    workspace.State
	// noise holds the paths that changed during the last verdict, such as a report that a check rewrites at every run.
	noise map[string]bool
}

// Look sums up the workspace, and reports whether it has changed since the last look in a way that counts as work.
// Where the workspace cannot be read, only a file tool's edit counts. The job must have a Goal.
func (j *Job) Look(ctx context.Context) (state workspace.State, changed bool) {
	l := &j.Memory.looks
	if l.goal != j.Goal.ID {
		snapshot, _ := j.Baseline.Snapshot() // A watcher can do without one.
		*l = looks{goal: j.Goal.ID, watcher: workspace.Watch(j.Config().Home, j.Dir.Path, snapshot)}
	}
	state, err := l.watcher.State(ctx)
	if err != nil {
		return workspace.State{}, j.Edited
	}
	earlier := l.last
	l.last = state
	switch {
	case state.Fingerprint == earlier.Fingerprint:
		return state, false
	case j.Edited || len(l.noise) == 0:
		return state, true
	}
	return state, slices.ContainsFunc(state.ChangedSince(earlier), func(path string) bool { return !l.noise[path] })
}

// DiscountChanges keeps what has changed since before from counting as the next turn's work, also if it changes again.
// The model may well run the checks itself, and they then rewrite the same files.
func (j *Job) DiscountChanges(ctx context.Context, before workspace.State) {
	now, _ := j.Look(ctx)
	if !before.Known() {
		return
	}
	noise := map[string]bool{}
	for _, path := range now.ChangedSince(before) {
		noise[path] = true
	}
	j.Memory.looks.noise = noise
}
