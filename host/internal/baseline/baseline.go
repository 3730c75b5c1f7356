// Package baseline is the workspace as it was when a Goal was set: its snapshot, and the hashes of protected files
// and of skills. It compares the present with that, and decides nothing.
package baseline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/lua"
)

// A Baseline is replaced whole, never changed. Its JSON form is part of the journal's format.
// Nil stands for a session that has had no Goal, and has all the methods.
type Baseline struct {
	// Stored is nil if no snapshot could be taken, and Missing then says why.
	Stored    *workspace.Baseline `json:"snapshot,omitempty"`
	Missing   string              `json:"missing,omitempty"`
	Protected workspace.Protected `json:"protected,omitzero"`
	// Hooks pins the source of each of the Goal's hooks, by its id.
	Hooks map[string]string `json:"hooks,omitempty"`
	// Context is the project's context files, from the repository's root down to the workspace.
	Context []workspace.Document `json:"context,omitempty"`

	snapshot *workspace.Snapshot
	// incomparable says why there is no present to compare with, if there is none.
	incomparable error
}

// Take records dir as it is now. It does not fail for want of a snapshot, which a Goal can do without.
func Take(ctx context.Context, home, dir string, protect []string, skills *lua.Catalog) (*Baseline, error) {
	b, err := new(Baseline).Protecting(ctx, home, dir, protect)
	if err != nil {
		return nil, err
	}
	b.Hooks = skills.Sums(skills.Hooks())
	snapshot, err := workspace.Take(ctx, home, dir)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		b.Missing = err.Error()
	default:
		b.Stored, b.snapshot = new(snapshot.Baseline()), snapshot
	}
	return b, nil
}

// Read opens a baseline that the journal holds.
func Read(home, dir string, stored json.RawMessage) *Baseline {
	b := &Baseline{}
	if err := json.Unmarshal(stored, b); err != nil {
		return &Baseline{Missing: "its record is damaged: " + err.Error()}
	}
	if b.Stored != nil {
		b.snapshot = workspace.Open(home, dir, *b.Stored)
	}
	return b
}

// OfRemovedWorktree stands for the baseline of a Goal whose worktree is gone. The folder from which its session is
// read holds other people's changes, so nothing may be compared with that.
func OfRemovedWorktree() *Baseline {
	return &Baseline{incomparable: refusal.New("the Goal's worktree has been removed; its commit, if it has one, shows what it changed")}
}

func (b *Baseline) clone() *Baseline {
	if b == nil {
		return &Baseline{}
	}
	return new(*b)
}

// Snapshot fails with the reason if there is none.
func (b *Baseline) Snapshot() (*workspace.Snapshot, error) {
	switch {
	case b == nil:
		return nil, refusal.New("no Goal has been set in this session, so there is no snapshot; --continue opens the last session")
	case b.incomparable != nil:
		return nil, b.incomparable
	case b.snapshot == nil:
		return nil, errors.New("the Goal has no snapshot: " + b.Missing)
	}
	return b.snapshot, nil
}

// Discard removes the snapshot. One that stays is reclaimed when it has been idle for long enough.
func (b *Baseline) Discard() {
	if snapshot, err := b.Snapshot(); err == nil {
		_ = snapshot.Discard()
	}
}

// Protecting returns b with the given globs protected. What b protects already keeps its hashes.
func (b *Baseline) Protecting(ctx context.Context, home, dir string, globs []string) (next *Baseline, err error) {
	next = b.clone()
	next.Protected, err = workspace.Protect(ctx, home, dir, globs, next.Protected)
	return next, refusal.About("--protect", err)
}

// CompareProtected finds the protected files that differ, or that were touched since the comparison last.
func (b *Baseline) CompareProtected(ctx context.Context, g *goal.Goal, dir string, last workspace.Comparison) (workspace.Comparison, error) {
	if len(g.Protect) == 0 {
		return last, nil
	}
	if b != nil && b.incomparable != nil {
		return last, b.incomparable
	}
	if b == nil || len(b.Protected.Globs) == 0 {
		return last, errors.New("the hashes of the protected paths are missing from the session; set the Goal again")
	}
	now, err := b.Protected.Compare(ctx, dir, last)
	if err != nil {
		return now, fmt.Errorf("the protected paths could not be compared: %w", err)
	}
	return now, nil
}

// changedHooks returns the present hash of each of g's hooks whose file is not the one that was pinned.
func (b *Baseline) changedHooks(skills *lua.Catalog, g *goal.Goal) map[string]string {
	sums := skills.Sums(g.Hooks)
	// A bundled hook changes only with qed itself, and an upgrade must not pause a Goal.
	maps.DeleteFunc(sums, func(id, sum string) bool { return lua.IsBundled(id) || b != nil && sum == b.Hooks[id] })
	return sums
}

// CompareHooks fails, naming them, if the files of any of g's hooks have changed.
func (b *Baseline) CompareHooks(skills *lua.Catalog, g *goal.Goal) (changed []string, err error) {
	changed = slices.Sorted(maps.Keys(b.changedHooks(skills, g)))
	if changed == nil {
		return nil, nil
	}
	const problem = ": the skill has changed since the Goal was set"
	return changed, fmt.Errorf("%s%s. Read the file first: /goal resume accepts it as it now is", strings.Join(changed, problem+"; "), problem)
}

// Repinned returns the baseline that a resume of g brings, or nil, and the hooks whose changes it accepts.
// Those are only the ones that the pause blames, since the user has been told to look at no other.
func (b *Baseline) Repinned(skills *lua.Catalog, g *goal.Goal) (next *Baseline, accepted []string) {
	changed := b.changedHooks(skills, g)
	next = b.clone()
	next.Hooks = maps.Collect(maps.All(next.Hooks)) // Unlike a clone, this copy is never nil.
	for _, id := range g.BlamedHooks {
		if changed[id] != "" {
			next.Hooks[id] = changed[id]
			accepted = append(accepted, id)
		}
	}
	if accepted == nil {
		return nil, nil
	}
	return next, accepted
}
