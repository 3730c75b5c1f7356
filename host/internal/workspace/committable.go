package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// Committable lists, in order, the files that a commit of the workspace holds: all that the snapshot sees now, less
// the new ones that a .gitignore has been told to ignore since.
// It also lists, from the same look, the files that differ from the snapshot.
func (s *Snapshot) Committable(ctx context.Context) (paths, changed []string, err error) {
	v, err := s.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range v.changes {
		changed = append(changed, c.path)
	}
	ignored := v.newlyIgnored()
	pairs(tree{}, v.now, func(dir string, _, f *file) {
		if path := join(dir, f.Name); !ignored[path] {
			paths = append(paths, path)
		}
	})
	slices.Sort(paths)
	return paths, changed, nil
}

func (v view) newlyIgnored() map[string]bool {
	ignored := map[string]bool{}
	for _, r := range v.ranked() {
		if r.newlyIgnored {
			ignored[r.path] = true
		}
	}
	return ignored
}

// A Proof is the workspace that a verdict was given on.
type Proof struct {
	Fingerprint string
	At          time.Time
}

// ErrNotAsProved means that what a verdict was given on is no longer there.
var ErrNotAsProved = errors.New("files have changed since the verdict")

// Proved lists the changes that p covers and that a commit holds, and the changes that were made later, to other files.
// It fails with [ErrNotAsProved] unless each of the first is still exactly as it was proved.
func (s *Snapshot) Proved(ctx context.Context, p Proof) (proved, later []string, err error) {
	v, err := s.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	written := func(c change) bool { return c.now != nil && c.now.Stamp.Ctime > p.At.UnixNano() }
	// A removal is dated only by its folder, which any other new file dates too.
	removed := func(c change) bool {
		return c.now == nil && v.now.nearest(parent(c.path)).Stamp.Ctime > p.At.UnixNano()
	}
	// The times only suggest which changes came later. It is the fingerprint that decides.
	for _, isLater := range []func(change) bool{
		func(change) bool { return false },
		written,
		func(c change) bool { return written(c) || removed(c) },
	} {
		if fingerprint(slices.DeleteFunc(slices.Clone(v.changes), isLater)) != p.Fingerprint {
			continue
		}
		ignored := v.newlyIgnored()
		for _, c := range v.changes {
			switch {
			case ignored[c.path]:
			case isLater(c):
				later = append(later, c.path)
			default:
				proved = append(proved, c.path)
			}
		}
		return proved, later, nil
	}
	return nil, nil, ErrNotAsProved
}

// WriteOriginals writes into the empty folder dir those of paths that the snapshot holds, as they were. paths are in order.
func (s *Snapshot) WriteOriginals(ctx context.Context, paths []string, dir string) error {
	v, err := s.look(ctx)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var originals []change
	for _, c := range v.changes {
		if _, wanted := slices.BinarySearch(paths, c.path); !wanted || c.old == nil {
			continue
		}
		if why := c.old.unread(); why != "" {
			return fmt.Errorf("the snapshot does not hold %s, which was %s", printable(c.path), why)
		}
		originals = append(originals, change{path: c.path, old: c.old})
	}
	var failed error
	err = v.store.originals(ctx, originals, func(c change, data []byte) {
		failed = cmp.Or(failed, root.MkdirAll(cmp.Or(parent(c.path), "."), 0o700), v.putBack(root, c, data))
	})
	return cmp.Or(err, failed)
}
