// Package goal decides what a Goal is and what runs next. [Step] is the only way to change one.
// The package has no clock, disk or goroutine: time arrives with each event.
package goal

import (
	"slices"
	"time"
)

// A Status is where a Goal stands.
type Status string

// The statuses. Only an Active Goal runs.
const (
	Active       Status = "active"
	Paused       Status = "paused"
	Blocked      Status = "blocked"
	UsageLimited Status = "usage_limited"
	Complete     Status = "complete"
)

// A PauseKind says why a Goal is Paused.
type PauseKind string

// The kinds of pause.
const (
	Interrupted    PauseKind = "interrupted"
	ByUser         PauseKind = "user"
	SessionLimit   PauseKind = "session_limit"
	TurnFailed     PauseKind = "turn_failed"
	VerifierFailed PauseKind = "verifier_failed"
	NoProgress     PauseKind = "no_progress"
	Looping        PauseKind = "looping"
)

// A LimitKind says why a Goal is UsageLimited.
type LimitKind string

// The kinds of limit.
const (
	TokenBudget       LimitKind = "token_budget"
	TurnBudget        LimitKind = "turn_budget"
	TimeBudget        LimitKind = "time_budget"
	CostBudget        LimitKind = "cost_budget"
	EvidenceCatalog   LimitKind = "evidence_catalog"
	CheckpointRequest LimitKind = "checkpoint_request"
)

// A Goal is all that must survive a restart. Its JSON form is part of the journal's format.
// Step never changes a Goal in place, so a *Goal may be shared freely.
type Goal struct {
	ID        string   `json:"id"`
	Revision  int      `json:"revision"`
	Objective string   `json:"objective"`
	Checks    []string `json:"checks,omitempty"`
	Protect   []string `json:"protect,omitempty"`
	// File names the Goal file that the objective was read from. The file is never read again.
	File string `json:"file,omitempty"`
	// Attachment is the text that was piped in beside the objective, which may refer to it.
	Attachment string `json:"attachment,omitempty"`
	// Fresh means that the checks must pass again in a new copy that holds only what a commit would.
	Fresh bool `json:"fresh,omitempty"`
	// Setup are the commands that prepare that copy, or a new worktree, in order.
	Setup []string `json:"setup,omitempty"`
	// Hooks are the skills whose on_complete was enabled when the Goal was set.
	Hooks []string `json:"hooks,omitempty"`
	// BlamedHooks are the hooks that the user must look at before the Goal, which they paused, can go on.
	BlamedHooks []string `json:"blamedHooks,omitempty"`

	Status    Status    `json:"status"`
	Reason    string    `json:"reason,omitempty"`
	PauseKind PauseKind `json:"pauseKind,omitempty"`
	LimitKind LimitKind `json:"limitKind,omitempty"`

	Tokens Meter `json:"tokens"`
	Turns  Meter `json:"turns"`
	// Time is in milliseconds.
	Time Meter `json:"time"`
	// SideTokens are those of side calls: subagents, verifier and checkpointer. They share the size of the token window.
	SideTokens Meter `json:"side"`
	// Money is in billionths of a US dollar, and counts side calls too. PricedTokens are the tokens that it stands for.
	Money         Meter `json:"money,omitzero"`
	PricedTokens  int64 `json:"pricedTokens,omitempty"`
	CostEstimated bool  `json:"costEstimated,omitempty"`
	// Unmetered means that a call had no price since the cost window was granted, so that window cannot be kept to.
	Unmetered bool `json:"unmetered,omitempty"`
	// WoundDown means that the spent window has had its one turn to hand over.
	WoundDown bool `json:"woundDown,omitempty"`

	Proposal  *Proposal `json:"proposal,omitempty"`
	Rejection string    `json:"rejection,omitempty"`
	// Obstacle is the working model's account of why the Goal is Blocked.
	Obstacle string `json:"obstacle,omitempty"`
	// LastWords is what the working model said before the Goal stopped without a verdict: a hand-over or a question.
	LastWords string `json:"lastWords,omitempty"`
	// Reworded means that no turn has finished since the objective was edited.
	Reworded bool    `json:"reworded,omitempty"`
	Streaks  Streaks `json:"streaks,omitzero"`

	// BaselineDue means that the checks have yet to run before any work.
	BaselineDue bool `json:"baselineDue,omitempty"`
	// BaselineReport tells the first turn how they did, and Outputs are the ignored places that they wrote to.
	BaselineReport string   `json:"baselineReport,omitempty"`
	Outputs        []string `json:"outputs,omitempty"`
	// Results are read through CheckResults. Checked means that the checks have run since the last turn.
	Results []CheckResult `json:"results,omitempty"`
	Checked bool          `json:"checked,omitempty"`
	// Findings are facts that the host saw when the checks last passed, or when the budget ran out.
	Findings []string `json:"findings,omitempty"`

	Stalls            int    `json:"stalls,omitempty"`
	CheckpointFailure string `json:"checkpointFailure,omitempty"`
	// WindowAfter is the number of the last evidence record that checkpoints gave up on. It stays citable.
	WindowAfter int `json:"windowAfter,omitempty"`
}

