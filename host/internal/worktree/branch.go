package worktree

import (
	"context"
	"errors"
	"os"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
)

// A Branch is a worktree's branch, while no other process of qed's can move it.
type Branch struct {
	// Repo runs git on the worktree's files.
	Repo git.Repo
	// Tip is the branch's commit, and Base is the one that it started from.
	Tip, Base string
	// Included are files that were copied from the user's checkout, and must not be committed.
	Included []string
	// Submodules maps the path of each to its repository.
	Submodules map[string]git.Repo
}

// Advance moves the branch to the commit that next returns, and leaves every file as it is.
// If next returns none, the branch stays where it is.
func (w *Worktree) Advance(ctx context.Context, next func(Branch) (commit string, err error)) error {
	return w.edit(ctx, func(e *edit) error {
		if err := e.bringHome(ctx); err != nil {
			return err
		}
		repo := e.repo()
		b := Branch{Repo: repo, Tip: repo.Resolve(ctx, e.ref()), Base: e.Base, Included: e.Included, Submodules: map[string]git.Repo{}}
		if b.Tip == "" {
			return errors.Join(ctx.Err(), refusal.New("the branch %s is gone", e.Branch()))
		}
		for _, s := range e.Submodules {
			b.Submodules[s.Path] = e.submoduleRepo(s)
		}
		commit, err := next(b)
		if err != nil || commit == "" {
			return err
		}
		// Stopping between these steps would leave the index at odds with the branch.
		ctx := context.WithoutCancel(ctx)
		if err := repo.ResetIndex(ctx, commit); err != nil {
			return err
		}
		for _, args := range [][]string{
			{"symbolic-ref", "HEAD", e.ref()},
			{"update-ref", "-m", "qed: a verified Goal", e.ref(), commit, b.Tip},
		} {
			if err := repo.Do(ctx, args...); err != nil {
				return err
			}
		}
		if e.Shared == "" {
			return nil
		}
		return e.fillSandbox(ctx)
	})
}

// HasMessage reports whether a commit that the branch has gained has text in its message.
func (w *Worktree) HasMessage(ctx context.Context, text string) bool {
	r, _ := w.read() // With no record, git fails below.
	common := git.Repo{Dir: w.folder, GitDir: r.Common}
	id, _ := common.Run(ctx, "rev-list", "-1", "--fixed-strings", "--grep="+text, r.Base+".."+w.ref(), "--")
	return id != ""
}

// NoteDue records that the Goal with this id is to be committed if it is complete. The branch alone cannot tell that,
// since a Goal may leave nothing to commit, and the user may rewrite its commit.
func (w *Worktree) NoteDue(goal string) error { return replaceFile(w.state(".due"), []byte(goal)) }

// IsDue reports whether NoteDue has named the Goal, with no ClearDue since.
func (w *Worktree) IsDue(goal string) bool { return firstLine(w.state(".due")) == goal }

// ClearDue takes NoteDue back.
func (w *Worktree) ClearDue() error { return os.RemoveAll(w.state(".due")) }
