// Package journal stores a session as append-only JSON Lines, the only truth about it.
// It knows the records' format, and nothing of what is made from them.
package journal

import (
	"encoding/json"
	"time"

	"github.com/qed/qed/host/internal/goal"
)

// Version is the format that this program writes, and the newest that it reads.
// Format 2 only adds to format 1, so a session of format 1 is read, and carried on, as it is.
const Version = 2

// A Header is a journal's first line.
type Header struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Created   time.Time `json:"created"`
}

// A Kind says who wrote a record, and so which of its fields are set.
type Kind string

// The kinds of record.
const (
	// User is what the user typed, in Text. Context is what the host attached for the model.
	User Kind = "user"
	// Prompt is Text from the host or a skill to the model.
	Prompt Kind = "prompt"
	// Assistant is one answer of the working model.
	Assistant Kind = "assistant"
	// Result is what a call returned, in Text.
	Result Kind = "result"
	// Reset replaces the conversation with Text, which is empty after /clear and a summary after compaction.
	Reset Kind = "reset"
	// GoalState is the whole Goal after a transition, or none if it was cleared.
	GoalState Kind = "goal"
	// Usage is a model call that left no record of its own.
	Usage Kind = "usage"
	// Verdict is the judgement of a proposal.
	Verdict Kind = "verdict"
	// Checkpoint is the claims that stand for the evidence so far.
	Checkpoint Kind = "checkpoint"
	// Setting means that the Goal of Line is about to be set or, with no Line, that it will not be.
	// The next GoalState record ends it.
	Setting Kind = "setting"
	// Snapshot names the workspace as it was before a turn's first change. If there is none, Text says why.
	Snapshot Kind = "snapshot"
	// Rewind takes the last Turns turns out of the conversation.
	Rewind Kind = "rewind"
	// Shown holds Events that the user saw and no other record stands for, such as a command and its answer.
	Shown Kind = "shown"
	// Note is Text from a hook, which the model reads at the end of the last Result.
	Note Kind = "note"
	// Skill is something that the session keeps for its skills.
	Skill Kind = "skill"
)

// A Proof says what a piece of evidence can prove.
type Proof string

// The kinds of proof.
const (
	ExternalFact    Proof = "external_fact"
	DeliveredOutput Proof = "delivered_output"
	UserInput       Proof = "user_input"
)

// A Record is one line after the header.
type Record struct {
	Kind Kind      `json:"kind"`
	At   time.Time `json:"at"`
	// Evidence is the record's number as evidence of the Goal of its time, or zero.
	Evidence int   `json:"evidence,omitempty"`
	Proof    Proof `json:"proof,omitempty"`
	// NotInConversation marks a record that is no part of the conversation.
	NotInConversation bool  `json:"side,omitempty"`
	Bill              *Bill `json:"bill,omitempty"`

	Text    string `json:"text,omitempty"`
	Context string `json:"context,omitempty"`
	Images  Images `json:"images,omitempty"`

	// BeginsTurn marks a point that a Rewind can go back to.
	BeginsTurn bool            `json:"beginsTurn,omitempty"`
	Turns      int             `json:"turns,omitempty"`
	Snapshot   json.RawMessage `json:"snapshot,omitempty"`
	// Mode is the approval mode that a Prompt record tells the model of.
	Mode string `json:"mode,omitempty"`

	// Seen maps the files that the working model came to know by this record to their versions.
	Seen map[string]string `json:"seen,omitempty"`
	// Folders are those whose context files a Prompt record holds.
	Folders []string `json:"folders,omitempty"`

	Answer    *Answer    `json:"answer,omitempty"`
	Outcome   *Outcome   `json:"outcome,omitempty"`
	Goal      *goal.Goal `json:"goal,omitempty"`
	Judgement *Judgement `json:"judgement,omitempty"`
	Skill     *SkillFact `json:"skill,omitempty"`
	Fold      *Fold      `json:"fold,omitempty"`
	Line      *goal.Line `json:"line,omitempty"`
	// Baseline comes with the GoalState record of a set or an edit, so that a Goal is never stored without it.
	Baseline json.RawMessage `json:"baseline,omitempty"`
	// Carded marks a GoalState record whose card the user was shown.
	Carded bool            `json:"carded,omitempty"`
	Events json.RawMessage `json:"events,omitempty"`

	// Place is where the record lies in the file.
	Place Place `json:"-"`
}

// A Place is the extent of one line.
type Place struct {
	offset int64
	length int
}

