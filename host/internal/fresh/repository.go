package fresh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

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
	refs, refsErr := original.Feed(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)")
	index, indexErr := original.Path(ctx, "index")
	if err := errors.Join(formatErr, refsErr, indexErr); err != nil {
		return err
	}

	// The user's configuration could add hooks, or choose another way to store the refs.
	mirror := git.Repo{Dir: to}.With("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_DEFAULT_REF_FORMAT=files")
	if err := mirror.Do(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	contents := map[string]string{
		"objects/info/alternates": filepath.Join(checkout.Common, "objects") + "\n",
		"packed-refs":             refs,
		"HEAD":                    head(ctx, original) + "\n",
	}
	if shallow, err := os.ReadFile(filepath.Join(checkout.Common, "shallow")); err == nil {
		contents["shallow"] = string(shallow)
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(to, ".git", name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	// The copied files have their old sizes and times. Told to go by those alone, git need not read them again.
	return errors.Join(
		copyIndex(index, filepath.Join(to, ".git")),
		mirror.Do(ctx, "config", "core.checkStat", "minimal"),
		mirror.Do(ctx, "config", "core.trustCtime", "false"),
	)
}

func copyIndex(index, gitDir string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	// A split index keeps most of its entries in a file beside it.
	beside, err := os.ReadDir(filepath.Dir(index))
	for _, entry := range beside {
		if name := entry.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			err = errors.Join(err, git.CopyIndex(filepath.Join(filepath.Dir(index), name), root, name))
		}
	}
	return err
}

func head(ctx context.Context, repo git.Repo) string {
	if branch, err := repo.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return "ref: " + branch
	}
	return repo.Resolve(ctx, "HEAD")
}
