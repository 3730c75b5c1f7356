package checks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/fresh"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/workdir"
	"github.com/qed/qed/host/internal/workspace"
)

// A Copy is a fresh copy of the workspace to run the checks in. It must be closed.
type Copy struct {
	job     *job.Job
	files   *fresh.Copy
	checker *workdir.Checker
	// sum stands for the files that were copied and the set-up, which together are all that the checks run on.
	sum string
	// LeadingBack are the changed files that name the workspace by its absolute path.
	LeadingBack []string
}

// NewCopy copies what a commit would hold of the workspace, which is in the given state.
func NewCopy(ctx context.Context, j *job.Job, state workspace.State) (*Copy, error) {
	snapshot, err := j.Baseline.Snapshot()
	if err != nil {
		return nil, err
	}
	committable, changed, err := snapshot.Committable(ctx)
	if err != nil {
		return nil, err
	}
	if lease := j.Project.Worktree; lease != nil {
		committable = slices.DeleteFunc(committable, func(path string) bool { return lease.IsIncluded(j.Dir.Path + "/" + path) })
	}
	files, err := fresh.Make(ctx, j.Dir.Path, committable)
	if err != nil {
		return nil, err
	}
	return &Copy{
		job: j, files: files, checker: j.Dir.CheckerIn(files.Root, files.Dir, files.Environment),
		sum:         fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %q", state.Fingerprint, j.Goal.Setup))),
		LeadingBack: files.LeadingBack(changed),
	}, nil
}

// Close stops what is running in the copy, and removes it.
func (c *Copy) Close() {
	c.checker.Close()
	if err := c.files.Close(); err != nil {
		c.job.Ledger.Notify(err.Error())
	}
}

// SetUp runs the Goal's set-up commands until one fails, and describes that one.
// They run as they were written, so that one can fetch a file from the workspace on purpose.
func (c *Copy) SetUp(ctx context.Context) (failure string, err error) {
	for _, command := range c.job.Goal.Setup {
		results, err := c.round("setting up the fresh copy").run(ctx, c.checker, []string{command})
		if err != nil {
			return "", err
		}
		if !results[0].Passed() {
			return "The set-up " + results[0].describe(), nil
		}
	}
	return "", nil
}

// Run runs the checks. Whatever the set-up left running, such as a database, is still there for them.
func (c *Copy) Run(ctx context.Context) (Results, error) {
	r := c.round("in the fresh copy")
	r.rewrite = c.files.RedirectCheck
	return r.run(ctx, c.checker, c.job.Goal.Checks)
}

func (c *Copy) round(label string) round {
	return round{job: c.job, label: label, files: c.sum, inFreshCopy: true}
}

// Failed lists the checks that have failed in an earlier copy of the same files.
func (c *Copy) Failed() (commands []string) {
	index := c.job.Ledger.View().Evidence
	for _, run := range index.Runs(c.job.Goal.Checks) {
		if run.Failed && run.Files == c.sum {
			commands = append(commands, run.Command)
		}
	}
	return commands
}
