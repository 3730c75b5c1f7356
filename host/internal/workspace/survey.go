package workspace

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/qed/qed/host/internal/fspath"
)

// rules say what is ignored. A snapshot keeps those it began with, so a later
// rule cannot hide a file, and undo cannot delete one whose rule was dropped.
type rules struct {
	Prefix string   // the workspace's path in its repository
	Own    []string // qed's own folders, where they lie in the workspace
	Files  []ignoreFile

	matchers map[string]*gitignore.Matcher // by ignoreFile.Repo
}

type ignoreFile struct {
	Repo     string // the repository that it binds, as a path in the workspace
	Scope    string // its folder, with the Prefix
	Patterns []byte
}

func (r *rules) add(f ignoreFile) {
	r.Files = append(r.Files, f)
	r.compile(f)
}

func (r *rules) compile(f ignoreFile) {
	if r.matchers == nil {
		r.matchers = map[string]*gitignore.Matcher{}
	}
	if r.matchers[f.Repo] == nil {
		r.matchers[f.Repo] = gitignore.New("")
	}
	r.matchers[f.Repo].AddPatterns(f.Patterns, f.Scope)
}

// repoOf returns the repository whose rules bind the folder dir.
func (r *rules) repoOf(dir string) string {
	for dir != "" && r.matchers[dir] == nil {
		dir = parent(dir)
	}
	return dir
}

// patterns reads an ignore file. As for git, one that cannot be read is empty.
func patterns(path string) []byte {
	f, err := openRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxFileBytes))
	return data
}

// ownFolders lists the folders of dir that qed itself writes to.
func ownFolders(home, dir string) []string {
	switch rel, ok := fspath.Within(fspath.Resolve(dir), fspath.Resolve(home)); {
	case !ok:
		return nil
	case rel == "":
		return []string{storesFolder, savedFolder, "sessions"}
	default:
		return []string{rel}
	}
}

// A survey is a first walk, which learns the rules and repositories as it goes.
type survey struct {
	dir     string
	rules   rules
	repos   []repo
	tracked pathSet
}

// A pathSet holds paths, and the folders that lead to them.
type pathSet map[string]bool

func (s pathSet) add(path string) {
	for ; path != "" && !s[path]; path = parent(path) {
		s[path] = true
	}
}

// firstWalk returns the manifest of dir, in which no file has an ID yet, and what was learnt on the way.
func firstWalk(ctx context.Context, home, dir string, lim limits) (*manifest, *survey, error) {
	s := &survey{dir: fspath.Resolve(dir), rules: rules{Own: ownFolders(home, dir)}, tracked: pathSet{}}
	t, err := walker{
		dir: s.dir, rules: &s.rules, limit: lim.entries,
		known: func(dir, name string, _ bool) bool { return s.tracked[join(dir, name)] },
		enter: func(dir string) error { return s.enter(ctx, dir) },
	}.walk(ctx)
	m := &manifest{Format: "sha1", Rules: s.rules, Tree: t}
	// Objects can be shared only with a repository that names them by the same hash.
	if len(s.repos) > 0 {
		m.Format = s.repos[0].format
	}
	return m, s, err
}

func (s *survey) enter(ctx context.Context, dir string) error {
	abs := join(s.dir, dir)
	if _, err := lstat(abs + "/.git"); err == nil || dir == "" {
		if r, ok := findRepo(ctx, abs); ok && (dir == "" || r.top == abs) {
			s.adopt(ctx, dir, r)
		}
	}
	if own := patterns(abs + "/.gitignore"); len(own) > 0 || dir == "" {
		s.rules.add(ignoreFile{s.rules.repoOf(dir), join(s.rules.Prefix, dir), own})
	}
	return context.Cause(ctx)
}

// adopt learns what the repository around the folder dir tracks and excludes.
func (s *survey) adopt(ctx context.Context, dir string, r repo) {
	s.repos = append(s.repos, r)
	for _, path := range r.tracked(ctx) {
		s.tracked.add(join(dir, path))
	}
	s.rules.add(ignoreFile{dir, join(s.rules.Prefix, dir), patterns(r.excludesFile(ctx))})
	s.rules.add(ignoreFile{dir, join(s.rules.Prefix, dir), patterns(filepath.Join(r.common, "info", "exclude"))})
	if r.top == r.dir {
		return
	}
	prefix, _ := fspath.Within(r.top, r.dir)
	scope := ""
	for name := range strings.SplitSeq(prefix, "/") {
		s.rules.add(ignoreFile{"", scope, patterns(filepath.Join(r.top, scope, ".gitignore"))})
		scope = join(scope, name)
	}
	// A workspace that its repository ignores as a whole stands alone.
	if s.rules.matchers[""].MatchPath(prefix, true) {
		s.rules = rules{Own: s.rules.Own}
	}
	s.rules.Prefix = prefix
}

func (s *survey) untrackedBytes(t tree) (n int64) {
	pairs(tree{}, t, func(dir string, _, f *file) {
		if f.Stamp.Size <= maxFileBytes && !s.tracked[join(dir, f.Name)] {
			n += f.Stamp.Size
		}
	})
	return n
}
