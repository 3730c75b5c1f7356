package commit

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/worktree"
)

// InPlace commits the Goal's changes, and no others, on top of HEAD in the user's own checkout.
// What the user had staged stays staged, and what they had not stays unstaged, even in a file that the Goal changed.
func InPlace(ctx context.Context, w Work) (out Result, err error) {
	checkout, err := git.Find(ctx, w.Dir)
	if err != nil {
		return out, refusal.New("there is no repository to commit to (%w)", err)
	}
	repo := git.Repo{Dir: checkout.Root}
	if w.Snapshot == nil {
		return out, refusal.New("the Goal has no snapshot, so its changes cannot be told from yours; commit by hand")
	}
	for _, unfinished := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if repo.Resolve(ctx, unfinished) != "" {
			return out, refusal.New("a merge, cherry-pick or revert is under way; finish it first")
		}
	}
	head := repo.Resolve(ctx, "HEAD")
	if out.ID, err = w.earlier(ctx, repo, head); out.ID != "" || err != nil {
		out.Earlier = true
		return out, err
	}
	out.Base = head

	scratch, err := git.NewScratch(ctx, repo)
	if err != nil {
		return out, err
	}
	defer scratch.Close()
	staged, err := readIndex(ctx, scratch.Repo)
	if err != nil {
		return out, err
	}
	c, err := w.readChange(ctx, scratch, checkout.Prefix, staged)
	if err != nil {
		return out, err
	}
	if err := scratch.Do(ctx, "read-tree", cmp.Or(head, "--empty")); err != nil {
		return out, err
	}
	committed, err := readIndex(ctx, scratch.Repo)
	if err != nil {
		return out, err
	}
	toCommit, err := c.applyTo(ctx, committed)
	if err != nil || len(toCommit) == 0 {
		return out, err
	}
	toStage, err := c.applyTo(ctx, staged)
	if err != nil {
		return out, err
	}

	anyID, err := scratch.Run(ctx, "write-tree")
	if err == nil {
		err = writeEntries(ctx, scratch.Repo, toCommit, anyID)
	}
	if err != nil {
		return out, err
	}
	tree, err := scratch.Run(ctx, "write-tree")
	if err == nil {
		err = w.store(ctx, repo, tree, head, &out)
	}
	if err != nil {
		return out, err
	}
	// The index goes first. A crash in between then leaves the Goal's changes staged, and the next attempt finishes.
	ctx = context.WithoutCancel(ctx)
	if err := writeEntries(ctx, repo, toStage, anyID); err != nil {
		return Result{}, err
	}
	return out, repo.Do(ctx, "update-ref", "-m", "qed: a verified Goal", "HEAD", out.ID, head)
}

// A change is the Goal's files as git would store them, before and after.
type change struct {
	scratch       *git.Scratch
	paths         []string
	before, after index
}

func (w Work) readChange(ctx context.Context, scratch *git.Scratch, prefix string, staged index) (c change, err error) {
	proved, _, err := w.proved(ctx)
	if err != nil {
		return c, err
	}
	c = change{scratch: scratch, paths: inRepository(prefix, proved)}
	for _, path := range c.paths {
		if submodule := staged.submoduleOf(path); submodule != "" {
			return c, refusal.New("the Goal changed the submodule %s, which needs a commit of its own; commit by hand", submodule)
		}
	}
	if c.after, err = stageAndRead(ctx, scratch.Repo, c.paths); err != nil {
		return c, err
	}
	// This look comes after the files were read, so it sees a write that came in between.
	if _, _, err := w.proved(ctx); err != nil {
		return c, err
	}

	// The earlier versions go through git from a folder of their own, so that they get the same line ends and filters.
	originals := scratch.Repo
	originals.Dir = filepath.Join(scratch.Temp, "originals")
	if originals.GitDir, err = scratch.Run(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return c, err
	}
	if err := os.MkdirAll(filepath.Join(originals.Dir, prefix), 0o700); err != nil {
		return c, err
	}
	if err := w.Snapshot.WriteOriginals(ctx, proved, filepath.Join(originals.Dir, prefix)); err != nil {
		return c, err
	}
	c.before, err = stageAndRead(ctx, originals, c.paths)
	return c, err
}

func stageAndRead(ctx context.Context, repo git.Repo, paths []string) (index, error) {
	if err := repo.Stage(ctx, paths); err != nil {
		return nil, err
	}
	return readIndex(ctx, repo)
}

// applyTo returns the entries of target that the change alters.
func (c change) applyTo(ctx context.Context, target index) (index, error) {
	altered := index{}
	var entangled []string
	for _, path := range c.paths {
		switch merged, ok := c.merge(ctx, target[path], c.before[path], c.after[path]); {
		case !ok:
			entangled = append(entangled, path)
		case merged != target[path]:
			altered[path] = merged
		}
	}
	if len(entangled) > 0 {
		return nil, cmp.Or(ctx.Err(), refusal.New("the Goal's changes cannot be parted from what you had uncommitted in %s. "+
			"Nothing was committed; commit those files by hand, then run /goal commit for the rest", worktree.ListFiles(entangled)))
	}
	return altered, nil
}

// merge makes to target the change that led from before to after.
func (c change) merge(ctx context.Context, target, before, after entry) (merged entry, ok bool) {
	switch none := (entry{}); {
	case before == after, target == after:
		return target, true
	case target == before:
		return after, true
	case target == none, before == none, after == none:
		return none, false
	}
	merged.mode = target.mode
	if before.mode != after.mode {
		merged.mode = after.mode
	}
	args := []string{"merge-file", "--stdout", "--quiet"}
	for i, e := range []entry{target, before, after} {
		file := filepath.Join(c.scratch.Temp, []string{"target", "before", "after"}[i])
		data, err := c.scratch.Feed(ctx, "", "cat-file", "blob", e.id)
		if err != nil || os.WriteFile(file, []byte(data), 0o600) != nil {
			return merged, false
		}
		args = append(args, file)
	}
	text, err := c.scratch.Feed(ctx, "", args...)
	if err != nil {
		return merged, false
	}
	id, err := c.scratch.Feed(ctx, text, "hash-object", "-w", "--no-filters", "--stdin")
	if err != nil {
		return merged, false
	}
	merged.id = id[:len(target.id)]
	return merged, true
}
