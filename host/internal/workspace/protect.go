package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/fspath"
)

// protectLimits keep the journal's record to a few megabytes.
var protectLimits = limits{entries: 50_000, time: time.Minute}

// Protected is the files that must not change, as the journal stores them. It
// needs no git. The zero value protects nothing.
type Protected struct {
	Version int      `json:"v"`
	Globs   []glob   `json:"globs"`
	Own     []string `json:"own,omitempty"` // qed's folders and output, which are left out
	// Ignore is what was ignored when the Goal was set. Without it, as in older records, nothing is.
	Ignore *ignoring         `json:"ignore,omitempty"`
	Files  map[string]string `json:"files"` // a digest for each printable path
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
	p := Protected{Version: version, Own: append(ownFolders(home, dir), ownOutput(dir)...), Files: map[string]string{}}
	for _, text := range globs {
		g, err := parseGlob(dir, text)
		if err != nil {
			return Protected{}, err
		}
		p.Globs = append(p.Globs, g)
	}
	now, err := p.inspectFirst(ctx, dir, earlier)
	if err != nil {
		return Protected{}, err
	}
	before := earlier.filter()
	for _, e := range now.files {
		if !before.watches(e.path, e.own.isLink(), false) {
			p.Files[printable(e.path)] = e.digest
		}
	}
	for name, digest := range earlier.Files {
		if p.matches(Unquoted(name), strings.HasPrefix(digest, linkDigest)) {
			p.Files[name] = digest
		}
	}
	for i, g := range p.Globs {
		if !now.finds(g) && !p.holds(g) {
			return Protected{}, fmt.Errorf("cannot protect %q: it matches no file; patterns start at the workspace's root, and **/ stands for any folder", globs[i])
		}
	}
	return p, nil
}

// inspectFirst also learns what is ignored, and gives that to p.
func (p *Protected) inspectFirst(ctx context.Context, dir string, earlier Protected) (*inspection, error) {
	p.Ignore = &ignoring{}
	if earlier.Ignore != nil {
		p.Ignore.Files, p.Ignore.Only = slices.Clone(earlier.Ignore.Files), slices.Clone(earlier.Ignore.Only)
	}
	inspect := func() (*inspection, error) {
		f := p.filter()
		l := &learner{filter: f, earlier: earlier, survey: survey{dir: fspath.Resolve(dir), tracked: f.known}}
		return f.inspect(ctx, dir, protectLimits, l.enter)
	}
	now, err := inspect()
	if err != nil {
		return nil, err
	}
	// A glob such as *.pem that finds only ignored files can mean nothing else.
	before := len(p.Ignore.Only)
	for _, g := range p.Globs {
		if !now.finds(g) && !slices.Contains(earlier.Globs, g) {
			p.Ignore.Only = append(p.Ignore.Only, g)
		}
	}
	if len(p.Ignore.Only) == before {
		return now, nil
	}
	return inspect()
}

func (p Protected) holds(g glob) bool {
	for name := range p.Files {
		if g.covers(Unquoted(name)) {
			return true
		}
	}
	return false
}

// matches includes a link on the way to protected files, as it decides which they are.
func (p Protected) matches(path string, isLink bool) bool {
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
	// This run may write its output to another file than the run that set the Goal.
	output := ownOutput(dir)
	p.Own = slices.Concat(p.Own, output)
	now, err := p.filter().inspect(ctx, dir, lim, nil)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{stamps: map[string]entry{}}
	unseen := maps.Clone(p.Files)
	for _, path := range output {
		delete(unseen, printable(path))
	}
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
		if was, ok := since.stamps[e.path+"/"]; ok && !explained && p.disturbed(was, *e) {
			c.Violations = append(c.Violations, Violation{printable(e.path + "/"), Touched})
		}
	}
	slices.SortFunc(c.Violations, func(a, b Violation) int { return cmp.Compare(a.Path, b.Path) })
	return c, nil
}

// disturbed reports whether a file came and went in a protected folder, or a
// folder on the way to protected files was moved, which leaves its mtime alone.
func (p Protected) disturbed(was, now entry) bool {
	switch {
	case was.target == now.target:
		return false
	case was.target.Inode != now.target.Inode || was.target.Mtime == now.target.Mtime:
		return true
	}
	isExplained := now.newestIgnored >= now.target.Ctime || now.ignored < was.ignored
	return !isExplained && anyGlob(p.Globs, glob.covers, now.path)
}
