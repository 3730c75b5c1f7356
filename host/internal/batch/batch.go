// Package batch runs Goal files, each in a worktree and a process of its own. It keeps no state: what has been done is
// read from the sessions and the branches, so running a batch again carries on from wherever it stopped.
package batch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/commit"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// A Batch is Goal files that have been checked, and how to run them.
type Batch struct {
	Home    string
	Project *worktree.Project
	Jobs    []*Job
	// Parallel is how many run at a time.
	Parallel int
	// Stack starts each from the branch of the one before, and stops at the first that is not verified.
	Stack bool
	// Flags are given to each Goal's process.
	Flags []string
	// InBackground runs each Goal as a background session, which waits for an answer where a headless one would deny.
	InBackground bool
	// Tell shows a line of progress. It is called from several goroutines.
	Tell func(job *Job, text string)
	// Settings say which model the Goals have, and so whether they can share its plugin.
	Settings *settings.Settings

	plugin *plugins.Shared
}

// An Outcome is what became of a job.
type Outcome struct {
	*Job
	// Session is zero if its Goal was never set.
	Session journal.Listing
	// Branch is empty if there is none.
	Branch string
	// Err is why it did not start, did not go on, or was not committed.
	Err error
}

// Verified reports whether the Goal is complete and its work is safe on its branch.
func (o Outcome) Verified() bool {
	return o.Session.Goal != nil && o.Session.Goal.Status == goal.Complete && o.Err == nil
}

// pollInterval is how often the sessions are read for progress.
const pollInterval = time.Second

// Claim marks the jobs as this process's, and returns at once. A job that another batch has is only watched.
func (b *Batch) Claim() {
	for _, job := range b.Jobs {
		job.release = b.Project.Worktree(job.Name).Claim()
	}
}

// Run returns an outcome for each job, in order. Once ctx is cancelled it starts no more.
func (b *Batch) Run(ctx context.Context) []Outcome {
	if min(b.Parallel, len(b.Jobs)) > 1 {
		b.plugin = plugins.Share(b.Settings)
		defer b.plugin.Close()
	}
	var all sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { b.watch(watching) })
	defer watcher.Wait()
	defer stopWatching()

	outcomes := make([]Outcome, len(b.Jobs))
	slots := make(chan struct{}, b.Parallel)
	base, broken := "", false
	for i, job := range b.Jobs {
		slots <- struct{}{}
		if b.Stack && i > 0 {
			broken = broken || !outcomes[i-1].Verified()
			// The branch is gone if it has been merged and removed.
			base = cmp.Or(outcomes[i-1].Branch, base)
		}
		from, start := base, !broken && ctx.Err() == nil
		all.Go(func() {
			defer func() { <-slots }()
			outcomes[i] = b.finish(ctx, job, from, start)
		})
	}
	all.Wait()
	return outcomes
}

// finish takes a job as far as it will go. Unless start, it only says where the job stands.
func (b *Batch) finish(ctx context.Context, job *Job, base string, start bool) Outcome {
	var err error
	if start {
		err = b.work(ctx, job, base)
	}
	if job.release != nil {
		job.release()
	}
	out := Outcome{Job: job, Session: b.session(job), Err: err}
	tree := b.Project.Worktree(job.Name)
	if b.Project.HasBranch(context.WithoutCancel(ctx), tree) {
		out.Branch = tree.Branch()
	}
	if start {
		b.Tell(job, out.Summary())
	}
	return out
}

func (b *Batch) work(ctx context.Context, job *Job, base string) error {
	watched, err := b.awaitOthers(ctx, job)
	if err != nil {
		return err
	}
	session := b.session(job)
	g := session.Goal
	if g != nil && g.Status == goal.Complete {
		if !watched {
			b.Tell(job, "skipped, as it is complete")
		}
		return b.commit(ctx, job, session)
	}
	// A Goal that stopped while it was watched has had its run.
	if watched && g != nil && g.Status != goal.Active {
		return nil
	}

	prepared, err := b.Project.Prepare(ctx, job.Name, base)
	if err != nil {
		return err
	}
	for _, notice := range prepared.Notices {
		b.Tell(job, notice)
	}
	command := goal.Line{Verb: goal.VerbSet, File: job.File}
	if g == nil {
		b.Tell(job, "started")
	} else {
		b.Tell(job, "resumed")
		command = goal.Line{Verb: goal.VerbResume}
		if g.Status == goal.UsageLimited {
			command.Limits = job.Line.Limits // The user may have raised them in the file.
		}
	}
	if err := b.send(ctx, job, session.ID, command.String()); err != nil || ctx.Err() != nil {
		return err
	}
	return b.commit(ctx, job, b.session(job))
}

// awaitOthers waits while another batch has the job, or any process is at work on its Goal, and reports whether it did.
func (b *Batch) awaitOthers(ctx context.Context, job *Job) (waited bool, err error) {
	for ; ; waited = true {
		if job.release == nil {
			job.release = b.Project.Worktree(job.Name).Claim()
		}
		// Finding the session reads a line of every session, so that is left until the job has been claimed.
		if job.release != nil {
			if session := b.session(job); !session.Held || remote.Peek(b.Home, session.ID) == remote.Idle {
				return waited, nil
			}
		}
		if !waited {
			b.Tell(job, "another qed has it; waiting for that")
		}
		select {
		case <-ctx.Done():
			return waited, context.Cause(ctx)
		case <-time.After(pollInterval / 10):
		}
	}
}

// commit makes sure of a complete Goal's commit. It finishes one that was verified just before a crash, or whose commit failed.
func (b *Batch) commit(ctx context.Context, job *Job, session journal.Listing) error {
	tree := b.Project.Worktree(job.Name)
	if session.Goal == nil || session.Goal.Status != goal.Complete || !tree.Exists() || commit.IsOnBranch(ctx, tree, session.Goal.ID) {
		return nil
	}
	return b.send(ctx, job, session.ID, "/goal commit")
}

// session returns the newest session of the job's worktree that had a Goal, if that Goal is the file's.
func (b *Batch) session(job *Job) journal.Listing {
	sessions, _ := journal.Newest(b.Home, journal.In(b.Project.Dir(job.Name))) // Starting the Goal will meet the same error.
	for l := range sessions {
		if l.Workspace == "" || !l.HadGoal {
			continue
		}
		if l.Held && l.Setting != "" || l.Setting == "" && job.describes(l) {
			return l
		}
		break
	}
	return journal.Listing{}
}

// describes reports whether the session's Goal is the one in the file. If the file has been changed, it is a new Goal.
func (j *Job) describes(l journal.Listing) bool {
	g, file := l.Goal, j.Line
	switch {
	case g == nil:
		return false
	case g.Revision > 1 && l.Updated.After(j.saved):
		return true // The user edited the Goal itself, after they last saved the file.
	}
	return g.Objective == file.Objective && g.Fresh == file.Fresh &&
		slices.Equal(g.Checks, file.Checks) && slices.Equal(g.Protect, file.Protect) && slices.Equal(g.Setup, file.Setup)
}
