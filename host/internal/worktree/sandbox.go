package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/refusal"
)

// To commit, git must write to the repository's objects and branches, and a sandbox can grant only whole folders.
// A command that could commit to the project's repository could therefore also destroy it. So sandboxed commands get
// a repository of their own, which borrows the project's objects and starts with a copy of its branches. The
// worktree's .git file points there while it is in use, and qed carries the commits of the one branch home.

func (w *Worktree) sandboxDir() string { return w.state(".git") }

// EnterSandbox points the worktree at the sandbox's repository, and returns that folder for the sandbox to grant.
// The change lasts until the last lease ends.
func (l *Lease) EnterSandbox(ctx context.Context) (writable string, err error) {
	return l.sandboxDir(), l.edit(ctx, func(e *edit) error {
		if e.Shared == "" {
			if err := e.fillSandbox(ctx); err != nil {
				return fmt.Errorf("cannot set git up for the sandbox: %w", err)
			}
		}
		return e.pointAt(e.sandboxDir())
	})
}

// fillSandbox brings the sandbox's repository up to date with the project's. Its stash and its own branches stay.
func (e *edit) fillSandbox(ctx context.Context) error {
	repo := e.repo()
	tip := repo.Resolve(ctx, e.ref())
	if tip == "" {
		return refusal.New("the branch %s is gone", e.Branch())
	}
	files := map[string]string{
		"HEAD":   "ref: " + e.ref() + "\n",
		e.ref():  tip + "\n",
		"config": sandboxConfig(e.Common, tip),
	}
	for from, names := range map[string][]string{
		e.Common: {"info/exclude", "info/attributes"},
		e.GitDir: {"info/sparse-checkout", "config.worktree"},
	} {
		for _, name := range names {
			if data, err := os.ReadFile(filepath.Join(from, name)); err == nil {
				files[name] = string(data)
			}
		}
	}

	if err := os.MkdirAll(e.sandboxDir(), 0o700); err != nil {
		return err
	}
	// An earlier command may have left links here, which a Root does not follow out of the folder.
	root, err := os.OpenRoot(e.sandboxDir())
	if err != nil {
		return err
	}
	defer root.Close()
	// No command runs here now, so a lock is one that a killed git left.
	for _, name := range []string{"index.lock", "HEAD.lock", e.ref() + ".lock"} {
		_ = root.Remove(name)
	}
	if err := repo.Mirror(ctx, e.Common, root, files, "refs/heads", "refs/tags", "refs/remotes"); err != nil {
		return err
	}
	e.Shared = tip
	return e.save()
}

// sandboxConfig reads the project's configuration, for the user's name and filters, and takes changes for itself.
func sandboxConfig(common, anyCommit string) string {
	format := "sha1"
	if len(anyCommit) > 40 {
		format = "sha256"
	}
	project := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(common, "config"))
	return fmt.Sprintf(`[include]
	path = "%s"
	path = config.worktree
[core]
	repositoryFormatVersion = 1
	bare = false
[extensions]
	objectFormat = %s
[gc]
	auto = 0
[maintenance]
	auto = false
`, project, format)
}

// pointAt replaces the worktree's .git file. If a command has put a folder there, that is moved aside.
func (e *edit) pointAt(gitDir string) error {
	path := filepath.Join(e.Root(), ".git")
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		displaced, err := os.MkdirTemp(filepath.Join(e.folder, stateFolder), e.Name+".displaced-")
		if err == nil {
			err = os.Rename(path, filepath.Join(displaced, ".git"))
		}
		if err != nil {
			return err
		}
	}
	// The new file is written outside the worktree, where a crash cannot leave it among the Goal's changes.
	if err := os.WriteFile(e.state(".link"), []byte("gitdir: "+gitDir+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(e.state(".link"), path)
}

// fetch copies refs from the sandbox's repository. Git is built to fetch from one that it does not trust.
func (e *edit) fetch(ctx context.Context, refspecs ...string) error {
	return e.common().Do(ctx, append([]string{
		"-c", "protocol.file.allow=always", "-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--no-tags", "--no-prune",
		"--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules", e.sandboxDir(),
	}, refspecs...)...)
}

// sandboxRefs maps each ref of the sandbox's repository to its object. A repository that a command broke has none.
func (e *edit) sandboxRefs(ctx context.Context) map[string]string {
	out, _ := e.common().Run(ctx, "-c", "protocol.file.allow=always", "ls-remote", e.sandboxDir())
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		if id, ref, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok && !strings.HasSuffix(ref, "^{}") {
			refs[ref] = id
		}
	}
	return refs
}

