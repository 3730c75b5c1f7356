package commit

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/worktree"
)

// InWorktree commits the whole of a worktree to its branch, on top of any commits that the model made.
func InWorktree(ctx context.Context, tree *worktree.Worktree, w Work) (out Result, err error) {
	err = tree.Advance(ctx, func(b worktree.Branch) (string, error) {
		out.Base = b.Base
		if out.ID, err = w.earlier(ctx, b.Repo, b.Tip); out.ID != "" || err != nil {
			out.Earlier = true
			return "", err
		}
		id, changed, err := w.provedTree(ctx, b, &out)
		switch {
		case err != nil:
			return "", err
		case !changed && id == b.Repo.Resolve(ctx, b.Tip+"^{tree}"):
			return "", nil
		}
		// If the model committed everything itself, this commit is empty. It still says what was proved.
		err = w.store(ctx, b.Repo, id, b.Tip, &out)
		return out.ID, err
	})
	if err == nil && tree.IsDue(w.Goal) {
		err = tree.ClearDue()
	}
	return out, err
}

// IsOverdue reports whether the commit of the verified Goal with this id has failed, or was cut off by a crash.
func IsOverdue(ctx context.Context, tree *worktree.Worktree, goal string) bool {
	return tree.IsDue(goal) && !IsOnBranch(ctx, tree, goal)
}

// IsOnBranch reports whether the Goal with this id has been committed in the worktree.
func IsOnBranch(ctx context.Context, tree *worktree.Worktree, goal string) bool {
	return tree.HasMessage(ctx, Work{Goal: goal}.trailer())
}

// provedTree stores the worktree's files as a tree, and reports whether the Goal changed any.
func (w Work) provedTree(ctx context.Context, b worktree.Branch, out *Result) (id string, changed bool, err error) {
	for path, repo := range b.Submodules {
		edited, err := repo.List(ctx, "status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty")
		if err != nil {
			return "", false, err
		}
		if len(edited) > 0 {
			return "", false, refusal.New("the submodule %s has changes, which no commit of this repository can hold. Commit them in %s, then run /goal commit", path, repo.Dir)
		}
	}
	scratch, err := git.NewScratch(ctx, b.Repo)
	if err != nil {
		return "", false, err
	}
	defer scratch.Close()
	if err := stageTracked(ctx, scratch.Repo, b.Tip); err != nil {
		return "", false, err
	}
	if err := w.stageUntracked(ctx, scratch.Repo, b, out); err != nil {
		return "", false, err
	}
	if id, err = scratch.Run(ctx, "write-tree"); err != nil || w.Snapshot == nil {
		return id, false, err
	}
	// This look comes after the files were read, so it also sees a write that came in between.
	proved, later, err := w.proved(ctx)
	if len(later) > 0 {
		err = errChanged
	}
	return id, len(proved) > 0, err
}

// stageTracked makes the index hold the files of the commit tip as they now are.
func stageTracked(ctx context.Context, repo git.Repo, tip string) error {
	if err := repo.Do(ctx, "read-tree", "--reset", tip); err != nil {
		return err
	}
	paths, err := repo.List(ctx, "-c", "core.trustCtime=true", "-c", "core.checkStat=default", "diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	return repo.Stage(ctx, paths)
}

// stageUntracked adds the new files. In the workspace the snapshot says which they are, since that is what the
// verifier and a fresh copy go by. Elsewhere in the worktree git does.
func (w Work) stageUntracked(ctx context.Context, repo git.Repo, b worktree.Branch, out *Result) error {
	untracked, err := repo.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	prefix := strings.TrimPrefix(strings.TrimPrefix(w.Dir, repo.Dir), "/")
	var seen []string
	if w.Snapshot != nil {
		if seen, _, err = w.Snapshot.Committable(ctx); err != nil {
			return err
		}
		seen = inRepository(prefix, seen)
	}
	unseen := func(path string) bool {
		_, found := slices.BinarySearch(seen, path)
		return w.Snapshot != nil && !found && (prefix == "" || strings.HasPrefix(path, prefix+"/"))
	}
	tracked, err := readIndex(ctx, repo)
	if err != nil {
		return err
	}

	var add []string
	for _, path := range slices.Concat(seen, untracked) {
		_, isTracked := tracked[path]
		switch {
		case isTracked, slices.Contains(b.Included, path), tracked.submoduleOf(path) != "":
		case unseen(path), strings.HasSuffix(path, "/"):
			// Of a repository inside the worktree git names only the folder, while the snapshot has its files.
			if !strings.HasSuffix(path, "/") || !unseen(path) {
				out.LeftOut = append(out.LeftOut, path)
			}
		default:
			add = append(add, path)
		}
	}
	for path, submodule := range b.Submodules {
		added, err := submodule.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return err
		}
		out.LeftOut = append(out.LeftOut, inRepository(path, added)...)
	}

	// The model may have committed an ignored file by force, or one that was copied in. Neither was part of the proof.
	forced, err := repo.List(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	forced = slices.DeleteFunc(forced, func(path string) bool {
		_, err := os.Lstat(filepath.Join(repo.Dir, path))
		return err != nil || !unseen(path) || tracked[path].mode == submoduleMode
	})
	if err := repo.UpdateIndex(ctx, slices.Concat(forced, b.Included), "--force-remove"); err != nil {
		return err
	}
	slices.Sort(add)
	return repo.Stage(ctx, slices.Compact(add))
}
