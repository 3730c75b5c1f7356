package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"
)

// Mirror writes into to what makes it a repository that borrows the objects in common, and has a copy of r's index
// and of the refs that start with one of prefixes, or of all. It adds the given files. r must have its GitDir set.
func (r Repo) Mirror(ctx context.Context, common string, to *os.Root, files map[string]string, prefixes ...string) error {
	refs, err := r.Feed(ctx, "", append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	if err != nil {
		return err
	}
	all := map[string]string{"packed-refs": refs, "objects/info/alternates": filepath.Join(common, "objects") + "\n"}
	maps.Copy(all, files)
	for name, text := range all {
		if err := replace(to, name, []byte(text)); err != nil {
			return err
		}
	}
	// A split index keeps most of its entries in a file beside it.
	shared, _ := fs.Glob(os.DirFS(r.GitDir), "sharedindex.*")
	for _, name := range append(shared, "index") {
		if err := copyWithTime(r.GitDir, to, name); err != nil {
			return err
		}
	}
	return copyWithTime(common, to, "shallow")
}

// copyWithTime keeps the file's time, by which git tells whether to trust what an index says of a file.
// A file that is not there gets no copy: git reads a missing index as an empty one.
func copyWithTime(from string, to *os.Root, name string) error {
	info, err := os.Stat(filepath.Join(from, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(from, name))
	if err != nil {
		return err
	}
	return errors.Join(replace(to, name, data), to.Chtimes(name, time.Time{}, info.ModTime()))
}

func replace(root *os.Root, name string, data []byte) error {
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name), root.WriteFile(name, data, 0o600))
}
