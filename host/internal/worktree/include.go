package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/settings/textfile"
)

// includeFile names, in the patterns of .gitignore, the untracked files that a worktree needs, such as .env.
const includeFile = ".worktreeinclude"

// toInclude lists those files of the checkout.
func (w *Worktree) toInclude(ctx context.Context, checkout git.Repo) ([]string, error) {
	raw, err := os.ReadFile(filepath.Join(checkout.Dir, includeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// To git a pattern that starts with ./ matches nothing, though its meaning is plain.
	patterns := strings.ReplaceAll(strings.ReplaceAll("\n"+string(textfile.Decode(raw)), "\r", "\n"), "\n./", "\n/")
	patternsFile := w.state(".include")
	if err := os.WriteFile(patternsFile, []byte(patterns), 0o600); err != nil {
		return nil, err
	}
	defer os.Remove(patternsFile)
	return checkout.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+patternsFile)
}

// include copies the named files from the checkout, and returns in order those that it did.
func (e *edit) include(ctx context.Context, checkout git.Repo, named []string) ([]string, error) {
	if len(named) == 0 {
		return nil, nil
	}
	to, err := os.OpenRoot(e.Root())
	if err != nil {
		return nil, err
	}
	defer to.Close()
	var copied []string
	for _, path := range named {
		switch err := copyFile(filepath.Join(checkout.Dir, path), to, path); {
		case err == nil:
			copied = append(copied, path)
		case !errors.Is(err, fs.ErrExist) && !errors.Is(err, errNotAFile):
			return nil, err
		}
	}
	slices.Sort(copied)
	args := []string{"--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--"}
	// Naming the files spares git a walk of the whole worktree, but a command line holds only so many.
	const mostNamed = 100
	if len(copied) <= mostNamed {
		args = append(args, copied...)
	}
	untracked, err := e.repo().List(ctx, args...)
	e.Included = slices.DeleteFunc(untracked, func(path string) bool {
		_, found := slices.BinarySearch(copied, path)
		return !found
	})
	return copied, err
}

var errNotAFile = errors.New("neither a file nor a link")

// copyFile never writes over a file, and copies a link as a link.
func copyFile(from string, to *os.Root, path string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	isLink := info.Mode()&fs.ModeSymlink != 0
	if !isLink && !info.Mode().IsRegular() {
		return errNotAFile
	}
	if err := to.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if isLink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return to.Symlink(target, path)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
