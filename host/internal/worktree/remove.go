package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
)

// A Status describes a worktree.
type Status struct {
	*Worktree
	InUse bool
	// Unmerged counts the commits of its branch that are on no branch but qed's own.
	Unmerged int
	// Uncommitted are the files that are changed or untracked.
	Uncommitted []string
	// Problem says why the counts are unknown, if they are.
	Problem string
}

// List describes the project's worktrees, by name.
func (p *Project) List(ctx context.Context) (list []Status) {
	for _, w := range recordedIn(p.folder) {
		status := Status{Worktree: w}
		err := w.edit(ctx, func(e *edit) (err error) {
			status, err = e.status(ctx)
			return err
		})
		if err != nil {
			status.Problem = err.Error()
		}
		list = append(list, status)
	}
	return list
}

func (e *edit) status(ctx context.Context) (s Status, err error) {
	s = Status{Worktree: e.Worktree, InUse: e.inUse()}
	if err := e.settle(ctx); err != nil {
		return s, err
	}
	if s.Unmerged, err = e.unmerged(ctx); err != nil {
		return s, err
	}
	switch {
	case !e.Ready:
		s.Problem = "it was never finished"
	case !exists(e.Root()):
		s.Problem = "its folder is gone"
	default:
		s.Uncommitted, err = changedFiles(ctx, e.repo(), "all")
		s.Uncommitted = slices.DeleteFunc(s.Uncommitted, func(path string) bool { return slices.Contains(e.Included, path) })
	}
	return s, err
}

