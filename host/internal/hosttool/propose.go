package hosttool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/terms"
	"github.com/qed/qed/host/internal/tool"
)

const (
	maxProposedChars = 1500
	maxProposedItems = 20

	handOff       = "Nothing has been applied. To apply it, run:"
	approvedReply = "The user approved the Goal. It starts by itself when this turn ends: acknowledge in one line, and stop."
)

var errDeclined = tool.Refusal{
	ForModel:  "this call was not allowed. Do not ask why, and do not propose it again",
	ForPerson: "You declined, so no Goal was set.",
}

var errEdited = tool.Refusal{
	ForModel:  "the user will edit this Goal and set it themselves. Acknowledge in one line, and stop",
	ForPerson: "The Goal is yours to edit, and is not set yet.",
}

func mayPropose(j *job.Job) error {
	switch g := j.Ledger.Goal(); {
	case g != nil && g.Status == goal.Active:
		return errors.New("a Goal is already active, and only the user can change it")
	case !j.Attended():
		return errors.New("nobody is here to approve a Goal; say in your answer what it should be")
	case j.Config().Mode == permit.Plan:
		return errors.New("a Goal cannot be proposed in plan mode")
	}
	return j.Config().NeedTrust()
}

// proposedLine holds what a model or a skill has proposed to the limits of a dialog.
func proposedLine(line goal.Line) (goal.Line, error) {
	line.Objective = goal.Fold(line.Objective)
	// Concat turns an empty list into nil, which an edit leaves alone. An empty one would remove what the user had pinned.
	line.Checks, line.Protect, line.Setup = slices.Concat(line.Checks), slices.Concat(line.Protect), slices.Concat(line.Setup)
	items := slices.Concat(line.Checks, line.Protect, line.Setup)
	malformed := func(item string) bool {
		return strings.TrimSpace(item) == "" || len(item) > maxProposedChars || goal.Fold(item) != strings.TrimSpace(item)
	}
	switch n := utf8.RuneCountInString(line.Objective); {
	case n == 0 || n > maxProposedChars:
		return line, fmt.Errorf("the objective has %d characters, and must have 1 to %d", n, maxProposedChars)
	case len(items) > maxProposedItems:
		return line, fmt.Errorf("give at most %d checks, protected paths and set-up commands", maxProposedItems)
	case slices.ContainsFunc(items, malformed):
		return line, errors.New("each check, protected path and set-up command must be one short line, and not empty")
	}
	err := line.Validate()
	return line, err
}

func proposeTool(j *job.Job) tool.Tool {
	type args struct {
		Objective string   `json:"objective"`
		Checks    []string `json:"checks,omitempty"`
		Protect   []string `json:"protect,omitempty"`
	}
	return define(j, "propose_goal",
		func(a args) (string, error) { return a.Objective, nil },
		func(ctx context.Context, a args) (string, error) {
			line, err := proposedLine(goal.Line{Verb: goal.VerbSet, Objective: a.Objective, Checks: a.Checks, Protect: a.Protect})
			if err == nil {
				err = mayPropose(j)
			}
			if err == nil {
				err = seekApproval(ctx, j, "the model", line, a.Objective)
			}
			if errors.Is(err, person.ErrUnattended) {
				j.Ledger.Print("%s", handOff)
				j.Ledger.Print("%s", line)
				return "", fmt.Errorf("%w, and has been shown the command that sets this Goal. Nothing has been applied", err)
			}
			return approvedReply, err
		})
}

// seekApproval asks the user, whatever the mode and the rules say, and at most once in a job.
// written is the objective before it was put on one line.
func seekApproval(ctx context.Context, j *job.Job, proposer string, line goal.Line, written string) error {
	switch {
	case j.Approved != nil:
		return errors.New("a Goal has already been approved in this turn")
	case j.Declined:
		return errDeclined
	}
	view := j.Ledger.View()
	present := view.State.Goal
	if err := terms.Admit(j.Parts, line, present); err != nil {
		return err
	}
	if _, err := new(baseline.Baseline).Protecting(ctx, j.Config().Home, j.Dir.Path, line.Protect); err != nil {
		return err
	}

	shown := line
	shown.Objective = keepLines(written)
	consent, err := j.Person.Propose(ctx, proposalCard(proposer, shown, present), shown)
	if errors.Is(err, person.ErrUnattended) {
		return err
	}
	if consent == event.AllowOnce {
		j.Approved = &job.Approval{Line: line, GoalChanges: view.GoalChanges}
		return nil
	}
	j.Declined = true
	if consent == event.Edit {
		return errEdited
	}
	return errDeclined
}

// keepLines tidies an objective as goal.Fold does, but leaves it a line for each of its own.
func keepLines(objective string) string {
	var lines []string
	for line := range strings.Lines(objective) {
		if line = goal.Fold(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// proposalCard shows everything that approving the line would set.
func proposalCard(proposer string, line goal.Line, present *goal.Goal) goal.Card {
	card := goal.Card{Heading: "Proposed by " + proposer}
	card.Add("Objective", line.Objective)
	card.Add("Check", line.Checks...)
	card.Add("Protect", line.Protect...)
	card.Add("Setup", line.Setup...)
	// The rest is shown as it would be typed, so that no option can be left out.
	rest := line
	rest.Objective, rest.Checks, rest.Protect, rest.Setup = "", nil, nil, nil
	card.Add("Options", strings.TrimSpace(strings.TrimPrefix(rest.String(), "/goal set")))
	switch {
	case len(line.Setup) > 0:
		card.Add("Note", "Checks and set-up run without asking.")
	case len(line.Checks) > 0:
		card.Add("Note", "Checks run without asking.")
	}
	if present != nil {
		card.Add("Replaces", fmt.Sprintf("%s (%s)", present.Objective, present.Status))
	}
	return card
}

// ApprovedChange returns the change that sets the Goal which the user approved in j, or nil.
// The approval is dropped if the work that led to it has failed, or if the Goal that the user saw has changed.
func ApprovedChange(ctx context.Context, j *job.Job, failure error) *terms.Change {
	approved := j.Approved
	if approved == nil {
		return nil
	}
	j.Approved = nil
	drop := func(why error) {
		if ctx.Err() != nil {
			why = errors.New("the turn was cancelled")
		}
		j.Ledger.Notify("The approved Goal was not set: " + why.Error() + ". To set it yourself:")
		j.Ledger.Print("%s", approved.Line)
	}
	if failure != nil || ctx.Err() != nil {
		drop(failure)
		return nil
	}
	change, err := terms.Set(ctx, j.Parts, approved.Line)
	if err != nil {
		drop(err)
		return nil
	}
	change.OnlyAfter = &approved.GoalChanges
	cleanUp := change.Then
	change.Then = func(err error) error {
		if cleanUp(err) != nil {
			drop(err)
		}
		return nil
	}
	return change
}
