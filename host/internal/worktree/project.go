package worktree

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/fspath"
)

// A Location says what a folder is a part of.
type Location struct {
	// Project is the folder that trust, rules and sessions belong to. In a worktree it is the same folder of the
	// main checkout, and anywhere else it is the folder itself.
	Project string
	// Branch is what the worktree has checked out, if the folder is in one.
	Branch string
	// Worktree is nil unless qed made it.
	Worktree *Worktree
}

// Locate places dir, which is absolute and has its links resolved. It runs no git, since every start calls it.
func Locate(home, dir string) Location {
	if below, ok := strings.CutPrefix(dir, filepath.Join(fspath.Resolve(home), homeFolder)+"/"); ok {
		if parts := strings.SplitN(below+"/", "/", 3); len(parts) == 3 && parts[1] != stateFolder {
			w := &Worktree{Name: parts[1], folder: strings.TrimSuffix(dir, below) + parts[0]}
			if root, err := os.ReadFile(projectFile(w.folder)); err == nil {
				return Location{Project: filepath.Join(string(root), parts[2]), Branch: w.Branch(), Worktree: w}
			}
		}
	}
	for root := dir; ; root = filepath.Dir(root) {
		info, err := os.Lstat(filepath.Join(root, ".git"))
		if err == nil && info.Mode().IsRegular() {
			if main, branch, ok := linkedTo(root); ok {
				return Location{Project: filepath.Join(main, strings.TrimPrefix(dir, root)), Branch: branch}
			}
			continue // A submodule belongs to the checkout around it.
		}
		if err == nil || root == filepath.Dir(root) {
			return Location{Project: dir}
		}
	}
}

// ProjectOf is Locate for a caller that wants only the project.
func ProjectOf(home, dir string) string { return Locate(home, dir).Project }

// IsRemoved reports whether dir was in a worktree of qed's that is no longer there.
func IsRemoved(home, dir string) bool {
	w := Locate(home, dir).Worktree
	return w != nil && !w.Exists()
}

func projectFile(folder string) string { return filepath.Join(folder, stateFolder, "project") }

// linkedTo returns the main checkout of the worktree at root. Any folder can hold a .git file that names a trusted
// repository, so the claim counts only if that repository names the folder in turn.
func linkedTo(root string) (main, branch string, ok bool) {
	gitDir := gitDirOf(root)
	if filepath.Base(filepath.Dir(gitDir)) != "worktrees" || !pointsBack(gitDir, root) {
		return "", "", false
	}
	// A bare repository has no checkout, and stands for itself.
	main = strings.TrimSuffix(filepath.Dir(filepath.Dir(gitDir)), "/.git")
	if name, onBranch := strings.CutPrefix(firstLine(filepath.Join(gitDir, "HEAD")), "ref: refs/heads/"); onBranch {
		branch = name
	}
	return main, branch, true
}

// gitDirOf reads the .git file in root.
func gitDirOf(root string) string {
	path, ok := strings.CutPrefix(firstLine(filepath.Join(root, ".git")), "gitdir: ")
	if !ok {
		return ""
	}
	return fspath.Resolve(fspath.Absolute(root, path))
}

// pointsBack reports whether gitDir is the folder that a repository keeps for its worktree at root.
func pointsBack(gitDir, root string) bool {
	path := firstLine(filepath.Join(gitDir, "gitdir"))
	return path != "" && fspath.Resolve(filepath.Dir(fspath.Absolute(gitDir, path))) == root
}

// firstLine returns "" for anything but a small ordinary file, as a stranger's folder may hold a pipe or a device.
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return ""
	}
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
