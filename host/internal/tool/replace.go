package tool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// writable is asked because a rename would replace even a file that its owner made read-only.
func writable(path string) error {
	if errors.Is(unix.Access(path, unix.W_OK), fs.ErrPermission) {
		return errors.New("the file is read-only")
	}
	return nil
}

// A pending file is written out of sight, and then takes the place of its path in one step.
type pending struct {
	*os.File
	publish, discard func() error
}

// newNamedPending works on any file system. It uses the temp folder where it can, so that a crash leaves nothing
// in the workspace.
func newNamedPending(path string) (pending, error) {
	f, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return pending{}, err
	}
	return pending{f.File, f.CloseAtomicallyReplace, f.Cleanup}, nil
}

// replaceFile leaves the old content or the new, never a part of either. It fails unless the file still has the
// given version, since a large write is slow enough for someone to save the file meanwhile.
func replaceFile(path, version, content string) error {
	if err := writable(path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := newPending(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.discard() }()
	if _, err := f.WriteString(content); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		// Where this user may give a file away, as root in a container can, the owner stays too.
		if stat, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(stat.Uid), int(stat.Gid))
		}
		_ = f.Chmod(old.Mode()) // Some file systems have no modes.
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if versionOf(path) != version {
		return errChanged
	}
	return f.publish()
}
