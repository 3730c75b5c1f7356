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
	Items   []*Item
	// Parallel is how many run at a time.
	Parallel int
	// Stack starts each from the branch of the one before, and stops at the first that is not verified.
	Stack bool
	// Flags are given to each Goal's process.
	Flags []string
	// InBackground runs each Goal as a background session, which waits for an answer where a headless one would deny.
	InBackground bool
	// Tell shows a line of progress. It is called from several goroutines.
	Tell func(item *Item, text string)
	// Settings say which model the Goals have, and so whether they can share its plugin.
	Settings *settings.Settings

	plugin *plugins.Shared
}

// An Outcome is what became of an item.
type Outcome struct {
	*Item
	// Session is zero if its Goal was never set.
	Session journal.Listing
	// Branch is empty if there is none.
	Branch string
	// In a stack, Holds or Lacks is the branch before this one. It is Lacks if that has commits which Branch has not,
	// as it does when an earlier Goal has been changed and run again.
	Holds, Lacks string
	// Err is why it did not start, did not go on, or was not committed.
	Err error
}

// Verified reports whether the Goal is complete and its work is safe on its branch.
func (o Outcome) Verified() bool {
	return o.Session.Goal != nil && o.Session.Goal.Status == goal.Complete && o.Err == nil
}

// pollInterval is how often the sessions are read for progress.
const pollInterval = time.Second

// Claim marks the items as this process's, and returns at once. An item that another batch has is only watched.
func (b *Batch) Claim() {
	for _, item := range b.Items {
		item.release = b.Project.Worktree(item.Name).Claim()
	}
}

// Run returns an outcome for each item, in order. Once ctx is cancelled it starts no more.
func (b *Batch) Run(ctx context.Context) []Outcome {
	if min(b.Parallel, len(b.Items)) > 1 {
		b.plugin = plugins.Share(b.Settings)
		defer b.plugin.Close()
	}
	var all sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { b.watch(watching) })
	defer watcher.Wait()
	defer stopWatching()

	outcomes := make([]Outcome, len(b.Items))
	slots := make(chan struct{}, b.Parallel)
	base, broken := "", false
	for i, item := range b.Items {
		slots <- struct{}{}
		if b.Stack && i > 0 {
			broken = broken || !outcomes[i-1].Verified()
			// The branch is gone if it has been merged and removed.
			base = cmp.Or(outcomes[i-1].Branch, base)
		}
		from, start := base, !broken && ctx.Err() == nil
		all.Go(func() {
			defer func() { <-slots }()
			outcomes[i] = b.finish(ctx, item, from, start)
		})
	}
	all.Wait()
	return outcomes
}

// finish takes an item as far as it will go. Unless start, it only says where the item stands.
func (b *Batch) finish(ctx context.Context, item *Item, base string, start bool) Outcome {
	var err error
	if start {
		err = b.work(ctx, item, base)
	}
	if item.release != nil {
		item.release()
	}
	out := Outcome{Item: item, Session: b.session(item), Err: err}
	tree := b.Project.Worktree(item.Name)
	if b.Project.HasBranch(context.WithoutCancel(ctx), tree) {
		out.Branch = tree.Branch()
	}
	switch {
	case base == "" || out.Branch == "":
	case b.Project.HasCommitsOf(context.WithoutCancel(ctx), tree, base):
		out.Holds = base
	default:
		out.Lacks = base
	}
	if start {
		b.Tell(item, out.Summary())
	}
	return out
}

func (b *Batch) work(ctx context.Context, item *Item, base string) error {
	watched, err := b.awaitOthers(ctx, item)
	if err != nil {
		return err
	}
	session := b.session(item)
	g := session.Goal
	if g != nil && g.Status == goal.Complete {
		if !watched {
			b.Tell(item, "skipped, as it is complete")
		}
		return b.commit(ctx, item, session)
	}
	// A Goal that stopped while it was watched has had its run.
	if watched && g != nil && g.Status != goal.Active {
		return nil
	}

	prepared, err := b.Project.Prepare(ctx, item.Name, base)
	if err != nil {
		return err
	}
	for _, notice := range prepared.Notices {
		b.Tell(item, notice)
	}
	command := goal.Line{Verb: goal.VerbSet, File: item.File}
	if g == nil {
		b.Tell(item, "started")
	} else {
		b.Tell(item, "resumed")
		command = goal.Line{Verb: goal.VerbResume}
		if g.Status == goal.UsageLimited {
			command.Limits = item.Line.Limits // The user may have raised them in the file.
		}
	}
	if err := b.send(ctx, item, session.ID, command.String()); err != nil || ctx.Err() != nil {
		return err
	}
	return b.commit(ctx, item, b.session(item))
}

// awaitOthers waits while another batch has the item, or any process is at work on its Goal, and reports whether it did.
func (b *Batch) awaitOthers(ctx context.Context, item *Item) (waited bool, err error) {
	for ; ; waited = true {
		if item.release == nil {
			item.release = b.Project.Worktree(item.Name).Claim()
		}
		// Finding the session reads a line of every session, so that is left until the item has been claimed.
		if item.release != nil {
			if session := b.session(item); !session.Held || remote.Peek(b.Home, session.ID) == remote.Idle {
				return waited, nil
			}
		}
		if !waited {
			b.Tell(item, "another qed has it; waiting for that")
		}
		select {
		case <-ctx.Done():
			return waited, context.Cause(ctx)
		case <-time.After(pollInterval / 10):
		}
	}
}

// commit makes sure of a complete Goal's commit. It finishes one that was verified just before a crash, or whose commit failed.
func (b *Batch) commit(ctx context.Context, item *Item, session journal.Listing) error {
	tree := b.Project.Worktree(item.Name)
	if session.Goal == nil || session.Goal.Status != goal.Complete || !tree.Exists() || commit.IsOnBranch(ctx, tree, session.Goal.ID) {
		return nil
	}
	return b.send(ctx, item, session.ID, "/goal commit")
}

// session returns the newest session of the item's worktree that had a Goal, if that Goal is the file's.
func (b *Batch) session(item *Item) journal.Listing {
	sessions, _ := journal.Newest(b.Home, journal.In(b.Project.Dir(item.Name))) // Starting the Goal will meet the same error.
	for l := range sessions {
		if l.Workspace == "" || !l.HadGoal {
			continue
		}
		if l.Held && l.Setting != "" || l.Setting == "" && item.describes(l) {
			return l
		}
		break
	}
	return journal.Listing{}
}

// describes reports whether the session's Goal is the one in the file. If the file has been changed, it is a new Goal.
func (item *Item) describes(l journal.Listing) bool {
	g, file := l.Goal, item.Line
	switch {
	case g == nil:
		return false
	case g.Revision > 1 && l.Updated.After(item.saved):
		return true // The user edited the Goal itself, after they last saved the file.
	}
	return g.Objective == file.Objective && g.Fresh == file.Fresh &&
		slices.Equal(g.Checks, file.Checks) && slices.Equal(g.Protect, file.Protect) && slices.Equal(g.Setup, file.Setup)
}
