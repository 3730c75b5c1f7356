package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// A reportFile is the value of --report.
type reportFile string

// probe finds out before the work whether its receipt could be written, and leaves nothing behind.
func (r reportFile) probe() error {
	if r == "" {
		return usagef("--report needs the name of a file")
	}
	f, err := r.create()
	if err != nil {
		return usagef("%w; give --report a file in a folder that exists and that you can write to", r.explain(err))
	}
	return f.Cleanup()
}

// write replaces the file in one step, so that a reader never sees half of a receipt.
func (r reportFile) write(text string) error {
	f, err := r.create()
	if err == nil {
		defer f.Cleanup() //nolint:errcheck // After a failure there is a better error to report.
		if _, err = f.WriteString(text); err == nil {
			err = f.CloseAtomicallyReplace()
		}
	}
	if err != nil {
		return fmt.Errorf("%w; `qed -c -p '/goal report'` prints it", r.explain(err))
	}
	return nil
}

// create follows a link, and never replaces a folder, a device or a read-only file.
func (r reportFile) create() (*renameio.PendingFile, error) {
	path := string(r)
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "-"):
		err = errors.New("that is an option, not a file")
	case errors.Is(err, os.ErrNotExist):
		err = nil
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	default:
		if path, err = filepath.EvalSymlinks(path); err == nil {
			err = unix.Access(path, unix.W_OK)
		}
	}
	if err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// explain drops the name of the temp file, which means nothing to the user.
func (r reportFile) explain(err error) error {
	return fmt.Errorf("cannot write the receipt to %s: %w", string(r), cmp.Or(errors.Unwrap(err), err))
}
