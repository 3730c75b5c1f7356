package workspace

import (
	"context"
	_ "embed" // for restore.sh
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/qed/qed/host/internal/fspath"
)

// Saved is the state that an undo replaced, as plain copies that need neither
// qed nor git. They may be the only ones, so nothing ever reclaims them.
type Saved struct {
	Dir string
	// Command, pasted into a shell in any folder, brings that state back.
	Command string
}

//go:embed restore.sh
var restoreScript string

func save(ctx context.Context, home, dir string, list []change) (Saved, error) {
	all := filepath.Join(fspath.Resolve(home), savedFolder)
	if err := os.MkdirAll(all, 0o700); err != nil {
		return Saved{}, err
	}
	to, err := os.MkdirTemp(all, time.Now().Format("2006-01-02-150405-"))
	if err != nil {
		return Saved{}, err
	}
	var present []change
	var away, put strings.Builder
	for _, c := range list {
		if c.now == nil {
			fmt.Fprintln(&away, "away", shellQuote("./"+c.path))
		} else {
			fmt.Fprintln(&put, "put", shellQuote("./"+c.path))
			present = append(present, c)
		}
	}
	err = each(ctx, present, func(c change) error {
		return copyFile(join(dir, c.path), filepath.Join(to, "files", c.path), c.now.Stamp)
	})
	script := filepath.Join(to, "restore.sh")
	if err == nil {
		text := fmt.Sprintf("saved=%s\nworkspace=%s\n\n%s%s%sfinish\n", shellQuote(to), shellQuote(fspath.Resolve(dir)), restoreScript, &away, &put)
		err = renameio.WriteFile(script, []byte(text), 0o600, renameio.WithTempDir(to))
	}
	if err != nil {
		return Saved{}, errors.Join(err, os.RemoveAll(to))
	}
	return Saved{Dir: to, Command: "sh " + shellQuote(script)}, nil
}

func copyFile(from, to string, s stamp) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if s.isLink() {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	src, err := openRegular(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Chmod(s.perm()), dst.Sync(), dst.Close())
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
