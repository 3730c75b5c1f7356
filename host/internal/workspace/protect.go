package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// protectLimits keep the journal's record to a few megabytes.
var protectLimits = limits{entries: 50_000, time: time.Minute}

// Protected is the files that must not change, as the journal stores them. It
// needs no git and ignores nothing. The zero value protects nothing.
type Protected struct {
	Version int               `json:"v"`
	Globs   []glob            `json:"globs"`
	Own     []string          `json:"own,omitempty"` // qed's folders, which are left out
	Files   map[string]string `json:"files"`         // a digest for each printable path
}

// A Violation is a protected file that is not as it was.
type Violation struct {
	Path   string
	Status Status
}

func (v Violation) String() string { return fmt.Sprintf("%s was %s", v.Path, v.Status) }

// Protect hashes what globs match in dir; a folder stands for all that is under
// it. Paths that earlier covers keep the state they had then, absence included.
func Protect(ctx context.Context, home, dir string, globs []string, earlier Protected) (Protected, error) {
	if len(globs) == 0 {
		return Protected{}, nil
	}
	p := Protected{Version: version, Own: ownFolders(home, dir), Files: map[string]string{}}
	for _, text := range globs {
		g, err := parseGlob(dir, text)
		if err != nil {
			return Protected{}, err
		}
		p.Globs = append(p.Globs, g)
	}
	now, err := p.inspect(ctx, dir, protectLimits)
	if err != nil {
		return Protected{}, err
	}
	for _, e := range now.files {
		if !earlier.watches(e.path, e.own.isLink()) {
			p.Files[printable(e.path)] = e.digest
		}
	}
	for name, digest := range earlier.Files {
		if p.watches(unprintable(name), strings.HasPrefix(digest, linkDigest)) {
			p.Files[name] = digest
		}
	}
	for i, g := range p.Globs {
		if !slices.ContainsFunc(now.files, func(e *entry) bool { return g.covers(e.path) }) && !p.holds(g) {
			return Protected{}, fmt.Errorf("cannot protect %q: it matches no file; patterns start at the workspace's root, and **/ stands for any folder", globs[i])
		}
	}
	return p, nil
}

func unprintable(name string) string {
	if path, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return path
	}
	return name
}

func (p Protected) holds(g glob) bool {
	for name := range p.Files {
		if g.covers(unprintable(name)) {
			return true
		}
	}
	return false
}

// watches includes a link on the way to protected files, as it decides which they are.
func (p Protected) watches(path string, isLink bool) bool {
	return anyGlob(p.Globs, glob.covers, path) || isLink && anyGlob(p.Globs, glob.passes, path)
}

// A Comparison is the protected paths at one moment.
type Comparison struct {
	Violations []Violation // by path

	stamps map[string]entry
}

// Compare finds the protected files that differ. Given an earlier Comparison
// rather than the zero one, it also finds those that were changed and put back
// since, as by a background job while a check ran.
func (p Protected) Compare(ctx context.Context, dir string, since Comparison) (Comparison, error) {
	if len(p.Globs) == 0 {
		return Comparison{}, nil
	}
	if p.Version > version {
		return Comparison{}, fmt.Errorf("the protected paths have format %d; upgrade qed to read them", p.Version)
	}
	lim := protectLimits
	lim.entries *= 2
	now, err := p.inspect(ctx, dir, lim)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{stamps: map[string]entry{}}
	unseen := maps.Clone(p.Files)
	for _, e := range now.files {
		name := printable(e.path)
		delete(unseen, name)
		c.stamps[e.path] = *e
		switch was, ok := since.stamps[e.path]; {
		case p.Files[name] == "":
			c.Violations = append(c.Violations, Violation{name, Added})
		case p.Files[name] != e.digest:
			c.Violations = append(c.Violations, Violation{name, Modified})
		case ok && was != *e:
			c.Violations = append(c.Violations, Violation{name, Touched})
		}
	}
	for name := range unseen {
		c.Violations = append(c.Violations, Violation{name, Deleted})
	}
	explained := len(c.Violations) > 0
	for _, e := range now.folders {
		c.stamps[e.path+"/"] = *e
		if was, ok := since.stamps[e.path+"/"]; ok && !explained && p.disturbed(e.path, was.led, e.led) {
			c.Violations = append(c.Violations, Violation{printable(e.path + "/"), Touched})
		}
	}
	slices.SortFunc(c.Violations, func(a, b Violation) int { return cmp.Compare(a.Path, b.Path) })
	return c, nil
}

