package tool

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// newPending makes a file that has no name until it is whole, so that the kernel removes it after a crash.
func newPending(path string) (pending, error) {
	dir := filepath.Dir(path)
	f, err := os.OpenFile(dir, unix.O_TMPFILE|os.O_WRONLY, 0o666)
	if err != nil {
		return newNamedPending(path)
	}
	handle := fmt.Sprintf("/proc/self/fd/%d", f.Fd())
	if _, err := os.Lstat(handle); err != nil {
		_ = f.Close()
		return newNamedPending(path)
	}
	link := func(name string) error {
		return unix.Linkat(unix.AT_FDCWD, handle, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	}
	publish := func() error {
		if link(path) == nil {
			return nil
		}
		// A link cannot replace a file, so the new one has another name for an instant. That is always the
		// same, so the next write removes what a crash in that instant left.
		interim := filepath.Join(dir, ".qed-"+versionOfText(path))
		_ = os.Remove(interim)
		err := link(interim)
		if err == nil {
			err = os.Rename(interim, path)
		}
		if err != nil {
			_ = os.Remove(interim)
		}
		return err
	}
	return pending{f, publish, f.Close}, nil
}
