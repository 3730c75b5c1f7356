package fresh

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/qed/qed/host/internal/git"
)

// mirrorRepository gives the folder to a repository of its own if from has one, since checks call git describe and
// git diff. It has the same refs and index and borrows the objects, but has no hook, and no remote to write to.
func mirrorRepository(ctx context.Context, from, to string) error {
	if _, err := os.Lstat(filepath.Join(from, ".git")); err != nil {
		return nil
	}
	checkout, err := git.Find(ctx, from)
	if err != nil || checkout.Prefix != "" {
		// The checks passed beside a repository that git cannot read, so they need none.
		return ctx.Err()
	}
	original := git.Repo{Dir: from}
	format, formatErr := original.Run(ctx, "rev-parse", "--show-object-format")
	gitDir, gitDirErr := original.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err := errors.Join(formatErr, gitDirErr); err != nil {
		return err
	}
	original.GitDir = gitDir

	// The user's configuration could add hooks, or choose another way to store the refs.
	mirror := git.Repo{Dir: to}.With("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_DEFAULT_REF_FORMAT=files")
	if err := mirror.Do(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Join(to, ".git"))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := original.Mirror(ctx, checkout.Common, root, map[string]string{"HEAD": head(ctx, original) + "\n"}); err != nil {
		return err
	}
	// The copied files have their old sizes and times. Told to go by those alone, git need not read them again.
	return errors.Join(
		mirror.Do(ctx, "config", "core.checkStat", "minimal"),
		mirror.Do(ctx, "config", "core.trustCtime", "false"),
	)
}

func head(ctx context.Context, repo git.Repo) string {
	if branch, err := repo.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return "ref: " + branch
	}
	return repo.Resolve(ctx, "HEAD")
}
