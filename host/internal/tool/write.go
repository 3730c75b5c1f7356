package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/qed/qed/host/internal/permit"
)

const (
	// largestEdit bounds the files that are held in memory whole.
	largestEdit = 16 << 20
	largestDiff = 64 << 10
)

var errTooLarge = errors.New("edit handles files of up to 16 MiB; use a command for this one")

// A change is the new content of a file, worked out but not yet written.
type change struct {
	content, diff, summary string
}

type writeArgs struct {
	Path    string  `json:"file_path"`
	Content *string `json:"content"`
}

func (o FileOptions) writeFile(a writeArgs) (Call, error) {
	return o.change(a.Path, func(p place) (change, error) {
		c := change{content: *a.Content, summary: fmt.Sprintf("Wrote %d bytes to %s.", len(*a.Content), p.shown)}
		old, err := readWhole(p.real)
		switch {
		case errors.Is(err, errTooLarge), strings.ContainsRune(old, 0):
			old = "[content that cannot be shown]\n"
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return c, err
		case strings.Contains(old, "\r\n") && !strings.Contains(c.content, "\r\n"):
			// read_file does not show the difference, so the model could not have known.
			c.summary += " It had CRLF line endings and now has none."
		}
		c.diff = diff(p, old, c.content)
		return c, nil
	})
}

// change plans afresh for Preview and for Run, so that what someone saved in between is not overwritten by an edit.
func (o FileOptions) change(path string, plan func(place) (change, error)) (Call, error) {
	if strings.HasSuffix(path, "/") {
		return Call{}, errors.New("file_path ends in a slash; name a file")
	}
	p, err := locate(o.Workspace, path)
	if err != nil {
		return Call{}, err
	}
	call := o.call(permit.Edit, p, func(context.Context, int) (Result, error) {
		c, err := plan(p)
		if err != nil {
			return Result{}, err
		}
		return Result{Output: c.summary, Diff: bounded(c.diff, largestDiff)}, replaceFile(p.real, c.content)
	})
	call.Preview = func() (string, error) {
		c, err := plan(p)
		if err == nil {
			err = writable(p.real)
		}
		return c.diff, p.explain(err)
	}
	return call, nil
}

func diff(p place, before, after string) string {
	name := strings.TrimPrefix(p.shown, "/")
	return validUTF8(udiff.Unified("a/"+name, "b/"+name, before, after))
}

func readWhole(path string) (string, error) {
	f, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var b strings.Builder
	if _, err = io.Copy(&b, io.LimitReader(f, largestEdit+1)); b.Len() > largestEdit {
		return "", errTooLarge
	}
	return b.String(), err
}

// writable is asked because a rename would replace even a file that its owner made read-only.
func writable(path string) error {
	if errors.Is(unix.Access(path, unix.W_OK), fs.ErrPermission) {
		return errors.New("the file is read-only")
	}
	return nil
}

// replaceFile leaves the old content or the new, never a part of either.
func replaceFile(path, content string) error {
	if err := writable(path); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(dir), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	if _, err := f.WriteString(content); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		// Where this user may give a file away, as root in a container can, the owner stays too.
		if stat, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) == nil {
			_ = f.Chmod(old.Mode())
		}
	}
	return f.CloseAtomicallyReplace()
}
