package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// A Project is a repository, seen from the folder in which qed was started.
type Project struct {
	// checkout is the working tree that holds that folder. It may itself be a worktree.
	checkout git.Repo
	common   string
	prefix   string
	// root is the main checkout, and folder holds its worktrees.
	root, folder string
}

// FindProject refuses a folder that is in no git repository.
func FindProject(ctx context.Context, home, dir string) (*Project, error) {
	if w := Locate(home, dir).Worktree; w != nil {
		r, err := w.read()
		return &Project{
			checkout: git.Repo{Dir: w.Root(), GitDir: r.GitDir}, common: r.Common,
			prefix: strings.TrimPrefix(dir, w.Root()), root: ProjectOf(home, w.Root()), folder: w.folder,
		}, err
	}
	c, err := git.Find(ctx, dir)
	if err != nil {
		return nil, refusal.New("a worktree needs a git repository, and %s is in none that can be used (%w)", dir, err)
	}
	root := ProjectOf(home, c.Root)
	return &Project{checkout: git.Repo{Dir: c.Root}, common: c.Common, prefix: c.Prefix, root: root, folder: folderFor(home, root)}, nil
}

// Worktree names one of the project's worktrees.
func (p *Project) Worktree(name string) *Worktree { return &Worktree{Name: name, folder: p.folder} }

// Dir is the folder of the named worktree that answers to the one in which qed was started.
func (p *Project) Dir(name string) string { return filepath.Join(p.folder, name, p.prefix) }

// HasBranch reports whether the worktree's branch exists.
func (p *Project) HasBranch(ctx context.Context, w *Worktree) bool {
	return p.checkout.Resolve(ctx, w.ref()) != ""
}

// HasCommitsOf reports whether the worktree's branch has every commit of the revision base.
func (p *Project) HasCommitsOf(ctx context.Context, w *Worktree, base string) bool {
	return p.checkout.Do(ctx, "merge-base", "--is-ancestor", base, w.ref()) == nil
}

// Holds reports whether dir is in one of the project's worktrees.
func (p *Project) Holds(dir string) bool { return strings.HasPrefix(dir, p.folder+"/") }

// Prepared is a worktree that is ready for a session.
type Prepared struct {
	*Worktree
	// Dir is the folder to work in.
	Dir string
	// New means that neither the worktree nor its branch was there before.
	New bool
	// Notices are for the user.
	Notices []string
}

// Prepare returns to the named worktree, or makes it. A new branch starts from the revision base, or from HEAD if that is "".
func (p *Project) Prepare(ctx context.Context, name, base string) (*Prepared, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	out := &Prepared{Worktree: p.Worktree(name), Dir: p.Dir(name)}
	err := out.edit(ctx, func(e *edit) error {
		switch {
		case e.Ready && exists(e.Root()) && pointsBack(e.GitDir, e.Root()):
			out.notef("Back in the worktree %s, on the branch %s: %s", name, e.Branch(), out.Dir)
			if base != "" && !p.HasCommitsOf(ctx, out.Worktree, base) {
				out.notef("The branch %s lacks the latest commits of %s; merge them in the worktree if its Goal needs them.", e.Branch(), base)
			}
			return nil
		case exists(e.Root()) && (e.Ready || e.Version == 0):
			return refusal.New("%s is no longer a worktree of this repository. Its files are untouched: move it away, or choose another name", e.Root())
		}
		// The folder was deleted by hand, or qed was killed while it made it.
		if e.Version != 0 {
			if err := errors.Join(e.saveSandbox(ctx), e.discard()); err != nil {
				return err
			}
		}
		return p.create(ctx, e, base, out)
	})
	if err != nil {
		return nil, err
	}
	// The folder is not there if nothing in it has been committed.
	return out, os.MkdirAll(out.Dir, 0o777)
}

func (p *Prepared) notef(format string, args ...any) {
	p.Notices = append(p.Notices, fmt.Sprintf(format, args...))
}

func (p *Project) create(ctx context.Context, e *edit, base string, out *Prepared) error {
	// Looking at the checkout takes about as long as filling the worktree, so the two run side by side.
	var uncommitted, named []string
	var namingErr error
	var looking sync.WaitGroup
	defer looking.Wait()
	looking.Go(func() { uncommitted, _ = changedFiles(ctx, p.checkout, "normal") })
	looking.Go(func() { named, namingErr = e.toInclude(ctx, p.checkout) })

	checkout := p.checkout
	checkout.Lock = e.lock
	// With no workers named, git fills the folder on every core.
	add := []string{"-c", "checkout.workers=0", "worktree", "add", "--quiet"}
	tip := checkout.Resolve(ctx, e.ref())
	out.New = tip == ""
	if out.New {
		tip = checkout.Resolve(ctx, cmp.Or(base, "HEAD")+"^{commit}")
		if tip == "" {
			return refusal.New("a worktree starts from a commit, and %s has none; commit something first", cmp.Or(base, p.checkout.Dir))
		}
		add = append(add, "-b", e.Branch(), e.Root(), tip)
	} else {
		add = append(add, e.Root(), e.Branch())
		// What the branch has already is a part of what there is to review.
		if fork, err := checkout.Run(ctx, "merge-base", cmp.Or(base, "HEAD"), tip); err == nil {
			tip = fork
		}
	}

	e.record = record{Common: p.common, Base: tip}
	if !exists(projectFile(p.folder)) {
		if err := replaceFile(projectFile(p.folder), []byte(p.root)); err != nil {
			return err
		}
	}
	if err := e.save(); err != nil {
		return err
	}
	if err := checkout.Do(ctx, add...); err != nil {
		return errors.Join(refusal.New("cannot make the worktree %s: %w", e.Name, err), e.discard())
	}
	e.GitDir = gitDirOf(e.Root())
	if out.New {
		out.notef("Made the worktree %s, on the new branch %s from %s: %s", e.Name, e.Branch(), cmp.Or(base, tip[:7]), out.Dir)
	} else {
		out.notef("Made the worktree %s, on the existing branch %s: %s", e.Name, e.Branch(), out.Dir)
	}

	e.addSubmodules(ctx, e.repo(), p.checkout.Dir, out)
	looking.Wait()
	copied, err := e.include(ctx, p.checkout, named)
	if err = errors.Join(namingErr, err); err != nil {
		return errors.Join(fmt.Errorf("cannot copy what %s names: %w", includeFile, err), e.discard())
	}
	if len(copied) > 0 {
		out.notef("Copied by %s: %s", includeFile, ListFiles(copied))
	}
	if left := slices.DeleteFunc(uncommitted, func(path string) bool { return slices.Contains(e.Included, path) }); len(left) > 0 {
		out.notef("Left behind, since they are not committed: %s", ListFiles(left))
	}
	e.Ready = true
	return cmp.Or(ctx.Err(), e.save())
}

// changedFiles lists what is staged, modified or untracked. untracked is git's mode: no, normal or all.
// A submodule counts only by its commit: looking inside would run git under whatever .git the model left there.
func changedFiles(ctx context.Context, repo git.Repo, untracked string) ([]string, error) {
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=" + untracked}
	if repo.GitDir != "" {
		args = append(args, "--ignore-submodules=dirty")
	}
	entries, err := repo.List(ctx, args...)
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	return entries, err
}

// ListFiles names the first few of paths on one line.
func ListFiles(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = plain.Line(path, 120)
	}
	return plain.List(names, 10)
}
