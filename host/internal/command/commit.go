package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/commit"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/receipt"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/host/internal/worktree"
)

// commitTask is /goal commit. It is a task, so that no turn changes a file meanwhile.
func commitTask(ctx context.Context, j *job.Job) error { return Commit(ctx, j.Parts) }

func needVerified(g *goal.Goal) error {
	switch {
	case g == nil:
		return refusal.Of(goal.ErrNone)
	case g.Status != goal.Complete:
		return refusal.New("only a verified Goal is committed, and this one is %s; /goal resume continues it", g.Status)
	}
	return nil
}

// awaitsCommit reports whether the Goal is verified, in a worktree of qed's, and not yet on its branch.
func awaitsCommit(ctx context.Context, p job.Parts) bool {
	g, lease := p.Ledger.Goal(), p.Project.Worktree
	return lease != nil && needVerified(g) == nil && !commit.IsOnBranch(ctx, lease.Worktree, g.ID)
}

// OverdueCommit returns the task of /goal commit if the Goal's own commit has failed or was cut off, and otherwise nil.
func OverdueCommit(ctx context.Context, p job.Parts) job.Task {
	g, lease := p.Ledger.Goal(), p.Project.Worktree
	if lease == nil || needVerified(g) != nil || !commit.IsOverdue(ctx, lease.Worktree, g.ID) {
		return nil
	}
	return commitTask
}

// Commit commits the work of the verified Goal, and says how to go on from there.
func Commit(ctx context.Context, p job.Parts) error {
	work, err := verifiedWork(p)
	if err != nil {
		return err
	}
	var result commit.Result
	lease := p.Project.Worktree
	if lease != nil {
		result, err = commit.InWorktree(ctx, lease.Worktree, work)
	} else {
		result, err = commit.InPlace(ctx, work)
	}
	if err != nil {
		return fmt.Errorf("the Goal is verified, but not committed: %w", err)
	}
	if result.Unsigned != nil {
		p.Ledger.Notify("The commit is not signed (" + result.Unsigned.Error() + "). `git commit --amend --no-edit` signs it.")
	}
	if len(result.LeftOut) > 0 {
		p.Ledger.Notify("These files were no part of the proof, and are not in the commit: " + worktree.ListFiles(result.LeftOut))
	}
	p.Ledger.Print("%s", describeCommit(result, lease))
	return nil
}

func verifiedWork(p job.Parts) (work commit.Work, err error) {
	view := p.Ledger.View()
	g := view.State.Goal
	if err := needVerified(g); err != nil {
		return work, err
	}
	work = commit.Work{Goal: g.ID, Dir: p.Dir.Path}
	message, err := receipt.CommitMessage(receipt.Facts{Goal: g, Evidence: view.Evidence, Workspace: p.Dir.Path})
	if err != nil {
		return work, err
	}
	work.Message = p.Ledger.Mask(message)
	verdict, _, err := view.Evidence.Verdict()
	if verdict != nil {
		work.Proof = workspace.Proof{Fingerprint: verdict.Judgement.Fingerprint, At: verdict.At}
	}
	work.Snapshot, _ = view.Baseline.Snapshot() // A worktree can be committed without one.
	return work, err
}

func describeCommit(result commit.Result, lease *worktree.Lease) string {
	if result.ID == "" {
		return "The Goal left nothing to commit."
	}
	const abbreviated = 10
	id := result.ID[:abbreviated]
	done := "Committed " + id
	if result.Earlier {
		done = "The Goal is already committed as " + id
	}
	if lease == nil {
		return done + ". To review it: git show " + id
	}
	return strings.Join([]string{
		done + " to the branch " + lease.Branch() + ". Nothing was pushed. In your checkout:",
		"  Review:   git diff " + result.Base[:abbreviated] + ".." + lease.Branch(),
		"  Merge:    git merge " + lease.Branch(),
		"  Clean up: qed worktrees remove " + lease.Name,
	}, "\n")
}
