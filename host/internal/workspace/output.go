package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/fspath"
)

// outputFiles are the files that this process's stdout and stderr end up in.
// They are looked up once, so that renaming one later cannot hide another path.
var outputFiles = sync.OnceValue(func() (paths []string) {
	for _, f := range []*os.File{os.Stdout, os.Stderr} {
		info, err := f.Stat()
		switch {
		case err != nil:
		case info.Mode()&os.ModeNamedPipe != 0:
			paths = append(paths, filesBehind(info)...)
		case info.Mode().IsRegular():
			if path, err := pathOf(f); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return slices.Compact(paths)
})

// ownOutput lists the files in the workspace dir that qed's own output goes to, as with "qed > qed.log".
// They grow all the time, and are no part of the work.
func ownOutput(dir string) (paths []string) {
	for _, file := range outputFiles() {
		if path, ok := fspath.Within(fspath.Resolve(dir), file); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// holdStill makes t show each of paths as base does, or not at all if base lacks it.
func (t tree) holdStill(paths []string, base tree) {
	for _, path := range paths {
		f, name := t.Folders[parent(path)], filepath.Base(path)
		if f == nil {
			continue
		}
		f.Files = slices.DeleteFunc(f.Files, func(f file) bool { return f.Name == name })
		if old := find(base.Folders[parent(path)].files(), name); old != nil {
			f.Files = append(f.Files, *old)
			slices.SortFunc(f.Files, func(a, b file) int { return strings.Compare(a.Name, b.Name) })
		}
	}
}
