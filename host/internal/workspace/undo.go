package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// ErrChanged means that the workspace is no longer as the Plan found it.
var ErrChanged = errors.New("files changed since the undo was listed; nothing was touched, so ask for it again")

// A Plan is what Undo would do.
type Plan struct {
	// Files are put back as they were: an added one is removed.
	Files []File
	// Skipped have changed but will stay as they are. Note says why.
	Skipped []File
	// OnSaved, if the caller sets it, runs once the present state is saved and before any file is touched.
	// That is the time to say how to get the state back, since the process may not live to the end.
	OnSaved func(Saved)

	fingerprint string
	changes     []change
}

// PlanUndo changes nothing.
func (s *Snapshot) PlanUndo(ctx context.Context) (Plan, error) {
	v, err := s.look(ctx)
	if err != nil {
		return Plan{}, err
	}
	lost, err := v.lost(ctx)
	if err != nil {
		return Plan{}, err
	}
	left := map[string]string{}
	for _, c := range v.changes {
		left[c.path] = cmp.Or(c.noOriginal(lost), v.unsafeToUndo(c))
	}
	v.leaveOnlyCopies(left)
	p := Plan{fingerprint: v.Fingerprint}
	for _, c := range v.changes {
		f := c.describe()
		if why := left[c.path]; why != "" {
			f.Note = why
			p.Skipped = append(p.Skipped, f)
			continue
		}
		p.Files = append(p.Files, f)
		p.changes = append(p.changes, c)
	}
	return p, nil
}

func (v view) unsafeToUndo(c change) string {
	switch dir := parent(c.path); {
	case c.old == nil && v.Tree.nearest(dir).Unreadable:
		return "its folder was unreadable, so it may not be new"
	case c.now == nil && v.now.nearest(dir).Unreadable:
		return "its folder is unreadable"
	case c.now != nil && c.now.ID == "" && unix.Access(join(v.dir, c.path), unix.R_OK) != nil:
		return "unreadable, so it cannot be saved"
	}
	return ""
}

// leaveOnlyCopies adds to left, the reasons to leave paths alone, each older file
// that was moved from somewhere that undo will not put it back.
func (v view) leaveOnlyCopies(left map[string]string) {
	origins := map[uint64]located{}
	pairs(tree{}, v.Tree, func(dir string, _, f *file) { origins[f.Stamp.Inode] = located{join(dir, f.Name), f} })
	movedTo := map[string][]string{}
	var staying []string
	for _, c := range v.changes {
		if c.now != nil && (c.old == nil || c.old.Stamp.Inode != c.now.Stamp.Inode && c.old.ID != c.now.ID) {
			from, seen := origins[c.now.Stamp.Inode]
			born, known := birth(join(v.dir, c.path))
			if !known {
				born = c.now.Stamp.Mtime
			}
			switch older := born < v.Tree.At; {
			// Inodes are used again, and an overlay file system gives a moved file a new birth.
			case seen && (older || !known || from.Stamp.Mtime == c.now.Stamp.Mtime):
				movedTo[from.path] = append(movedTo[from.path], c.path)
			case older:
				left[c.path] = cmp.Or(left[c.path], "older than the snapshot, and moved from an ignored or outside path, so it may be the only copy")
			}
		}
		if left[c.path] != "" {
			staying = append(staying, c.path)
		}
	}
	// A path that stays does not get its own file back, which must then stay too.
	for i := 0; i < len(staying); i++ {
		for _, path := range movedTo[staying[i]] {
			if left[path] == "" {
				left[path] = "moved from " + printable(staying[i]) + ", which is not restored, so it may be the only copy"
				staying = append(staying, path)
			}
		}
	}
}

// Undo carries out p, after saving every file that it will remove or replace.
// It leaves ignored files and repositories alone. If it fails for some files it
// still does the rest, and returns Saved with the error.
func (s *Snapshot) Undo(ctx context.Context, p Plan) (Saved, error) {
	v, err := s.look(ctx)
	switch {
	case err != nil:
		return Saved{}, err
	case v.Fingerprint != p.fingerprint:
		return Saved{}, ErrChanged
	case len(p.changes) == 0:
		return Saved{}, nil
	}
	// The plan's stamps may be older than the view's, though the contents are equal.
	list := slices.DeleteFunc(slices.Clone(v.changes), func(c change) bool {
		_, planned := slices.BinarySearchFunc(p.changes, c, byPath)
		return !planned
	})
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return Saved{}, err
	}
	defer root.Close()
	saved, err := save(ctx, s.home, s.dir, list)
	if err != nil {
		return Saved{}, fmt.Errorf("nothing was undone, because the present state could not be saved: %w", err)
	}
	if p.OnSaved != nil {
		p.OnSaved(saved)
	}
	// Stopping halfway would leave a state that nobody asked for.
	return saved, v.restore(context.WithoutCancel(ctx), root, list)
}

func (v view) restore(ctx context.Context, root *os.Root, list []change) error {
	var failures []error
	note := func(err error) {
		if err != nil {
			failures = append(failures, err)
		}
	}
	var originals []change
	for _, c := range list {
		if c.old == nil {
			note(v.remove(root, c))
		} else {
			originals = append(originals, c)
		}
	}
	for _, dir := range slices.Backward(v.now.foldersNotIn(v.Tree)) {
		if !v.Tree.nearest(dir).Unreadable {
			_ = root.Remove(dir) // It stays if anything is left in it.
		}
	}
	for _, dir := range v.Tree.foldersNotIn(v.now) {
		_ = root.Mkdir(dir, v.Tree.Folders[dir].Stamp.perm()|0o700) // Its files will report a failure.
	}
	note(v.store.originals(ctx, originals, func(c change, data []byte) { note(v.putBack(root, c, data)) }))
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d files could not be undone: %w", len(failures), len(list), errors.Join(failures[:min(len(failures), 10)]...))
	}
	return nil
}

// foldersNotIn lists parents before their children.
func (t tree) foldersNotIn(other tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Folders)), func(dir string) bool { return other.Folders[dir] != nil })
}

// remove removes only the very file that was saved.
func (v view) remove(root *os.Root, c change) error {
	now, err := lstat(join(v.dir, c.path))
	now.Ctime = c.now.Stamp.Ctime // Removing another name for it moves that.
	if err != nil || now != c.now.Stamp {
		return fmt.Errorf("%s changed during the undo", printable(c.path))
	}
	return root.Remove(c.path)
}

// putBack never writes over or through anything, so it cannot harm what was not saved.
func (v view) putBack(root *os.Root, c change, data []byte) error {
	if c.now != nil {
		if err := v.remove(root, c); err != nil {
			return err
		}
	}
	if c.old.Stamp.isLink() {
		return root.Symlink(string(data), c.path)
	}
	f, err := root.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Chmod(c.old.Stamp.perm()), f.Close())
}
