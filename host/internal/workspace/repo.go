package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/git"
)

// A repo is one of the user's repositories, seen from the folder dir. It only
// saves copying and names tracked files, so a broken one counts as empty.
type repo struct {
	dir, top, common, format string
}

// ask runs a command that reads no working file, and so starts no filter. It returns "" if that fails.
func (r repo) ask(ctx context.Context, args ...string) string {
	env := []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	out, _ := git.Repo{Dir: r.dir, Env: env, Isolated: true}.Run(ctx, args...)
	return out
}

func findRepo(ctx context.Context, dir string) (repo, bool) {
	out := repo{dir: dir}.ask(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format", "--show-cdup", "--git-common-dir")
	lines := strings.SplitN(out, "\n", 4)
	if len(lines) < 4 || lines[0] != "true" {
		return repo{}, false
	}
	r := repo{dir: dir, top: filepath.Join(dir, lines[2]), common: fspath.Absolute(dir, lines[3]), format: "sha1"}
	if lines[1] == "sha256" {
		r.format = lines[1]
	}
	return r, true
}

func (r repo) objects() string { return filepath.Join(r.common, "objects") }

// objectFolders adds those that it borrows from, as the sandbox's repository in a worktree does.
func (r repo) objectFolders() []string {
	folders := []string{r.objects()}
	for line := range strings.Lines(string(patterns(filepath.Join(r.objects(), "info", "alternates")))) {
		if path := strings.TrimSpace(line); filepath.IsAbs(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

func (r repo) tracked(ctx context.Context) []string {
	return strings.FieldsFunc(r.ask(ctx, "ls-files", "-z"), func(r rune) bool { return r == 0 })
}

// committed lists the blobs of HEAD under r.dir.
func (r repo) committed(ctx context.Context) (ids []string) {
	for line := range strings.Lines(r.ask(ctx, "ls-tree", "-r", "HEAD")) {
		if fields := strings.Fields(line); len(fields) > 2 {
			ids = append(ids, fields[2])
		}
	}
	return ids
}

func (r repo) excludesFile(ctx context.Context) string {
	if path := r.ask(ctx, "config", "--path", "--get", "core.excludesFile"); path != "" {
		return fspath.Absolute(r.top, path)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "ignore")
}
