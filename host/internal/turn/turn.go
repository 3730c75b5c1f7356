// Package turn gives the working model one turn: it opens it with the user's message or the Goal's prompt,
// runs it with the tools behind the gate, and sums up for the Goal how it went.
package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/plugins/provider"
)

// Message is the task that answers what the user typed.
func Message(in event.Input) job.Task {
	return func(ctx context.Context, j *job.Job) error {
		images, err := AttachImages(j, in.Images)
		if err != nil {
			return err
		}
		return ForUser(ctx, j, paragraphs(in.Text, j.Ledger.Mask(Attached(in.Attachment))), paragraphs(images, mentioned(ctx, j, in.Text)))
	}
}

// ForUser runs a turn on what the user said. The model reads added too, but that is not the user's word.
func ForUser(ctx context.Context, j *job.Job, said, added string) error {
	task := func() string {
		if j.Steps > 0 {
			return paragraphs(prompt.Earlier, said, added, goalPrompt(j))
		}
		return paragraphs(said, added, goalPrompt(j))
	}
	opening := &journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: said, Context: paragraphs(added, goalPrompt(j)), Seen: j.Attached}
	if err := run(ctx, j, opening, task); err != nil {
		return err
	}
	return offerGoal(ctx, j, j.Said)
}

// Automatic is the task that carries the Goal on.
func Automatic(given event.Input) job.Task {
	return func(ctx context.Context, j *job.Job) error {
		images, err := AttachImages(j, given.Images)
		if err != nil {
			return err
		}
		opening := &journal.Record{Kind: journal.Prompt, Text: goalPrompt(j)}
		// Piped input may be what the objective refers to, so the verifier must see it too.
		if attached := Attached(given.Attachment); attached != "" {
			opening = &journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: attached, Context: opening.Text}
			// A Goal that has just been given this text need not repeat it.
			if g := *j.Goal; g.Attachment != "" && strings.HasPrefix(given.Attachment, plain.Head(g.Attachment, len(g.Attachment)/3)) {
				g.Attachment = ""
				opening.Context = prompt.Goal(&g, j.Ticket, false)
			}
		}
		opening.Context = paragraphs(opening.Context, images)
		return run(ctx, j, opening, func() string { return goalPrompt(j) })
	}
}

// Compact replaces the conversation with a summary.
func Compact(ctx context.Context, j *job.Job) error {
	return newTurn(j, func() string { return "" }).Compact(ctx)
}

// run saves the record that opens the turn, and runs it. task restates the turn's purpose after a compaction.
func run(ctx context.Context, j *job.Job, opening *journal.Record, task func() string) error {
	j.Turned = true
	hosttool.ReadyServers(ctx, j)
	hosttool.Start(ctx, j)
	if err := j.AnswerLeftovers(); err != nil {
		return err
	}
	opening.Images = j.Images
	if err := j.SaveOpening(opening); err != nil {
		return err
	}
	_, err := newTurn(j, task).Run(ctx)
	return err
}

func newTurn(j *job.Job, task func() string) *agent.Turn {
	t := gate.Caller{Job: j, Tools: hosttool.ForWorker(j), Files: j.Ledger.Files(), Hooks: hosttool.ToolHooks(j)}.Turn()
	t.MaxCalls = j.Config().MaxToolCallsPerTurn
	t.TaskImages = j.Images
	t.History = j.Ledger.History()
	t.Task = func() string { return paragraphs(task(), hosttool.FollowedSkills(j)) }
	t.Watcher.Text = func(text string, reasoning bool) { j.Ledger.Show(event.Text{Text: text, Reasoning: reasoning}) }
	t.Save = func(r *journal.Record) error { return save(j, r) }
	// After an approval the model has one step to acknowledge it, since the work belongs to the Goal.
	wasApproved := false
	t.Yields = func(steps int) bool {
		acknowledged := wasApproved
		wasApproved = j.Approved != nil
		return acknowledged || j.MustYield(steps)
	}
	return t
}

// save stores a record of the turn. An answer of the model is shown as a Step.
func save(j *job.Job, r *journal.Record) error {
	if r.Answer == nil {
		return j.Save(r)
	}
	j.Steps++
	j.Said = cmp.Or(strings.TrimSpace(r.Text), j.Said)
	step := event.Step{Text: r.Text}
	for _, call := range r.Answer.Calls {
		step.Calls = append(step.Calls, provider.Call(call))
	}
	return j.SaveAndShow(r, func() event.Event { return step })
}

// goalPrompt is what the model is told of the Goal in j.
func goalPrompt(j *job.Job) string {
	g, view := j.Goal, j.Ledger.View()
	if !g.IsUnfinished() && view.GoalInHistory {
		return prompt.GoalEnded(g)
	}
	if view.State.Ticket == j.Ticket {
		g = j.Ledger.Goal()
	}
	return prompt.Goal(g, j.Ticket, j.Steps > 0)
}

func paragraphs(texts ...string) string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// Ended sums up a job whose task returned err. The error is one that the Goal's status will not account for.
func Ended(ctx context.Context, j *job.Job, err error) (goal.TurnEnded, error) {
	ended := goal.TurnEnded{Ticket: j.Ticket, NoTurn: !j.Turned, Progress: len(j.Calls) > 0, Stop: j.Stop, Said: j.Said}
	if j.Turned {
		j.Ledger.CountTurn()
	}
	if j.Ticket.Goal == "" || !j.Turned {
		return ended, err
	}
	switch {
	case err == nil:
		_, ended.Changed = j.Look(ctx)
	case errors.Is(err, agent.ErrRequestLimit):
		ended.Failure = &goal.Pause{Kind: goal.SessionLimit, Reason: plain.Sentence(err)}
	default:
		ended.Failure = &goal.Pause{Kind: goal.TurnFailed, Reason: "The turn failed: " + strings.TrimSuffix(err.Error(), ".") + "."}
	}
	index := j.Ledger.View().Evidence
	ended.CheckpointDue = index.Window(j.Goal.WindowAfter, j.Config().EvidenceBytes()).Due()
	ended.Repeated = onlyRepeated(j)
	return ended, nil
}

// onlyRepeated reports whether each of j's calls was made in an earlier turn of the Goal, and remembers them.
func onlyRepeated(j *job.Job) bool {
	m := j.Memory
	if m.CallsOf != j.Ticket.Goal {
		m.CallsOf = j.Ticket.Goal
		m.EarlierCalls = map[[32]byte]bool{}
	}
	anyNew := slices.ContainsFunc(j.Calls, func(c job.Call) bool { return c.Waited || !m.EarlierCalls[c.Digest] })
	for _, c := range j.Calls {
		m.EarlierCalls[c.Digest] = true
	}
	return len(j.Calls) > 0 && !anyNew
}
