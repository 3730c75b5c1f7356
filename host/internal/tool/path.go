package tool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/permit"
)

// A place is a path that a call named.
type place struct {
	// named is absolute; real is where its links lead; shown is relative if inside the workspace.
	named, real, shown string
}

func locate(workspace, path string) (place, error) {
	const longest = 4096
	if len(path) > longest || strings.ContainsRune(path, 0) {
		return place{}, fmt.Errorf("a path has at most %d bytes and no NUL character", longest)
	}
	path, err := fspath.ExpandHome(path)
	if err != nil {
		return place{}, fmt.Errorf("cannot expand ~ (%w); use an absolute path", err)
	}
	p := place{named: fspath.Absolute(workspace, path)}
	p.shown = p.named
	if rel, inside := fspath.Within(workspace, p.named); inside {
		p.shown = cmp.Or(rel, ".")
	}
	p.real, err = resolve(p.named)
	return p, p.explain(err)
}

// resolve follows every link in an absolute path. Unlike filepath.EvalSymlinks it accepts a path that does not
// exist yet, because the gate must know where a write through a dangling link would land.
func resolve(path string) (string, error) {
	const mostLinks = 40
	done, links := "/", 0
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		links++
		if links > mostLinks {
			return "", errors.New("its symbolic links form a loop")
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		path = target + "/" + path
	}
	return done, nil
}

func (p place) action(kind permit.Kind) permit.Action {
	return permit.Action{Kind: kind, Path: p.real, Named: p.named}
}

// unmoved fails if the path no longer leads where the gate was told, as can happen while a dialog waits.
func (p place) unmoved() error {
	if now, _ := resolve(p.named); now != p.real {
		return errors.New("a link in this path changed after the call was made; call again")
	}
	return nil
}

// explain words err with the caller's name for the path in place of a system call's.
func (p place) explain(err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", p.shown, err)
}

// Resolve follows the links in an absolute path that need not exist. A loop of links leaves it as it was.
func Resolve(path string) string {
	if resolved, err := resolve(path); err == nil && path != "" {
		return resolved
	}
	return path
}
