package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/host/internal/fspath"
)

// An IgnoredChange is a file or folder that no commit would hold, and that changed after the snapshot.
type IgnoredChange struct {
	// Path is quoted if it is not printable.
	Path string
	// Folder is the ignored folder that holds it. If it is ignored by itself, Folder is empty and Pattern is the rule.
	Folder, Pattern string
	// NewFolder means that Folder was not there at the snapshot.
	NewFolder bool
	// IsDir marks a folder that was made or moved, or that lost an entry.
	IsDir bool
	// Removed is set for what was ignored by itself and is gone. At is zero then.
	Removed bool
	At      time.Time
}

// Unseen is the part of a workspace's changes that its diff, or a commit, leaves out.
type Unseen struct {
	// Changes are in no order.
	Changes []IgnoredChange
	// Since is when the snapshot was taken.
	Since time.Time
	// Committed are the other changes.
	Committed []File

	view view
}

// Covers reports whether the snapshot watches the file with the given absolute path.
func (u Unseen) Covers(abs string) bool {
	path, inside := fspath.Within(fspath.Resolve(u.view.dir), abs)
	return inside && u.view.now.has(parent(path), filepath.Base(path), false)
}

// Unseen finds the ignored files that have changed. It goes by their ctimes, which no program can set, so the
// snapshot need hold nothing of them. It passes over each file and folder for whose name skip is true.
func (s *Snapshot) Unseen(ctx context.Context, skip func(name string) bool) (Unseen, error) {
	v, err := s.look(ctx)
	if err != nil {
		return Unseen{}, err
	}
	ctx, cancel := standard.bound(ctx)
	defer cancel()
	scan := &ignoredScan{view: v, skip: skip, own: slices.Concat(v.Rules.Own, ownOutput(s.dir))}
	err = scan.descend(ctx, scan.outermost())
	committed := scan.newlyIgnored()
	return Unseen{Changes: scan.found, Since: time.Unix(0, v.Tree.At), Committed: committed, view: v}, err
}

type ignoredScan struct {
	view
	skip func(name string) bool
	own  []string

	mu    sync.Mutex
	found []IgnoredChange
}

// An ignoredFolder is one that is still to be read. Its template is what all changes in it have in common.
type ignoredFolder struct {
	path     string
	stamp    stamp
	template IgnoredChange
}

func (s *ignoredScan) changed(st stamp) bool { return st.Ctime > s.Tree.At }

func (s *ignoredScan) passesOver(path string) bool {
	return s.skip(filepath.Base(path)) || slices.Contains(s.own, path)
}

func (s *ignoredScan) add(c IgnoredChange, path string, st stamp) {
	c.Path, c.IsDir = printable(path), st.isDir()
	if !c.Removed {
		c.At = time.Unix(0, st.Ctime)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = append(s.found, c)
}

// outermost looks at the ignored entries of the folders that are not ignored, and returns those that are folders.
func (s *ignoredScan) outermost() (folders []ignoredFolder) {
	for dir, f := range s.now.Folders {
		if slices.ContainsFunc(strings.Split(dir, "/"), s.skip) {
			continue
		}
		before := s.Tree.Folders[dir].ignoredEntries()
		for _, entry := range f.IgnoredEntries {
			switch path := join(dir, entry.Name); {
			case s.passesOver(path):
			case entry.Stamp.isDir():
				template := IgnoredChange{Folder: printable(path), NewFolder: find(before, entry.Name) == nil}
				folders = append(folders, ignoredFolder{path, entry.Stamp, template})
			case s.changed(entry.Stamp):
				s.add(IgnoredChange{Pattern: s.Rules.patternOf(path)}, path, entry.Stamp)
			}
		}
	}
	for dir, f := range s.Tree.Folders {
		for _, entry := range f.IgnoredEntries {
			switch path := join(dir, entry.Name); {
			case s.passesOver(path), find(s.now.Folders[dir].ignoredEntries(), entry.Name) != nil:
			case entry.Stamp.isDir():
				s.add(IgnoredChange{Folder: printable(path), Removed: true}, path, entry.Stamp)
			default:
				s.add(IgnoredChange{Pattern: s.Rules.patternOf(path), Removed: true}, path, entry.Stamp)
			}
		}
	}
	return folders
}

func (f *folder) ignoredEntries() []file {
	if f == nil {
		return nil
	}
	return f.IgnoredEntries
}

// patternOf returns the rule that ignores the file at path.
func (r *rules) patternOf(path string) string {
	return r.matchers[r.repoOf(parent(path))].MatchDetail(join(r.Prefix, path)).Pattern
}

// descend reads the folders and all that is below them, a level at a time.
func (s *ignoredScan) descend(ctx context.Context, level []ignoredFolder) error {
	for len(level) > 0 {
		var next []ignoredFolder
		err := each(ctx, level, func(f ignoredFolder) error {
			below := s.read(f)
			s.mu.Lock()
			defer s.mu.Unlock()
			next = append(next, below...)
			return nil
		})
		if err != nil {
			return err
		}
		level = next
	}
	return nil
}

// read notes the changes in one folder, and returns the folders in it. What cannot be read counts as unchanged.
func (s *ignoredScan) read(f ignoredFolder) (below []ignoredFolder) {
	fd, err := unix.Open(join(s.dir, f.path), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	d := os.NewFile(uintptr(fd), f.path)
	defer d.Close()
	names, _ := d.Readdirnames(-1)

	// A folder's own ctime is worth a mention only if no entry accounts for it.
	accountedFor := false
	var st unix.Stat_t
	for _, name := range names {
		if unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		entry := stampOf(&st)
		accountedFor = accountedFor || s.changed(entry)
		if !entry.isDir() && !s.changed(entry) {
			continue
		}
		switch path := join(f.path, name); {
		case name == ".git", s.passesOver(path):
		case entry.isDir():
			below = append(below, ignoredFolder{path, entry, f.template})
		case entry.isRegular(), entry.isLink():
			s.add(f.template, path, entry)
		}
	}
	if s.changed(f.stamp) && !accountedFor {
		s.add(f.template, f.path, f.stamp)
	}
	return below
}

// newlyIgnored adds the new files that a later .gitignore keeps out of a commit, and returns the other changes.
func (s *ignoredScan) newlyIgnored() (committed []File) {
	later := s.laterRules()
	for _, c := range s.changes {
		if c.old != nil || !later.MatchPath(c.path, false) {
			committed = append(committed, c.describe())
			continue
		}
		if slices.ContainsFunc(strings.Split(c.path, "/"), s.skip) {
			continue
		}
		change := IgnoredChange{Pattern: later.MatchDetail(c.path).Pattern}
		for dir := parent(c.path); dir != "" && later.MatchPath(dir, true); dir = parent(dir) {
			change = IgnoredChange{Folder: printable(dir), NewFolder: s.Tree.Folders[dir] == nil}
		}
		s.add(change, c.path, c.now.Stamp)
	}
	return committed
}

// ChangedAfter reports whether the file or folder at path, which may lie anywhere, exists and has changed since t.
func ChangedAfter(path string, t time.Time) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && stampOf(&st).Ctime > t.UnixNano()
}
