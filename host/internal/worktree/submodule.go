package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/git"
)

// A submodule is one that qed filled, at any depth.
type submodule struct {
	// Path is below the worktree's root.
	Path   string `json:"path"`
	GitDir string `json:"gitDir"`
}

func (e *edit) submoduleRepo(s submodule) git.Repo {
	return git.Repo{Dir: filepath.Join(e.Root(), s.Path), GitDir: s.GitDir}
}

// addSubmodules fills the submodules of repo from their copies below the folder source. That needs no network, finds
// commits that were never pushed, and leaves the project's configuration alone. A failure is only a notice.
func (e *edit) addSubmodules(ctx context.Context, repo git.Repo, source string, out *Prepared) {
	if !exists(filepath.Join(repo.Dir, ".gitmodules")) {
		return
	}
	entries, _ := repo.List(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, entry := range entries {
		key, path, _ := strings.Cut(entry, "\n")
		if !filepath.IsLocal(path) {
			continue
		}
		section := strings.TrimSuffix(key, ".path")
		from, to := filepath.Join(source, path), filepath.Join(repo.Dir, path)
		shown := strings.TrimPrefix(to, e.Root()+"/")
		if !exists(filepath.Join(from, ".git")) {
			out.notef("The submodule %s is empty, as it is in your checkout. `git submodule update --init` fills it.", shown)
			continue
		}
		err := git.Repo{Dir: repo.Dir, Lock: e.lock}.Do(ctx,
			"-c", "protocol.file.allow=always", "-c", section+".url="+from, "-c", section+".active=true",
			"submodule", "--quiet", "update", "--checkout", "--no-recommend-shallow", "--", path)
		if err == nil && repo.Dir != e.Root() {
			// Git's recursive commands pass over a submodule that is not active. An outer one has the project's setting.
			err = repo.Do(ctx, "config", section+".active", "true")
		}
		if err != nil {
			out.notef("The submodule %s could not be filled: %v", shown, err)
			continue
		}
		added := submodule{Path: shown, GitDir: gitDirOf(to)}
		e.Submodules = append(e.Submodules, added)
		e.addSubmodules(ctx, e.submoduleRepo(added), from, out)
	}
}
