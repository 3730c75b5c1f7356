package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// A Scratch is a repository with a copy of its index, in which a tree can be built while the real index stays as it is.
type Scratch struct {
	Repo
	// Temp is a folder that goes with it.
	Temp string
}

// NewScratch copies the index of r, less the flags that hide changes. The caller must close the result.
func NewScratch(ctx context.Context, r Repo) (*Scratch, error) {
	index, err := r.Path(ctx, "index")
	if err != nil {
		return nil, err
	}
	// A sandboxed command can write to the system's temp folder, and could change a tree that was built there.
	temp, err := os.MkdirTemp(filepath.Dir(index), "qed-scratch-")
	if err != nil {
		return nil, err
	}
	s := &Scratch{Repo: r.With("GIT_INDEX_FILE=" + filepath.Join(temp, "index")), Temp: temp}
	root, err := os.OpenRoot(temp)
	if err == nil {
		err = errors.Join(copyWithTime(filepath.Dir(index), root, "index"), root.Close())
	}
	if err == nil {
		err = s.unflag(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the copy.
func (s *Scratch) Close() { _ = os.RemoveAll(s.Temp) }

// UpdateIndex runs git update-index with options on each of paths.
func (r Repo) UpdateIndex(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := append(append([]string{"update-index", "-z"}, options...), "--stdin")
	_, err := r.Feed(ctx, strings.Join(paths, "\x00")+"\x00", args...)
	return err
}

// Stage makes the index hold each of paths as it is on disk, whatever the ignore rules say.
// Unlike git add, it never runs git inside a submodule.
func (r Repo) Stage(ctx context.Context, paths []string) error {
	var present, absent []string
	for _, path := range paths {
		if r.holds(path) {
			present = append(present, path)
		} else {
			absent = append(absent, path)
		}
	}
	if err := r.UpdateIndex(ctx, absent, "--force-remove"); err != nil {
		return err
	}
	return r.UpdateIndex(ctx, present, "--add", "--replace")
}

// unflag makes git look at the files that it was told to assume unchanged or to skip.
// Only a sparse checkout has a good reason for one to be missing, and there such a one keeps its flag.
func (r Repo) unflag(ctx context.Context) error {
	tagged, err := r.List(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return err
	}
	sparse := sync.OnceValue(func() bool { return r.IsSet(ctx, "core.sparseCheckout") })
	var flagged []string
	for _, line := range tagged {
		if tag, path, _ := strings.Cut(line, " "); strings.ContainsAny(tag, "hsS") && (r.holds(path) || !sparse()) {
			flagged = append(flagged, path)
		}
	}
	return errors.Join(r.UpdateIndex(ctx, flagged, "--no-assume-unchanged"), r.UpdateIndex(ctx, flagged, "--no-skip-worktree"))
}

// ResetIndex makes the index hold a commit, and touches no file.
func (r Repo) ResetIndex(ctx context.Context, commit string) error {
	if err := r.unflag(ctx); err != nil {
		return err
	}
	return r.Do(ctx, "read-tree", "--reset", commit)
}

// holds reports whether path is a file, a link or a submodule of the working tree, with no link on the way to it.
func (r Repo) holds(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(r.Dir, dir)); err != nil || !info.IsDir() {
			return false
		}
	}
	info, err := os.Lstat(filepath.Join(r.Dir, path))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(r.Dir, path, ".git"))
	}
	return err == nil
}

// Commit stores a commit of tree and moves no branch. parent is "" for a first commit.
// Where git does not know who the user is, the commit is qed's own.
func (r Repo) Commit(ctx context.Context, tree, parent, message string, options ...string) (string, error) {
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if r.Do(ctx, "var", role+"_IDENT") != nil {
			r = r.With(role+"_NAME=qed", role+"_EMAIL=qed@localhost")
		}
	}
	args := append([]string{"commit-tree", tree}, options...)
	if parent != "" {
		args = append(args, "-p", parent)
	}
	id, err := r.Feed(ctx, strings.TrimSpace(message)+"\n", args...)
	return strings.TrimSpace(id), err
}
