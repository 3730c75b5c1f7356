package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A later snapshot shares the store of an earlier one, so that it costs only a walk and what has changed since.
// It adds the new contents, and a delta.

// A delta is how a later snapshot's tree differs from the manifest's.
type delta struct {
	At      int64
	Changed map[string]*folder
	Removed []string
}

var errNewRules = errors.New("an ignore file has changed")

// TakeAfter is Take, but builds on an earlier snapshot of dir where it can. That may be nil.
func TakeAfter(ctx context.Context, home, dir string, earlier *Snapshot) (*Snapshot, error) {
	if earlier != nil {
		// Whatever is in the way, a lost store for example, a snapshot that starts afresh is free of it.
		if later, err := earlier.later(ctx); err == nil || ctx.Err() != nil {
			return later, err
		}
	}
	return Take(ctx, home, dir)
}

func (s *Snapshot) later(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st, err := s.open()
	if err != nil {
		return nil, err
	}
	// This puts off reclaiming, and finds out if that has happened.
	if err := os.Chtimes(string(st), time.Time{}, time.Now()); err != nil {
		return nil, err
	}
	ctx, cancel := standard.bound(ctx)
	defer cancel()
	m := *s.manifest
	if m.Tree, err = s.walkAgain(ctx); err != nil {
		return nil, err
	}
	changed := changes(s.manifest.Tree, m.Tree)
	sameFolders := len(m.Tree.foldersNotIn(s.manifest.Tree))+len(s.manifest.Tree.foldersNotIn(m.Tree)) == 0
	if len(changed) == 0 && sameFolders {
		return s, nil
	}
	if err := st.keepChanged(ctx, s.dir, m.Format, changed); err != nil {
		return nil, err
	}
	Settle(time.Unix(0, m.Tree.At)) // A file made from now on must not pass for an older one.

	later := Open(s.home, s.dir, Baseline{Version: version, ID: s.baseline.ID, Delta: rand.Text()})
	later.manifest, later.seen, later.origin = &m, m.Tree, s.origin
	return later, st.write(later.baseline.deltaFile(), deltaOf(s.origin, m.Tree))
}

// walkAgain fails if the snapshot's rules are out of date, since what is ignored by now may be huge.
func (s *Snapshot) walkAgain(ctx context.Context) (tree, error) {
	m := s.manifest
	now, err := s.walk(ctx, standard.entries)
	if err != nil {
		return now, err
	}
	pairs(m.Tree, now, func(_ string, old, now *file) {
		isRules := old != nil && old.Name == ".gitignore" || now != nil && now.Name == ".gitignore"
		if isRules && (old == nil || now == nil || old.Stamp != now.Stamp) {
			err = errNewRules
		}
	})
	if err != nil {
		return now, err
	}
	return now, now.identify(ctx, s.dir, m.Format, m.Tree)
}

func (s store) keepChanged(ctx context.Context, dir, format string, changed []change) error {
	var files []located
	var size int64
	for _, c := range changed {
		if c.now != nil && c.now.ID != "" {
			files = append(files, located{c.path, c.now})
			size += c.now.Stamp.Size
		}
	}
	if size > standard.copied {
		return tooMuchToCopy(standard)
	}
	return s.copyIn(ctx, dir, format, files)
}

func (b Baseline) deltaFile() string { return filepath.Base("delta-" + b.Delta) }

func deltaOf(origin, now tree) delta {
	d := delta{At: now.At, Changed: map[string]*folder{}, Removed: origin.foldersNotIn(now)}
	for dir, f := range now.Folders {
		if old := origin.Folders[dir]; old == nil || old.Stamp != f.Stamp || old.Unreadable != f.Unreadable || !slices.Equal(old.Files, f.Files) {
			d.Changed[dir] = f
		}
	}
	return d
}

func (d delta) applyTo(origin tree) tree {
	t := tree{At: d.At, Folders: maps.Clone(origin.Folders)}
	maps.Copy(t.Folders, d.Changed)
	for _, dir := range d.Removed {
		delete(t.Folders, dir)
	}
	return t
}
