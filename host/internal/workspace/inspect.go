package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// An entry is a protected file, or a folder that holds one.
type entry struct {
	path        string
	own, target stamp // its own, and that of the file or folder it leads to
	digest      string

	// What a folder holds that is passed over can explain a change of its times.
	ignored       int
	newestIgnored int64
}

// An inspection is one reading of the protected files.
type inspection struct {
	*filter
	dir   string
	limit int
	// enter, if set, may add to the ignore rules before a folder is read.
	enter          func(ctx context.Context, dir string) error
	files, folders []*entry
}

func (f *filter) inspect(ctx context.Context, dir string, lim limits, enter func(context.Context, string) error) (*inspection, error) {
	ctx, cancel := lim.bound(ctx)
	defer cancel()
	in := &inspection{filter: f, dir: dir, limit: lim.entries, enter: enter}
	root, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if err := in.walk(ctx, &entry{}, []os.FileInfo{root}); err != nil {
		return nil, err
	}
	var newest int64
	for _, e := range slices.Concat(in.files, in.folders) {
		newest = max(newest, e.own.Ctime, e.target.Ctime)
	}
	Settle(time.Unix(0, newest))
	return in, each(ctx, in.files, func(e *entry) error {
		e.digest = e.hash(ctx, join(dir, e.path))
		return nil
	})
}

func (in *inspection) finds(g glob) bool {
	return slices.ContainsFunc(in.files, func(e *entry) bool { return g.covers(e.path) })
}

// walk follows the links that are watched, but not back to a folder in above.
func (in *inspection) walk(ctx context.Context, folder *entry, above []os.FileInfo) error {
	if in.enter != nil {
		if err := in.enter(ctx, folder.path); err != nil {
			return err
		}
	}
	listing, _ := os.ReadDir(join(in.dir, folder.path)) // What cannot be listed counts as deleted.
	for _, d := range listing {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		path, isLink := join(folder.path, d.Name()), d.Type()&os.ModeSymlink != 0
		watched := in.watches(path, isLink, d.IsDir())
		skipped := !watched && (!d.IsDir() || !in.leadsOn(path)) || slices.Contains(in.Own, path)
		if skipped && !in.matches(path, isLink) {
			continue
		}
		own, err := lstat(join(in.dir, path))
		if err != nil {
			continue
		}
		if skipped {
			folder.ignored++
			folder.newestIgnored = max(folder.newestIgnored, own.Ctime)
			continue
		}
		if err := in.visit(ctx, &entry{path: path, own: own}, watched, above); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) visit(ctx context.Context, e *entry, watched bool, above []os.FileInfo) error {
	self, err := os.Stat(join(in.dir, e.path))
	var st unix.Stat_t
	if err == nil && unix.Stat(join(in.dir, e.path), &st) == nil {
		e.target = stampOf(&st)
	}
	found := len(in.files)
	if e.target.isDir() && !slices.ContainsFunc(above, func(a os.FileInfo) bool { return os.SameFile(a, self) }) {
		folder := &entry{path: e.path, target: e.target}
		if err := in.walk(ctx, folder, append(above, self)); err != nil {
			return err
		}
		if watched || len(in.files) > found {
			in.folders = append(in.folders, folder)
		}
	}
	if !e.target.isRegular() {
		e.target = stamp{} // Folders are judged apart, and a device changes all the time.
	}
	if watched && !e.own.isDir() {
		in.files = append(in.files, e)
	}
	if len(in.files) > in.limit {
		return fmt.Errorf("%w: over %d files are protected; narrow the patterns", ErrTooLarge, in.limit)
	}
	return nil
}

const linkDigest = "link:"

// hash covers a link's target, and the bytes and executable bit of what it leads to.
func (e *entry) hash(ctx context.Context, path string) string {
	h, kind := sha256.New(), ""
	if e.own.isLink() {
		link, _ := os.Readlink(path)
		kind = linkDigest
		fmt.Fprintf(h, "%s\x00", link)
	}
	if e.target.isRegular() {
		fmt.Fprintf(h, "%o\x00", e.target.perm()&0o100)
		f, err := openRegular(path)
		if err == nil {
			defer f.Close()
			defer context.AfterFunc(ctx, func() { f.Close() })()
			_, err = io.Copy(h, f)
		}
		if err != nil {
			fmt.Fprintf(h, "unreadable %v", e.target)
		}
	}
	return fmt.Sprintf("%s%.16x", kind, h.Sum(nil))
}
