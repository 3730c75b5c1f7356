package workspace

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/qed/qed/host/internal/fspath"
)

// A glob is a clean pattern rooted at the workspace. It also matches its own
// text, since names such as [id] are common.
type glob string

func parseGlob(dir, text string) (glob, error) {
	path := filepath.Clean(text)
	ok := text != "" && filepath.IsLocal(path)
	if filepath.IsAbs(path) {
		abs := path
		if path, ok = fspath.Within(dir, abs); !ok {
			path, ok = fspath.Within(fspath.Resolve(dir), fspath.Resolve(abs))
		}
	}
	if !ok {
		return "", fmt.Errorf("cannot protect %q: give a path inside the workspace, such as Makefile or 'tests/**/*.py'", text)
	}
	if path == "." || path == "" {
		return "**", nil
	}
	return glob(path), nil
}

// covers reports whether g matches path or a folder above it.
func (g glob) covers(path string) bool {
	if g.avoids(path) {
		return false
	}
	for ; path != ""; path = parent(path) {
		if ok, _ := doublestar.Match(string(g), path); ok || path == string(g) {
			return true
		}
	}
	return false
}

// avoids keeps a glob out of repositories, which every commit changes, unless it names .git.
func (g glob) avoids(path string) bool {
	return strings.Contains("/"+path+"/", "/.git/") && !strings.Contains("/"+string(g)+"/", "/.git/")
}

// passes reports whether g spells out path as a folder on its way.
func (g glob) passes(path string) bool { return strings.HasPrefix(string(g), path+"/") }

// below reports whether g could match something in the folder dir.
func (g glob) below(dir string) bool {
	if g.avoids(dir) {
		return false
	}
	parts := strings.Split(string(g), "/")
	for i, name := range strings.Split(dir, "/") {
		if strings.Contains(parts[i], "**") || strings.Contains(parts[i], "{") {
			return true
		}
		if ok, _ := doublestar.Match(parts[i], name); i == len(parts)-1 || !ok && parts[i] != name {
			return false
		}
	}
	return true
}

// names reports whether g spells out the given name of a file or folder, so that no wildcard is needed to reach it.
func (g glob) names(name string) bool {
	// A star that stands for nothing adds nothing: .env* names .env.
	plain := strings.ReplaceAll(string(g), "*", "")
	alternatives := strings.FieldsFunc(plain, func(r rune) bool { return strings.ContainsRune("/{,}", r) })
	if slices.Contains(alternatives, name) {
		return true
	}
	return slices.ContainsFunc(strings.Split(string(g), "/"), func(part string) bool {
		matches, _ := doublestar.Match(part, name)
		return part == name || matches && !strings.ContainsAny(part, "*?")
	})
}

func anyGlob(globs []glob, test func(glob, string) bool, path string) bool {
	return slices.ContainsFunc(globs, func(g glob) bool { return test(g, path) })
}

// Covers reports whether path is protected, as it is written or once its links are followed.
// The path is absolute or relative to the workspace dir, and need not exist.
func (p Protected) Covers(dir, path string) bool {
	path = fspath.Absolute(dir, path)
	for _, form := range [][2]string{{dir, path}, {fspath.Resolve(dir), fspath.Resolve(path)}} {
		inside, ok := fspath.Within(form[0], form[1])
		if ok && p.matches(inside, false) && p.filter().watches(inside, false, false) {
			return true
		}
	}
	return false
}
