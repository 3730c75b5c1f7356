package tool

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// A walk visits, in order of name, the files under a folder that git would not ignore.
// It follows no link, since the gate has allowed only that folder.
type walk struct {
	// enter says whether a folder can hold anything of interest. Both functions get paths relative to the start.
	enter func(rel string) bool
	// visit ends the walk by returning an error.
	visit func(rel string, entry fs.DirEntry) error
}

// ignores are the ignore files that apply in one folder, outermost first.
type ignores struct {
	files   []ignoreFile
	matcher *gitignore.Matcher
}

type ignoreFile struct{ dir, patterns string }

// with adds the patterns of the named file in dir, if it has any.
func (ig ignores) with(dir, name string) ignores {
	patterns, _ := readWhole(filepath.Join(dir, name))
	if patterns == "" {
		return ig
	}
	ig = ignores{append(slices.Clip(ig.files), ignoreFile{dir[1:], patterns}), gitignore.New("")}
	for _, f := range ig.files {
		ig.matcher.AddPatterns([]byte(f.patterns), f.dir)
	}
	return ig
}

func (ig ignores) match(abs string, isDir bool) bool {
	return ig.matcher != nil && ig.matcher.MatchPath(abs[1:], isDir)
}

// inherited returns what the folders above dir, up to the root of its repository or else the workspace, ignore in it.
func inherited(workspace, dir string) ignores {
	var above []string
	for d := dir; !isRepository(d); {
		if d == "/" {
			above = slices.DeleteFunc(above, func(d string) bool { return !strings.HasPrefix(d+"/", workspace+"/") })
			break
		}
		d = filepath.Dir(d)
		above = append(above, d)
	}
	var ig ignores
	for _, d := range slices.Backward(above) {
		ig = ig.with(d, ".git/info/exclude").with(d, ".gitignore")
	}
	return ig
}

// Ignored reports whether the ignore files above a folder cover it. Both paths are absolute, with links resolved.
func Ignored(workspace, dir string) bool { return inherited(workspace, dir).match(dir, true) }

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func (w walk) from(ctx context.Context, workspace, root string) error {
	workspace, err := resolve(workspace)
	if err != nil {
		return err
	}
	ig := inherited(workspace, root)
	if ig.match(root, true) {
		ig = ignores{} // Whoever names an ignored folder means to look inside it.
	}
	return w.folder(ctx, root, "", ig)
}

func (w walk) folder(ctx context.Context, dir, rel string, ig ignores) error {
	entries, err := os.ReadDir(dir)
	if err != nil && rel == "" {
		return err
	}
	for _, e := range entries {
		switch e.Name() {
		case ".git": // It sorts before .gitignore, and a repository is not bound by the rules around it.
			ig = ignores{}.with(dir, ".git/info/exclude")
		case ".gitignore":
			ig = ig.with(dir, ".gitignore")
		}
	}
	for _, e := range entries {
		abs, rel := filepath.Join(dir, e.Name()), path.Join(rel, e.Name())
		err := ctx.Err()
		switch {
		case err != nil, e.Name() == ".git", ig.match(abs, e.IsDir()):
		case !e.IsDir():
			err = w.visit(rel, e)
		case w.enter(rel):
			err = w.folder(ctx, abs, rel, ig)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