// savedRef is where qed keeps a commit that has no other place, for as long as the repository lasts.
func (w *Worktree) savedRef(commit string) string {
	return "refs/qed/saved/" + w.Name + "/" + commit[:12]
}

// bringHome moves the project's branch to where the sandbox has moved its copy.
func (e *edit) bringHome(ctx context.Context) error {
	if e.Shared == "" {
		return nil
	}
	theirs := e.sandboxRefs(ctx)[e.ref()]
	if theirs == "" || theirs == e.Shared {
		return ctx.Err()
	}
	common := e.common()
	if err := e.fetch(ctx, "+"+e.ref()+":"+e.savedRef(theirs)); err != nil {
		return err
	}
	// If the user has moved the branch meanwhile it stays theirs, and the saved ref keeps the sandbox's commits.
	if ours := common.Resolve(ctx, e.ref()); ours != e.Shared && ours != theirs {
		return ctx.Err()
	}
	if err := common.Do(ctx, "update-ref", "-m", "qed: commits from the sandbox", e.ref(), theirs); err != nil {
		return err
	}
	if exists(e.Root()) {
		if err := e.repo().ResetIndex(ctx, theirs); err != nil {
			return err
		}
	}
	e.Shared = theirs
	return errors.Join(e.save(), common.Do(ctx, "update-ref", "-d", e.savedRef(theirs)))
}

// leaveSandbox points the worktree at the project's repository again, with the sandbox's commits in it.
// The user's own git then runs no hook and reads no setting that a sandboxed command wrote.
func (e *edit) leaveSandbox(ctx context.Context) error {
	if e.Shared == "" {
		return nil
	}
	if exists(e.Root()) {
		if err := e.pointAt(e.GitDir); err != nil {
			return err
		}
	}
	if err := e.bringHome(ctx); err != nil {
		return fmt.Errorf("cannot copy the sandbox's commits, which stay in %s: %w", e.sandboxDir(), err)
	}
	e.Shared = ""
	return e.save()
}

// settle brings the branch up to date, and leaves the sandbox if no session is left in it, as after a crash.
func (e *edit) settle(ctx context.Context) error {
	if e.inUse() {
		return e.bringHome(ctx)
	}
	return e.leaveSandbox(ctx)
}

// saveSandbox keeps every commit that only the sandbox's repository has, such as its stash, before that is removed.
func (e *edit) saveSandbox(ctx context.Context) error {
	if !exists(e.sandboxDir()) {
		return nil
	}
	if err := e.leaveSandbox(ctx); err != nil {
		return err
	}
	ids := slices.Collect(maps.Values(e.sandboxRefs(ctx)))
	// Only the newest stash is a ref. The older ones are lines of its log.
	if root, err := os.OpenRoot(e.sandboxDir()); err == nil {
		defer root.Close()
		if info, err := root.Stat("logs/refs/stash"); err == nil && info.Mode().IsRegular() {
			log, _ := root.ReadFile("logs/refs/stash")
			for line := range strings.Lines(string(log)) {
				if fields := strings.Fields(line); len(fields) > 1 && len(fields[1]) >= 40 && strings.Trim(fields[1], "0123456789abcdef") == "" {
					ids = append(ids, fields[1])
				}
			}
		}
	}
	missing, err := e.common().Missing(ctx, ids)
	if err != nil || len(missing) == 0 {
		return err
	}
	var refspecs []string
	for _, id := range missing {
		refspecs = append(refspecs, "+"+id+":"+e.savedRef(id))
	}
	return e.fetch(ctx, refspecs...)
}
