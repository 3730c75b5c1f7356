package roster

import (
	"fmt"
	"iter"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/settings"
)

// A Purpose is what a session is continued for, which decides what its user takes for the latest one.
type Purpose int

// The purposes.
const (
	// ToReturn opens the REPL or the Web Shell.
	ToReturn Purpose = iota
	// ToTalk sends a message, or sets a new Goal.
	ToTalk
	// ToLookAtGoal asks about the Goal.
	ToLookAtGoal
	// ToChangeGoal resumes, edits, commits, undoes or clears it.
	ToChangeGoal
)

// latestOfProject returns the session that --continue means. In a worktree that worktree's own sessions come first.
// A session whose worktree has been removed is passed over.
func latestOfProject(s *settings.Settings, purpose Purpose) (journal.Listing, error) {
	ofProject := OfProject(s)
	anywhere := func(workspace string) bool { return ofProject(workspace) && !worktree.IsRemoved(s.Home, workspace) }
	if s.Workspace == s.Project {
		return latest(s.Home, s.Workspace, purpose, anywhere)
	}
	return latest(s.Home, s.Workspace, purpose, journal.In(s.Workspace), anywhere)
}

// latest chooses, for a user in workspace, from the first of scopes that has any session.
func latest(home, workspace string, purpose Purpose, scopes ...journal.Scope) (journal.Listing, error) {
	for _, scope := range scopes {
		if purpose == ToLookAtGoal {
			if running := journal.Running(home, scope); len(running) > 0 {
				return preferring(running, workspace), nil
			}
		}
		sessions, err := journal.Newest(home, scope)
		if err != nil {
			return journal.Listing{}, err
		}
		if chosen := choose(sessions, purpose, workspace); chosen.ID != "" {
			return chosen, nil
		}
	}
	return journal.Listing{}, fmt.Errorf("%w to continue in %s; run without --continue to start one", journal.ErrNotFound, workspace)
}

// preferring returns the last of sessions that is in workspace, or else the last of all.
func preferring(sessions []journal.Listing, workspace string) journal.Listing {
	best := sessions[0]
	for _, l := range sessions {
		if l.Workspace == workspace || best.Workspace != workspace {
			best = l
		}
	}
	return best
}

// choose is given the sessions newest first. If it finds nothing better, it returns the newest.
func choose(sessions iter.Seq[journal.Listing], purpose Purpose, workspace string) journal.Listing {
	var newest, question journal.Listing
	for l := range sessions {
		if newest.ID == "" {
			newest = l
		}
		switch {
		case l.Held && l.Workspace != workspace:
			// A Goal that runs in a worktree is always the newest, and would hide all that the user does meanwhile.
		case purpose == ToTalk:
			return l
		case purpose != ToReturn:
			if l.HadGoal {
				return l
			}
		case !l.HadGoal && l.Messages <= 1:
			// A single question does not hide an unfinished Goal behind it.
			if question.ID == "" {
				question = l
			}
		case question.ID != "" && !l.Goal.IsUnfinished() && l.Setting == "":
			return question
		default:
			return l
		}
	}
	if question.ID != "" {
		return question
	}
	return newest
}
