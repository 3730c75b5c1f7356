package fresh

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// copyFiles returns the folders that it made, each before those inside it.
func (c *Copy) copyFiles(ctx context.Context, files []string) (folders []string, err error) {
	byFolder := map[string][]string{}
	for _, file := range files {
		folder := path.Dir(file)
		byFolder[folder] = append(byFolder[folder], file)
	}
	folders = withParents(slices.Collect(maps.Keys(byFolder)))
	// All folders are made before any link, so that nothing is ever written through one.
	for _, folder := range folders {
		if err := os.Mkdir(filepath.Join(c.Root, folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, folder := range folders {
		group.Go(func() error {
			for _, file := range byFolder[folder] {
				if err := errors.Join(ctx.Err(), c.copyFile(file)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return folders, group.Wait()
}

// withParents adds the folders that lead to the given ones. In the order of their names, each comes before those inside it.
func withParents(folders []string) []string {
	all := map[string]bool{}
	for _, folder := range folders {
		for ; folder != "." && !all[folder]; folder = path.Dir(folder) {
			all[folder] = true
		}
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(all))...)
}

// copyFile gives the file the mode that a checkout would. It keeps the time, so that what make rebuilds does not
// depend on the order of copying. It passes over a file that is gone, or is no file any more.
func (c *Copy) copyFile(file string) error {
	from, to := filepath.Join(c.original, file), filepath.Join(c.Root, file)
	// With O_NONBLOCK, a pipe that has taken the file's place cannot hang the copy.
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil
	case errors.Is(err, syscall.ELOOP):
		return c.copyLink(from, to)
	case err != nil:
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	mode := fs.FileMode(0o666)
	if info.Mode()&0o100 != 0 {
		mode = 0o777
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, info.Size()))
	return errors.Join(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func (c *Copy) copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	modified := unix.NsecToTimeval(info.ModTime().UnixNano())
	return errors.Join(os.Symlink(c.Redirect(target), to), unix.Lutimes(to, []unix.Timeval{modified, modified}))
}
