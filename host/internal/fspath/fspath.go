// Package fspath holds the few things about paths that path/filepath leaves to its callers.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Absolute takes path as relative to dir, unless it is absolute.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// ExpandHome puts the user's home in the place of a leading ~, as a shell does. With an error, path is unchanged.
func ExpandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path, err
	}
	return home + path[1:], nil
}

// Resolve makes path absolute and follows the links in as much of it as exists.
func Resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(Resolve(dir), filepath.Base(path))
	}
	return path
}

// Within returns path relative to dir if it lies there, going by the names alone. For dir itself that is "".
func Within(dir, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(dir, path)
	if relative == "." {
		return "", true
	}
	return relative, err == nil && filepath.IsLocal(relative)
}