// disturbed reports whether a file came and went in a protected folder, or a
// folder on the way to protected files was moved, which leaves its mtime alone.
func (p Protected) disturbed(path string, was, now stamp) bool {
	return was != now && (anyGlob(p.Globs, glob.covers, path) || was.Inode != now.Inode || was.Mtime == now.Mtime)
}

// An entry is a protected file, or a folder that holds one.
type entry struct {
	path     string
	own, led stamp // its own, and that of what it leads to
	digest   string
}

type inspection struct {
	Protected
	dir            string
	limit          int
	files, folders []*entry
}

func (p Protected) inspect(ctx context.Context, dir string, lim limits) (*inspection, error) {
	ctx, cancel := lim.bound(ctx)
	defer cancel()
	in := &inspection{Protected: p, dir: dir, limit: lim.entries}
	root, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if err := in.walk(ctx, "", []os.FileInfo{root}); err != nil {
		return nil, err
	}
	var newest int64
	for _, e := range slices.Concat(in.files, in.folders) {
		newest = max(newest, e.own.Ctime, e.led.Ctime)
	}
	Settle(time.Unix(0, newest))
	return in, each(ctx, in.files, func(e *entry) error {
		e.digest = e.hash(ctx, join(dir, e.path))
		return nil
	})
}

// walk follows the links that are watched, but not back to a folder in above.
func (in *inspection) walk(ctx context.Context, dir string, above []os.FileInfo) error {
	listing, _ := os.ReadDir(join(in.dir, dir)) // What cannot be listed counts as deleted.
	for _, d := range listing {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		path := join(dir, d.Name())
		watched := in.watches(path, d.Type()&os.ModeSymlink != 0)
		if !watched && (!d.IsDir() || !anyGlob(in.Globs, glob.below, path)) || slices.Contains(in.Own, path) {
			continue
		}
		own, err := lstat(join(in.dir, path))
		if err != nil {
			continue
		}
		e := &entry{path: path, own: own}
		self, err := os.Stat(join(in.dir, path))
		if st := new(unix.Stat_t); err == nil && unix.Stat(join(in.dir, path), st) == nil {
			e.led = stampOf(st)
		}
		found := len(in.files)
		if e.led.isDir() && !slices.ContainsFunc(above, func(a os.FileInfo) bool { return os.SameFile(a, self) }) {
			if err := in.walk(ctx, path, append(above, self)); err != nil {
				return err
			}
			if watched || len(in.files) > found {
				in.folders = append(in.folders, &entry{path: path, led: e.led})
			}
		}
		if !e.led.isRegular() {
			e.led = stamp{} // Folders are judged apart, and a device changes all the time.
		}
		if watched && !e.own.isDir() {
			in.files = append(in.files, e)
		}
		if len(in.files) > in.limit {
			return fmt.Errorf("%w: over %d files are protected; narrow the patterns", ErrTooLarge, in.limit)
		}
	}
	return nil
}

const linkDigest = "link:"

// hash covers a link's target, and the bytes and executable bit of what it leads to.
func (e *entry) hash(ctx context.Context, path string) string {
	h, kind := sha256.New(), ""
	if e.own.isLink() {
		target, _ := os.Readlink(path)
		kind = linkDigest
		fmt.Fprintf(h, "%s\x00", target)
	}
	if e.led.isRegular() {
		fmt.Fprintf(h, "%o\x00", e.led.perm()&0o100)
		f, err := openRegular(path)
		if err == nil {
			defer f.Close()
			defer context.AfterFunc(ctx, func() { f.Close() })()
			_, err = io.Copy(h, f)
		}
		if err != nil {
			fmt.Fprintf(h, "unreadable %v", e.led)
		}
	}
	return fmt.Sprintf("%s%.16x", kind, h.Sum(nil))
}