// A Bill is the tokens and the cost of one model call. Those after the last GoalState record are added to that Goal.
type Bill struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	Cached int64 `json:"cached,omitempty"`
	// CostUSD is nil if the call has no price. Estimated means that the price came from qed's table.
	CostUSD   *float64 `json:"costUsd,omitempty"`
	Estimated bool     `json:"estimated,omitempty"`
	// Goal is the id of the Goal that pays, if any.
	Goal     string `json:"goal,omitempty"`
	SideCall bool   `json:"side,omitempty"`
}

// Event is the bill as a Goal counts it.
func (b *Bill) Event() goal.Billed {
	return goal.Billed{Goal: b.Goal, Tokens: b.Input + b.Output, SideCall: b.SideCall, Cost: b.Cost()}
}

// Cost is what the call cost.
func (b *Bill) Cost() goal.Cost { return goal.CostOf(b.CostUSD, b.Estimated) }

// An Answer is what an Assistant record holds beside its text.
type Answer struct {
	Provider  string `json:"provider"`
	Model     string `json:"model"`
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	Opaque    []byte `json:"opaque,omitempty"`
}

// A Call is a tool call. Its arguments are the text of a JSON object.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Opaque    []byte `json:"opaque,omitempty"`
}

// An Outcome is what a Result record holds beside its text.
type Outcome struct {
	CallID string `json:"callId,omitempty"`
	Tool   string `json:"tool"`
	// Args are the call's arguments, with long values cut.
	Args json.RawMessage `json:"args,omitempty"`
	// Command is the shell line whose end this reports, if any.
	Command  string `json:"command,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
	IsError  bool   `json:"isError,omitempty"`
	// Shown is what the user read in place of the record's text, if that was only for the model.
	Shown string `json:"shown,omitempty"`
	// Pinned means that the host ran it as one of the Goal's checks.
	Pinned bool `json:"pinned,omitempty"`
	// Baseline is the result's number in the baseline, which takes no evidence number, or zero.
	Baseline int `json:"baseline,omitempty"`
	// Whole is the output of such a result if the record's Text is not all of it. Truncated means that neither is.
	Whole string `json:"whole,omitempty"`
	// Verbose is the output of a second run that names each test.
	Verbose   string `json:"verbose,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	// Files sums up the files that a check ran on.
	Files       string `json:"files,omitempty"`
	InFreshCopy bool   `json:"inFreshCopy,omitempty"`
	// Wrote is the real path of the file that a file tool changed.
	Wrote string `json:"wrote,omitempty"`

	// The rest is only for showing the call again. Title is empty if it is the Command.
	Title    string        `json:"title,omitempty"`
	Kind     int           `json:"effect,omitempty"`
	By       string        `json:"by,omitempty"`
	Diff     string        `json:"diff,omitempty"`
	Denied   bool          `json:"denied,omitempty"`
	TimedOut bool          `json:"timedOut,omitempty"`
	Took     time.Duration `json:"took,omitempty"`
}

// A Judgement is what a Verdict record holds.
type Judgement struct {
	Goal     string        `json:"goal"`
	Revision int           `json:"revision"`
	Proposal goal.Proposal `json:"proposal"`
	Decision goal.Decision `json:"decision"`
	Reason   string        `json:"reason"`
	// Verifier is the model that decided, or empty if the host did.
	Verifier     string        `json:"verifier,omitempty"`
	Requirements []Requirement `json:"requirements,omitempty"`
	// Checks are the evidence ids of the pinned checks that ran.
	Checks []string `json:"checks,omitempty"`
	// FreshChecks are those of their runs in a fresh copy.
	FreshChecks []string `json:"freshChecks,omitempty"`
	Findings    []string `json:"findings,omitempty"`
	// Fingerprint and LastChange are the workspace that the verifier was told of, if that was known.
	Fingerprint string    `json:"fingerprint,omitempty"`
	LastChange  time.Time `json:"lastChange,omitzero"`
}

// A Requirement is one line of a verdict.
type Requirement struct {
	Requirement string   `json:"requirement"`
	Met         bool     `json:"met"`
	Evidence    []string `json:"evidence,omitempty"`
}

// A Fold is what a Checkpoint record holds. Its claims replace all earlier ones.
type Fold struct {
	Goal string `json:"goal"`
	// Through is the number of the last evidence record that the claims stand for.
	Through int     `json:"through"`
	Claims  []Claim `json:"claims"`
}

// A Claim is a checkpoint's statement about older evidence.
type Claim struct {
	ID    string   `json:"id"`
	Proof Proof    `json:"proofKind"`
	Claim string   `json:"claim"`
	Refs  []string `json:"sourceRefs"`
	// Ran is when the oldest command that it is drawn from ended, if it is drawn from any.
	Ran time.Time `json:"ran,omitzero"`
}
