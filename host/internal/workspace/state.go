package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// State sums up the workspace at one moment.
type State struct {
	// Fingerprint is equal for equal names, modes and contents.
	Fingerprint string
	// LastChange is when a file that is not ignored was last written, added or
	// removed, even if that was reverted since; zero if none was. A command is
	// stale if LastChange is after its end. See Settle.
	LastChange time.Time
	// LastEdit is when a file that the snapshot holds was last written or removed. New files do not move it.
	LastEdit time.Time

	// files is nil in the zero State, which stands for a workspace that could not be read.
	files *tree
}

// Known is false for the zero State.
func (s State) Known() bool { return s.Fingerprint != "" }

// Since lists the files that were written, added or removed after the earlier State, by path.
// One that holds what it held then is Touched. The list is empty if either State is not known.
func (s State) Since(earlier State) (files []File) {
	if s.files == nil || earlier.files == nil {
		return nil
	}
	pairs(*earlier.files, *s.files, func(dir string, old, now *file) {
		c := change{old: old, now: now}
		status := c.status()
		if status == Modified && same(old, now) {
			if old.Stamp == now.Stamp {
				return
			}
			status = Touched
		}
		files = append(files, File{Path: printable(join(dir, cmp.Or(old, now).Name)), Status: status})
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// ChangedSince is the paths of Since, less those that were only Touched.
func (s State) ChangedSince(earlier State) (paths []string) {
	for _, f := range s.Since(earlier) {
		if f.Status != Touched {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// State looks at the workspace. It runs no git and reads only files whose stamps changed.
func (s *Snapshot) State(ctx context.Context) (State, error) {
	v, err := s.look(ctx)
	return v.State, err
}

// A view is the workspace set against the snapshot.
type view struct {
	State
	*manifest
	dir     string
	store   store
	now     tree
	changes []change // sorted by path
}

// A change has a nil side where the file does not exist.
type change struct {
	path     string
	old, now *file
}

func (s *Snapshot) look(ctx context.Context) (view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st, err := s.open()
	if err != nil {
		return view{}, err
	}
	_ = os.Chtimes(string(st), time.Time{}, time.Now()) // A failure only lets Reclaim take the store sooner.

	v, err := s.compare(ctx, standard)
	v.store = st
	return v, err
}

// compare sets the folder against the manifest. It needs s.mu, and no store.
func (s *Snapshot) compare(ctx context.Context, lim limits) (view, error) {
	ctx, cancel := lim.bound(ctx)
	defer cancel()
	base := s.manifest.Tree
	now, err := s.walk(ctx, 2*lim.entries)
	if err != nil {
		return view{}, err
	}
	if err := now.identify(ctx, s.dir, s.manifest.Format, s.seen); err != nil {
		return view{}, err
	}
	s.lastChange = max(s.lastChange, lastChange(s.seen, now))
	s.lastEdit = max(s.lastEdit, lastEdit(base, s.seen, now))
	s.seen = now

	v := view{manifest: s.manifest, dir: s.dir, now: now, changes: changes(base, now)}
	v.Fingerprint, v.files = fingerprint(v.changes), &now
	if s.lastChange != 0 {
		v.LastChange = time.Unix(0, s.lastChange)
	}
	if s.lastEdit != 0 {
		v.LastEdit = time.Unix(0, s.lastEdit)
	}
	return v, nil
}

// walk lists the folder under the rules that the snapshot began with.
func (s *Snapshot) walk(ctx context.Context, mostEntries int) (tree, error) {
	m := s.manifest
	now, err := walker{dir: s.dir, rules: &m.Rules, limit: mostEntries, known: m.Tree.has}.walk(ctx)
	now.holdStill(slices.Concat(m.Rules.Own, ownOutput(s.dir)), m.Tree)
	return now, err
}

func (t tree) has(dir, name string, isDir bool) bool {
	if isDir {
		return t.Folders[join(dir, name)] != nil
	}
	return find(t.Folders[dir].files(), name) != nil
}

// nearest returns the folder dir or, if t lacks it, the closest one above.
func (t tree) nearest(dir string) *folder {
	for t.Folders[dir] == nil && dir != "" {
		dir = parent(dir)
	}
	return t.Folders[dir]
}

func changes(base, now tree) (list []change) {
	pairs(base, now, func(dir string, old, now *file) {
		switch {
		case old == nil:
			list = append(list, change{join(dir, now.Name), nil, now})
		case now == nil || !same(old, now):
			list = append(list, change{join(dir, old.Name), old, now})
		}
	})
	slices.SortFunc(list, byPath)
	return list
}

func byPath(a, b change) int { return strings.Compare(a.path, b.path) }

func same(a, b *file) bool {
	if a.ID == "" || b.ID == "" {
		return a.Stamp == b.Stamp
	}
	return a.ID == b.ID && (a.Stamp.Mode == b.Stamp.Mode || a.Stamp.isLink() && b.Stamp.isLink())
}

func fingerprint(list []change) string {
	h := sha256.New()
	for _, c := range list {
		switch {
		case c.now == nil:
			fmt.Fprintf(h, "%s\x00\n", c.path)
		case c.now.ID == "":
			fmt.Fprintf(h, "%s\x00%v\n", c.path, c.now.Stamp)
		default:
			fmt.Fprintf(h, "%s\x00%o %s\n", c.path, c.now.Stamp.Mode, c.now.ID)
		}
	}
	return fmt.Sprintf("%.16x", h.Sum(nil))
}

// lastChange dates the newest change between two looks, or returns 0. A removal
// leaves only its folder's ctime, which may be later than the truth.
func lastChange(before, after tree) (last int64) {
	filled := map[string]bool{} // the folders with an added file somewhere below
	pairs(before, after, func(dir string, old, now *file) {
		switch {
		case now == nil:
			last = max(last, after.nearest(dir).Stamp.Ctime)
		case old == nil:
			for ; dir != "" && !filled[dir]; dir = parent(dir) {
				filled[dir] = true
			}
			fallthrough
		case old.Stamp != now.Stamp || old.ID != now.ID:
			last = max(last, now.Stamp.Ctime)
		}
	})

	// A folder whose ctime moved had a file that came and went, or was itself
	// moved into place, unless something that does not count explains it.
	explained := map[string]bool{}
	for dir := range before.Folders {
		if after.Folders[dir] == nil {
			explained[parent(dir)] = true
		}
	}
	for dir, f := range after.Folders {
		if before.Folders[dir] == nil && f.Stamp.Ctime >= after.Folders[parent(dir)].Stamp.Ctime {
			explained[parent(dir)] = true
		}
	}
	for dir, f := range after.Folders {
		if explained[dir] || f.NewestIgnored >= f.Stamp.Ctime {
			continue
		}
		old := before.Folders[dir]
		if old == nil && filled[dir] || old != nil && old.Stamp != f.Stamp && old.HasGit == f.HasGit && old.Ignored <= f.Ignored {
			last = max(last, f.Stamp.Ctime)
		}
	}
	return last
}

func lastEdit(base, before, after tree) (last int64) {
	pairs(before, after, func(dir string, old, now *file) {
		switch {
		case now == nil && base.has(dir, old.Name, false):
			last = max(last, after.nearest(dir).Stamp.Ctime)
		case now != nil && (old == nil || old.Stamp != now.Stamp) && base.has(dir, now.Name, false):
			last = max(last, now.Stamp.Ctime)
		}
	})
	return last
}
