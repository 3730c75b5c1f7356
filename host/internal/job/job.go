// Package job is what one piece of work is given: a turn, a verdict, a checkpoint, or a command that must not run
// beside those. A job can reach the session's parts but never the session, so it acts on it only by its result.
package job

import (
	"context"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/workdir"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/plugins/provider"
)

// Parts are what a session's work is done with. Each is safe for concurrent use.
type Parts struct {
	Project *project.Project
	Dir     *workdir.Workdir
	Ledger  *ledger.Ledger
	Person  *person.Person
}

// Config returns the project's present one.
func (p Parts) Config() *project.Config { return p.Project.Config() }

// A Task is the work that an input asks for.
type Task func(ctx context.Context, j *Job) error

// A Job belongs to the goroutine that runs it. Calls that run side by side change only what shared.go lets them.
type Job struct {
	Parts
	shared
	Ticket goal.Ticket
	// Goal and Baseline are as they were when the job began. Either may be nil.
	Goal     *goal.Goal
	Baseline *baseline.Baseline
	// MessageWaits is done once an input has been queued behind the job.
	MessageWaits context.Context
	Memory       *Memory

	// Turned means that the working model has had a turn.
	Turned bool
	// Steps counts its answers, and Said is the last of them that had any text.
	Steps int
	Said  string
	// Stop, if set, pauses the Goal when the turn ends.
	Stop *goal.Pause
	// Attached are the versions of the files that the user's message named.
	Attached map[string]string
	// Images are those that came with the message.
	Images []provider.Image
	// Calls are those that count as progress, and Edited means that a file tool changed a file.
	Calls  []Call
	Edited bool
	// Approved and Declined are the user's answer to a Goal that the job proposed.
	Approved *Approval
	Declined bool
}

// Memory is what each job leaves to the next. Only the running job uses it.
type Memory struct {
	looks looks
	// EarlierCalls holds the digests of the calls in earlier turns of the Goal whose id is CallsOf.
	EarlierCalls map[[32]byte]bool
	CallsOf      string
	// snapshot is the latest that a turn has taken, and noSnapshot says why none can be.
	snapshot   *workspace.Snapshot
	noSnapshot error
	// noticed holds the texts that NotifyOnce has shown.
	noticed sync.Map
}

// A Call is a tool call, as far as telling a loop needs it.
type Call struct {
	Digest [32]byte
	// Waited is set for a call that only waited, which may go on for ever without being a loop.
	Waited bool
}

// An Approval is a Goal that the user has agreed to set when the job ends.
type Approval struct {
	Line goal.Line
	// GoalChanges is the ledger's count of them when the user was asked.
	GoalChanges int
}

// Save stores a record that the job made.
func (j *Job) Save(r *journal.Record) error { return j.SaveAndShow(r, nil) }

// SaveAndShow also shows the event that stands for r. That is made once r has its evidence id.
func (j *Job) SaveAndShow(r *journal.Record, shown func() event.Event) error {
	if r.Bill != nil {
		r.Bill.Goal = j.Ticket.Goal
	}
	beganUnder := ""
	if j.Goal != nil {
		beganUnder = j.Goal.ID
	}
	return j.Ledger.Save(r, beganUnder, shown)
}

// AnswerLeftovers closes the calls that a crash or a full disk left open. It comes before any new message.
func (j *Job) AnswerLeftovers() error {
	for _, call := range j.Ledger.History().Unanswered() {
		if err := j.Save(agent.Unrun(call, agent.Interrupted)); err != nil {
			return err
		}
	}
	return nil
}

// TellModel adds a remark of the host's to the conversation.
func (j *Job) TellModel(text string) error {
	if err := j.AnswerLeftovers(); err != nil {
		return err
	}
	return j.Save(&journal.Record{Kind: journal.Prompt, Text: text})
}

// NotifyOnce shows the remarks that it has not shown before in this session.
func (j *Job) NotifyOnce(texts ...string) {
	for _, text := range texts {
		if _, shown := j.Memory.noticed.LoadOrStore(text, true); !shown {
			j.Ledger.Notify(text)
		}
	}
}

// Attended reports whether this is the user's own turn, and the user is there.
func (j *Job) Attended() bool { return j.Ticket.Kind == goal.UserTurn && j.Person.Present() }

// MustYield reports whether a conversation that has taken the given steps must end before another.
// A verdict is never cut short: it comes before a spent window or a waiting message.
// Neither is work that has no ticket, such as a hook after the Goal has stopped.
func (j *Job) MustYield(steps int) bool {
	return j.Ticket.Kind != goal.Verify && j.Ticket.Kind != "" && j.Ledger.State().Yields(j.Ticket, steps)
}

// Watcher follows the job's model calls without showing their text. Side calls are all but the working model's.
func (j *Job) Watcher(sideCall bool) llm.Watcher {
	return llm.Watcher{
		Waiting: func(reason string, delay time.Duration) { j.Ledger.Show(event.Waiting{Reason: reason, Delay: delay}) },
		Notice:  func(text string) { j.Ledger.Notify(text) },
		Changed: func() <-chan struct{} { return j.Config().Replaced },
		Wasted: func(u provider.Usage) {
			bill := agent.Bill(u)
			bill.SideCall = sideCall
			_ = j.Save(&journal.Record{Kind: journal.Usage, Bill: bill}) // It is counted anyway, and the next record meets the same fault.
		},
	}
}
