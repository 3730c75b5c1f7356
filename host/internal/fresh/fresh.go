// Package fresh makes a temporary copy of a workspace that holds only what a commit would, and keeps commands that
// run there from finding their way back. It knows nothing of Goals, and runs no check.
package fresh

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/git"
)

// A Copy must be closed, which removes it.
type Copy struct {
	// Root is the copy of the repository's top folder, and Dir is that of the workspace, which may lie below it.
	Root, Dir string

	// original is the folder that Root is a copy of.
	original string
	// names are the spellings of original that lead back to it.
	names  []string
	folder *folder
	// hasPrograms is set if some program on PATH has a stand-in.
	hasPrograms bool
}

// Make copies the given files of the workspace dir. If dir is a part of a repository, the rest of that is copied too,
// since a check may well reach for it.
func Make(ctx context.Context, dir string, files []string) (*Copy, error) {
	original, files, err := withSurroundings(ctx, dir, files)
	if err != nil {
		return nil, err
	}
	f, err := newFolder(original)
	if err != nil {
		return nil, err
	}
	// The copy keeps the folder's name, which some tools take for the project's.
	c := &Copy{Root: filepath.Join(f.path, "copy", filepath.Base(original)), original: original, folder: f}
	c.Dir = filepath.Join(c.Root, strings.TrimPrefix(dir, original))
	c.names = spellings(original)
	if err := c.fill(ctx, files); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, files []string) error {
	if err := errors.Join(os.MkdirAll(c.Dir, 0o777), c.writePythonHook(), c.writePrograms()); err != nil {
		return err
	}
	folders, err := c.copyFiles(ctx, files)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if err := mirrorRepository(ctx, filepath.Join(c.original, folder), filepath.Join(c.Root, folder)); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the copy. Nothing may still be running in it.
func (c *Copy) Close() error { return c.folder.remove() }

// withSurroundings returns the folder to copy, and the files in it. Beside the workspace no snapshot has watched,
// so there it is git that says what a commit holds.
func withSurroundings(ctx context.Context, dir string, inside []string) (root string, files []string, err error) {
	checkout, notInOne := git.Find(ctx, dir)
	if notInOne != nil || standsAlone(ctx, checkout) {
		return dir, inside, ctx.Err()
	}
	repo := git.Repo{Dir: checkout.Root}
	tracked, err := repo.List(ctx, "ls-files", "-z", "--cached", "--recurse-submodules")
	if err != nil {
		return "", nil, err
	}
	untracked, err := repo.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return "", nil, err
	}
	files = slices.DeleteFunc(slices.Concat(tracked, untracked), func(file string) bool {
		return strings.HasPrefix(file+"/", checkout.Prefix+"/") || strings.HasSuffix(file, "/")
	})
	for _, file := range inside {
		files = append(files, path.Join(checkout.Prefix, file))
	}
	slices.Sort(files)
	return checkout.Root, slices.Compact(files), nil
}

// standsAlone reports whether the workspace is all there is to the project. A repository around it does not count
// if it ignores the workspace, or if it is the user's home folder.
func standsAlone(ctx context.Context, checkout git.Checkout) bool {
	home, _ := os.UserHomeDir()
	if checkout.Prefix == "" || sameFolder(checkout.Root, home) {
		return true
	}
	return git.Repo{Dir: checkout.Root}.Do(ctx, "check-ignore", "--quiet", "--", checkout.Prefix) == nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