// Valid reports whether g, read from disk, is a Goal that Step could have made.
func (g *Goal) Valid() bool {
	known := slices.Contains([]Status{Active, Paused, Blocked, UsageLimited, Complete}, g.Status)
	return known && g.ID != "" && (g.Proposal == nil || g.Proposal.Status == Complete || g.Proposal.Status == Blocked)
}

// Streaks count the signs of going nowhere, each in a row.
type Streaks struct {
	Idle       int `json:"idle,omitempty"`
	Rejections int `json:"rejections,omitempty"`
	Repeats    int `json:"repeats,omitempty"`
	// Unconvinced counts the verifier's own rejections. Unlike Rejections, it goes on when a file changes.
	Unconvinced int `json:"unconvinced,omitempty"`
}

// A Proposal is the working model's claim that the Goal is Complete or Blocked.
type Proposal struct {
	Status Status   `json:"status"`
	Reason string   `json:"reason"`
	Refs   []string `json:"evidenceRefs,omitempty"`
}

// State is a Goal and what is running. After a restart it is [Restored] from the Goal alone.
type State struct {
	// Goal is nil when there is none.
	Goal *Goal
	// Ticket is that of the job under way, and the zero value when nothing runs.
	Ticket Ticket
	// Queued counts the user's inputs that wait for a job.
	Queued int
	// Held means that the Goal was Active when the last process ended, and has not been told to go on.
	Held bool

	seq           int
	since         time.Time
	checkpointDue bool
}

// Restored is the state of a process that has just read g from disk.
func Restored(g *Goal) State {
	return State{Goal: g, Held: g != nil && g.Status == Active}
}

// Running reports whether the Goal is at work.
func (s State) Running() bool {
	return s.Goal != nil && s.Goal.Status == Active && !s.Held
}

// At returns the Goal with its time brought up to now, for display.
func (s State) At(now time.Time) *Goal {
	if s.Goal == nil {
		return nil
	}
	g := *s.Goal
	if s.Running() {
		// A clock that was set back charges nothing.
		g.Time.Used += max(now.Sub(s.since).Milliseconds(), 0)
	}
	return &g
}

// A JobKind is a kind of work.
type JobKind string

// The kinds of job.
const (
	// UserTurn runs the oldest queued input. It is a Goal turn if its ticket names a Goal.
	UserTurn   JobKind = "user turn"
	AutoTurn   JobKind = "automatic turn"
	WindDown   JobKind = "wind-down"
	Verify     JobKind = "verify"
	Checkpoint JobKind = "checkpoint"
	// Baseline runs the checks before any work, and LastCheck runs them when the budget is spent.
	Baseline  JobKind = "baseline"
	LastCheck JobKind = "last check"
)

// A Ticket names one job. The job's result must show it, and is dropped if it is no longer the current one.
type Ticket struct {
	Kind JobKind
	// Goal is the id of the Goal that it works for, or empty.
	Goal     string
	Revision int
	Seq      int
}

// IsTurn reports whether the working model runs in the job.
func (t Ticket) IsTurn() bool { return t.Kind == UserTurn || t.Kind == AutoTurn || t.Kind == WindDown }

const windDownSteps = 10

// Yields reports whether the ticket's job, a turn that has taken the given steps, must end before another.
func (s State) Yields(ticket Ticket, steps int) bool {
	switch {
	case ticket != s.Ticket:
		return true
	case ticket.Goal == "":
		return false
	case s.Goal.Proposal != nil, ticket.Kind != UserTurn && s.Queued > 0:
		return true
	case ticket.Kind == WindDown:
		return steps >= windDownSteps || steps > 0 && s.Goal.moneyOverrun()
	}
	return s.Goal.tokensSpent() || s.Goal.moneySpent()
}
