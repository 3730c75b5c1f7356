package workspace

import (
	"context"
	"path/filepath"
	"slices"
)

// ignoring is the ignore rules of the protected paths. They never change, so that a later rule cannot hide a file.
type ignoring struct {
	Prefix string       `json:"prefix,omitempty"` // the workspace's path in its repository
	Files  []ignoreFile `json:"files,omitempty"`
	// Only are the globs that matched nothing but ignored files, and so pass over none.
	Only []glob `json:"only,omitempty"`
}

// A filter tells which paths are protected. A wildcard passes over what is ignored, so that an install or a build
// does not add protected files. An ignored path that a glob names is protected, with all that is in it.
type filter struct {
	Protected
	rules rules
	// known are the paths that count whatever the rules say.
	known pathSet
	// ignoredFolders remembers the answers of firstIgnored.
	ignoredFolders map[string]string
}

func (p Protected) filter() *filter {
	f := &filter{Protected: p, known: pathSet{}, ignoredFolders: map[string]string{}}
	if p.Ignore == nil {
		return f
	}
	for _, file := range p.Ignore.Files {
		f.rules.compile(file)
	}
	for name := range p.Files {
		f.known.add(Unquoted(name))
	}
	return f
}

// watches reports whether path is protected, or is a link on the way to what is.
func (f *filter) watches(path string, isLink, isDir bool) bool {
	return slices.ContainsFunc(f.Globs, func(g glob) bool {
		return (g.covers(path) || isLink && g.passes(path)) && !f.passesOver(g, path, isDir)
	})
}

// leadsOn reports whether something in the folder dir could be protected.
func (f *filter) leadsOn(dir string) bool {
	return slices.ContainsFunc(f.Globs, func(g glob) bool { return g.below(dir) && !f.passesOver(g, dir, true) })
}

func (f *filter) passesOver(g glob, path string, isDir bool) bool {
	if f.Ignore == nil || f.known[path] || slices.Contains(f.Ignore.Only, g) {
		return false
	}
	ignored := f.firstIgnored(path, isDir)
	return ignored != "" && !g.names(filepath.Base(ignored))
}

// firstIgnored returns the highest folder above path that the rules match, else path if they match that, else "".
func (f *filter) firstIgnored(path string, isDir bool) string {
	if path == "" {
		return ""
	}
	dir := parent(path)
	above, isRemembered := f.ignoredFolders[dir]
	if !isRemembered {
		above = f.firstIgnored(dir, true)
		f.ignoredFolders[dir] = above
	}
	if above != "" {
		return above
	}
	if m := f.rules.matchers[f.rules.repoOf(dir)]; m != nil && m.MatchPath(join(f.Ignore.Prefix, path), isDir) {
		return path
	}
	return ""
}

// A learner gives a filter the ignore rules and the tracked files of each folder that is about to be read.
type learner struct {
	*filter
	survey  survey
	earlier Protected
}

func (l *learner) enter(ctx context.Context, dir string) error {
	had := len(l.survey.rules.Files)
	if err := l.survey.enter(ctx, dir); err != nil {
		return err
	}
	l.Ignore.Prefix = l.survey.rules.Prefix
	// An edit keeps the rules of the folders that were read before, whatever has been written there since.
	wasRead := dir == "" || anyGlob(l.earlier.Globs, glob.below, dir) || anyGlob(l.earlier.Globs, glob.covers, dir)
	if l.earlier.Ignore != nil && wasRead {
		return nil
	}
	for _, file := range l.survey.rules.Files[had:] {
		if !slices.ContainsFunc(l.Ignore.Files, file.equals) {
			l.Ignore.Files = append(l.Ignore.Files, file)
			l.rules.compile(file)
		}
	}
	return nil
}

func (f ignoreFile) equals(other ignoreFile) bool {
	return f.Repo == other.Repo && f.Scope == other.Scope && slices.Equal(f.Patterns, other.Patterns)
}