// unmerged leaves out qed's other branches, since each of a stack holds the commits of those before it.
func (e *edit) unmerged(ctx context.Context) (int, error) {
	if e.common().Resolve(ctx, e.ref()) == "" {
		return 0, ctx.Err()
	}
	count, err := e.common().Run(ctx, "rev-list", "--count", e.ref(), "--not",
		"--exclude="+branchPrefix+"*", "--branches", "--exclude=*/"+branchPrefix+"*", "--remotes", "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// A Loss is what a worktree holds that is nowhere else.
type Loss struct {
	// Saved are uncommitted files, which go into a commit of their own before they are removed.
	Saved []string
	// Deleted is what no commit can hold: ignored files, other repositories, and work in submodules.
	Deleted []string
}

func (l Loss) equal(other Loss) bool {
	return slices.Equal(l.Saved, other.Saved) && slices.Equal(l.Deleted, other.Deleted)
}

// An Unconfirmed is the refusal to remove a worktree that holds more than the caller agreed to.
type Unconfirmed struct{ Loss Loss }

func (Unconfirmed) Error() string { return "the worktree holds work that is not committed" }

// ErrInUse is wrapped by the refusal to remove a worktree that has a lease.
var ErrInUse = errors.New("a session is working")

// Removed says what is left of a worktree.
type Removed struct {
	// BranchKept means that the branch is not merged, or is checked out elsewhere.
	BranchKept bool
	// SavedRefs hold what was uncommitted or on no branch, from this removal and earlier ones of the same name.
	SavedRefs []string
}

// Remove removes the named worktree if what would be lost is exactly agreed, and otherwise returns an [Unconfirmed].
func (p *Project) Remove(ctx context.Context, name string, agreed Loss) (out Removed, err error) {
	if err := CheckName(name); err != nil {
		return out, err
	}
	err = p.Worktree(name).edit(ctx, func(e *edit) error {
		switch {
		case e.Version == 0:
			return refusal.New("this project has no worktree named %s; `qed worktrees` lists them", name)
		case e.inUse():
			return refusal.New("%w in the worktree %s; `qed sessions` shows which", ErrInUse, name)
		case e.Ready && exists(filepath.Join(e.GitDir, "locked")):
			return refusal.New("the worktree %s is locked; `git worktree unlock %s` unlocks it", name, e.Root())
		}
		if err := e.saveSandbox(ctx); err != nil {
			return err
		}
		if e.Ready && exists(e.Root()) {
			loss, err := e.loss(ctx, p.root)
			if err != nil {
				return refusal.New("cannot tell what %s holds, so it is untouched: %w", e.Root(), err)
			}
			if !loss.equal(Loss{}) && !loss.equal(agreed) {
				return Unconfirmed{loss}
			}
			if err := e.saveFiles(ctx, loss.Saved); err != nil {
				return fmt.Errorf("nothing was removed, because the uncommitted files could not be saved: %w", err)
			}
		}
		unmerged, err := e.unmerged(ctx)
		if err != nil {
			return err
		}
		common := e.common()
		if err := e.discard(); err != nil {
			return err
		}
		if unmerged == 0 {
			// Git refuses if the user has the branch checked out, and it then stays.
			_ = common.Do(ctx, "branch", "--delete", "--force", e.Branch())
		}
		out.BranchKept = common.Resolve(ctx, e.ref()) != ""
		saved, err := common.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/qed/saved/"+name+"/")
		out.SavedRefs = strings.Fields(saved)
		return err
	})
	return out, err
}

// loss passes over an untracked file that the checkout has too, as it has what .worktreeinclude copied.
func (e *edit) loss(ctx context.Context, checkout string) (loss Loss, err error) {
	// The real index may have flags that hide a change from git's status.
	scratch, err := git.NewScratch(ctx, e.repo())
	if err != nil {
		return loss, err
	}
	defer scratch.Close()
	changed, err := changedFiles(ctx, scratch.Repo, "all")
	if err != nil {
		return loss, err
	}
	ignored, err := ignoredFiles(ctx, e.repo())
	if err != nil {
		return loss, err
	}
	for _, path := range changed {
		if strings.HasSuffix(path, "/") || slices.Contains(e.Included, path) {
			ignored = append(ignored, path)
		} else {
			loss.Saved = append(loss.Saved, path)
		}
	}
	loss.Deleted = slices.DeleteFunc(ignored, func(path string) bool { return isCopied(e.Root(), checkout, path) })

	links, err := e.repo().List(ctx, "ls-files", "-z", "--stage")
	for _, entry := range links {
		_, path, _ := strings.Cut(entry, "\t")
		known := slices.ContainsFunc(e.Submodules, func(s submodule) bool { return s.Path == path })
		if strings.HasPrefix(entry, "160000") && !known && !isCopied(e.Root(), checkout, path) {
			loss.Deleted = append(loss.Deleted, path+"/")
		}
	}
	for _, s := range e.Submodules {
		if holdsWork(ctx, e.submoduleRepo(s), filepath.Join(checkout, s.Path)) {
			loss.Deleted = append(loss.Deleted, s.Path+"/")
		}
	}
	return loss, err
}

func ignoredFiles(ctx context.Context, repo git.Repo) ([]string, error) {
	return repo.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// holdsWork reports whether a submodule has files or commits that its copy in the folder source lacks, or may have.
func holdsWork(ctx context.Context, repo git.Repo, source string) bool {
	changed, changedErr := changedFiles(ctx, repo, "normal")
	ignored, ignoredErr := ignoredFiles(ctx, repo)
	commits, commitsErr := repo.Run(ctx, "rev-list", "--all", "--not", "--remotes")
	missing, missingErr := git.Repo{Dir: source}.Missing(ctx, strings.Fields(commits))
	return errors.Join(changedErr, ignoredErr, commitsErr, missingErr) != nil || len(changed)+len(ignored)+len(missing) > 0
}

// isCopied reports whether every file at or below path is the same in the folders root and other.
func isCopied(root, other, path string) bool {
	return filepath.WalkDir(filepath.Join(root, path), func(ours string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || sameFile(ours, other+strings.TrimPrefix(ours, root)) {
			return err
		}
		return fs.ErrNotExist
	}) == nil
}

// sameFile takes a large file for a different one, rather than read it.
func sameFile(a, b string) bool {
	const largest = 64 << 20
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || infoA.Mode().Type() != infoB.Mode().Type() || infoA.Size() != infoB.Size() {
		return false
	}
	if !infoA.Mode().IsRegular() {
		targetA, errA := os.Readlink(a)
		targetB, errB := os.Readlink(b)
		return errA == nil && errB == nil && targetA == targetB
	}
	if infoA.Size() > largest {
		return false
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

// saveFiles keeps the named files, and what is staged, as commits on top of HEAD. It also keeps a HEAD that is on no branch.
func (e *edit) saveFiles(ctx context.Context, paths []string) error {
	repo := e.repo()
	commit := repo.Resolve(ctx, "HEAD")
	if len(paths) == 0 {
		if loose, err := repo.Run(ctx, "rev-list", "-1", "HEAD", "--not", "--branches", "--"); loose == "" {
			return err
		}
		return repo.Do(ctx, "update-ref", e.savedRef(commit), commit)
	}
	scratch, err := git.NewScratch(ctx, repo)
	if err != nil {
		return err
	}
	defer scratch.Close()
	// An index with conflicts makes no tree. Its versions are those of other commits, so nothing is lost with it.
	if staged, err := scratch.Run(ctx, "write-tree"); err == nil && staged != repo.Resolve(ctx, "HEAD^{tree}") {
		if commit, err = repo.Commit(ctx, staged, commit, "What was staged in the worktree "+e.Name); err != nil {
			return err
		}
	}
	if err := scratch.Stage(ctx, paths); err != nil {
		return err
	}
	tree, err := scratch.Run(ctx, "write-tree")
	if err == nil {
		commit, err = repo.Commit(ctx, tree, commit, "What was uncommitted in the worktree "+e.Name)
	}
	if err != nil {
		return err
	}
	return repo.Do(ctx, "update-ref", e.savedRef(commit), commit)
}

// discard deletes all that there is of the worktree but its branch.
// The folder goes out of sight in one step, so that a crash cannot leave what looks like a worktree with files deleted.
func (e *edit) discard() error {
	trash := e.state(".trash")
	if err := removeAll(trash); err != nil {
		return err
	}
	if err := os.Rename(e.Root(), trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// `git worktree prune` would also take the user's own worktrees, if their disk is not mounted.
	others, _ := os.ReadDir(filepath.Join(e.Common, "worktrees"))
	doomed := []string{trash, e.sandboxDir()}
	for _, other := range others {
		if gitDir := filepath.Join(e.Common, "worktrees", other.Name()); pointsBack(gitDir, e.Root()) {
			doomed = append(doomed, gitDir)
		}
	}
	for _, path := range append(doomed, e.state(".due"), e.state(".lock"), e.state(".json")) {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	e.record = record{}
	return nil
}

// removeAll also removes read-only folders, such as those of Go's module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this fails to allow.
		}
		return nil
	})
	return os.RemoveAll(path)
}
