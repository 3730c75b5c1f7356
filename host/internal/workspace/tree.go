package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/sys/unix"
)

// A tree is one look at a workspace.
type tree struct {
	At      int64
	Folders map[string]*folder
}

type folder struct {
	Stamp      stamp
	Files      []file // sorted by name
	Unreadable bool

	// What else the folder holds can explain a change of its ctime.
	HasGit        bool
	Ignored       int
	NewestIgnored int64
	// IgnoredEntries are the files and folders that the rules match, by name. Nothing in those folders is listed.
	IgnoredEntries []file
}

// A file is a regular file or a link.
type file struct {
	Name  string
	Stamp stamp
	ID    string // of its blob; empty if it is too large or unreadable
}

func (f *folder) files() []file {
	if f == nil {
		return nil
	}
	return f.Files
}

// find returns the file of that name in a sorted list, or nil.
func find(sorted []file, name string) *file {
	i, found := slices.BinarySearchFunc(sorted, name, func(f file, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return nil
	}
	return &sorted[i]
}

// pairs visits each file of either tree, with nil for the tree that lacks it.
func pairs(before, after tree, visit func(dir string, old, now *file)) {
	for dir, f := range after.Folders {
		olds := before.Folders[dir].files()
		for i := range f.Files {
			now := &f.Files[i]
			for ; len(olds) > 0 && olds[0].Name < now.Name; olds = olds[1:] {
				visit(dir, &olds[0], nil)
			}
			var old *file
			if len(olds) > 0 && olds[0].Name == now.Name {
				old, olds = &olds[0], olds[1:]
			}
			visit(dir, old, now)
		}
		for i := range olds {
			visit(dir, &olds[i], nil)
		}
	}
	for dir, f := range before.Folders {
		if after.Folders[dir] == nil {
			for i := range f.Files {
				visit(dir, &f.Files[i], nil)
			}
		}
	}
}

// A located file knows its path in the workspace.
type located struct {
	path string
	*file
}

// identify gives each file its ID, reading only those that earlier cannot vouch for.
func (t tree) identify(ctx context.Context, dir, format string, earlier tree) error {
	var unread []located
	var newest int64
	pairs(earlier, t, func(in string, old, now *file) {
		switch {
		case now == nil:
		case old != nil && old.Stamp == now.Stamp && !racy(old.Stamp, earlier.At):
			now.ID = old.ID
		default:
			unread = append(unread, located{join(in, now.Name), now})
			newest = max(newest, now.Stamp.Ctime)
		}
	})
	// Whatever is written after the reads below must get a new stamp.
	Settle(time.Unix(0, newest))
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	return each(ctx, unread, func(f located) error {
		buf := buffers.Get().(*[]byte)
		defer buffers.Put(buf)
		var err error
		if *buf, err = contents(*buf, join(dir, f.path), f.Stamp); err == nil {
			f.ID = blobID(format, *buf)
		}
		return nil
	})
}

// racy reports whether a file system that keeps only whole seconds could have
// given the same stamp to a write after seenAt.
func racy(s stamp, seenAt int64) bool {
	return s.Ctime%int64(time.Second) == 0 && seenAt-s.Ctime < int64(2*time.Second)
}

// A walker lists a workspace, leaving out what its rules ignore.
type walker struct {
	dir   string
	rules *rules
	limit int
	// known reports the entries that count whatever the rules say.
	known func(dir, name string, isDir bool) bool
	// enter, if set, may add to the rules before a folder is read.
	enter func(dir string) error
}

// A visit is the reading of one folder.
type visit struct {
	path    string
	matcher *gitignore.Matcher
	folder  *folder // nil if it has gone
	below   []*visit
}

// walk reads a level at a time, so that rules change only between parallel reads.
func (w walker) walk(ctx context.Context) (tree, error) {
	t := tree{At: time.Now().UnixNano(), Folders: map[string]*folder{}}
	var entries atomic.Int64
	for level := []*visit{{}}; len(level) > 0; {
		for _, v := range level {
			if w.enter != nil {
				if err := w.enter(v.path); err != nil {
					return t, err
				}
			}
			if m := w.rules.matchers[v.path]; m != nil {
				v.matcher = m
			}
		}
		if err := each(ctx, level, func(v *visit) error { return w.read(ctx, v, &entries) }); err != nil {
			return t, err
		}
		var next []*visit
		for _, v := range level {
			if v.folder != nil {
				t.Folders[v.path] = v.folder
				next = append(next, v.below...)
			}
		}
		level = next
	}
	return t, nil
}

func (w walker) read(ctx context.Context, v *visit, entries *atomic.Int64) error {
	path := join(w.dir, v.path)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		if v.path == "" {
			return &os.PathError{Op: "open", Path: path, Err: err}
		}
		if s, err := lstat(path); err == nil && s.isDir() {
			v.folder = &folder{Stamp: s, Unreadable: true}
		}
		return nil
	}
	d := os.NewFile(uintptr(fd), path)
	defer d.Close()
	names, err := d.Readdirnames(-1)
	slices.Sort(names)
	f := &folder{Files: make([]file, 0, len(names)), Unreadable: err != nil}
	v.folder = f

	var st unix.Stat_t
	for _, name := range names {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if strings.EqualFold(name, ".git") {
			f.HasGit = true
			continue
		}
		if err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			f.Unreadable = f.Unreadable || !os.IsNotExist(err)
			continue
		}
		switch s := stampOf(&st); {
		case w.ignores(v, name, s):
			f.Ignored++
			f.NewestIgnored = max(f.NewestIgnored, s.Ctime)
			if s.isDir() || s.isRegular() || s.isLink() {
				f.IgnoredEntries = append(f.IgnoredEntries, file{Name: name, Stamp: s})
			}
		case s.isDir():
			v.below = append(v.below, &visit{path: join(v.path, name), matcher: v.matcher})
		default:
			f.Files = append(f.Files, file{Name: name, Stamp: s})
		}
	}
	if entries.Add(int64(len(f.Files)+len(v.below))) > int64(w.limit) {
		return tooLarge(fmt.Sprintf("it has over %d files", w.limit))
	}
	// Stamped last, so that the ctime is no older than any removal seen above.
	err = unix.Fstat(fd, &st)
	f.Stamp = stampOf(&st)
	return err
}

func (w walker) ignores(v *visit, name string, s stamp) bool {
	switch {
	case s.isDir() && slices.Contains(w.rules.Own, join(v.path, name)):
		return true
	case !s.isDir() && !s.isRegular() && !s.isLink():
		return true
	}
	return !w.known(v.path, name, s.isDir()) && v.matcher.MatchPath(join(w.rules.Prefix, join(v.path, name)), s.isDir())
}
