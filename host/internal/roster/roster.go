// Package roster says which sessions a project has, across its worktrees, and which of them --continue means.
// It reads stored sessions and opens none.
package roster

import (
	"fmt"
	"slices"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/settings"
)

// A State says what a session's process is doing.
type State string

// The states.
const (
	// Running means that a process is at work in the session.
	Running State = "running"
	// Waiting means that the work is held up by a question to the user.
	Waiting State = "waiting"
	// Open means that a process has the session, and has nothing to do.
	Open State = "open"
	// Stopped means that no process has it.
	Stopped State = "stopped"
)

// An Entry describes a session. Its JSON form is a promise.
type Entry struct {
	ID        string    `json:"session_id"`
	Updated   time.Time `json:"updated"`
	State     State     `json:"state"`
	Title     string    `json:"title"`
	Workspace string    `json:"workspace"`
	// Worktree is the name of qed's own, and Branch is set in any worktree.
	Worktree string        `json:"worktree,omitempty"`
	Branch   string        `json:"branch,omitempty"`
	Goal     *goal.Summary `json:"goal"`
	// Stored is the Goal in full.
	Stored *goal.Goal `json:"-"`
}

// GoalStatus is for a table. A Goal that is stored as active, and that no process has, was stopped by a crash.
func (e Entry) GoalStatus() string {
	switch {
	case e.Goal == nil:
		return "-"
	case e.Goal.Status == goal.Active && e.State == Stopped:
		return "unfinished"
	}
	return string(e.Goal.Status)
}

// Spend is all that the Goal has used, its verifier's and subagents' tokens included. It is empty with no Goal.
func (e Entry) Spend() string { return e.spend("") }

// SpendInWords is Spend for a list that has no heading to say what is counted.
func (e Entry) SpendInWords() string { return e.spend(" tokens") }

func (e Entry) spend(unit string) string {
	g := e.Stored
	if g == nil {
		return ""
	}
	tokens := plain.Count(g.Tokens.Used+g.SideTokens.Used) + unit
	if cost := g.Cost(); cost.Nanos > 0 {
		return tokens + " · " + cost.String()
	}
	return tokens
}

// OfProject is the scope of the sessions that ran in the project's folder, in the main checkout or in any worktree.
func OfProject(s *settings.Settings) journal.Scope {
	return func(workspace string) bool {
		return workspace != "" && worktree.ProjectOf(s.Home, workspace) == s.Project
	}
}

const titleChars = 500

// List describes the sessions in scope, newest first, and counts the others.
func List(home string, scope journal.Scope) (entries []Entry, others int, err error) {
	listed, others, err := journal.List(home, scope)
	locations := map[string]worktree.Location{"": {}}
	for _, l := range listed {
		at, known := locations[l.Workspace]
		if !known {
			at = worktree.Locate(home, l.Workspace)
			locations[l.Workspace] = at
		}
		e := Entry{
			ID: l.ID, Updated: l.Updated, State: stateOf(home, l), Title: plain.Line(plain.Head(l.Title, 8*titleChars), titleChars),
			Workspace: l.Workspace, Branch: at.Branch, Goal: l.Goal.Summary(), Stored: l.Goal,
		}
		if at.Worktree != nil {
			e.Worktree = at.Worktree.Name
		}
		entries = append(entries, e)
	}
	return entries, others, err
}

func stateOf(home string, l journal.Listing) State {
	if !l.Held {
		return Stopped
	}
	switch state := remote.Peek(home, l.ID); {
	case state == remote.Waiting:
		return Waiting
	case state == remote.Working, state == "" && l.Running():
		return Running
	}
	return Open
}

// ToAttach returns the id of the project's session that most wants the user: the newest that waits for them,
// else that runs, else that a crash cut short, else the newest of all.
func ToAttach(s *settings.Settings) (string, error) {
	entries, _, err := List(s.Home, OfProject(s))
	if err != nil {
		return "", err
	}
	for _, wanted := range []func(Entry) bool{
		func(e Entry) bool { return e.State == Waiting },
		func(e Entry) bool { return e.State == Running },
		func(e Entry) bool { return e.Goal != nil && e.Goal.Status == goal.Active },
		func(Entry) bool { return true },
	} {
		if i := slices.IndexFunc(entries, wanted); i >= 0 {
			return entries[i].ID, nil
		}
	}
	return "", fmt.Errorf("%w to attach to in this project; `qed sessions --all` lists those of others", journal.ErrNotFound)
}
