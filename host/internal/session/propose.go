package session

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
)

//go:embed propose_goal.md
var proposeDescription string

const (
	maxProposedChars = 1500
	maxProposedItems = 20

	proposeSchema = `{"type":"object","properties":{"objective":{"type":"string"},"checks":{"type":"array","items":{"type":"string"}},` +
		`"protect":{"type":"array","items":{"type":"string"}}},"required":["objective"]}`
	handOff       = "Nothing has been applied. To apply it, run:"
	approvedReply = "The user approved the Goal. It starts by itself when this turn ends: acknowledge in one line, and stop."
)

var errDeclined = errors.New("this call was not allowed. Do not ask why, and do not propose it again")

// ErrUnattended is what UI.Approve returns when it turns out that nobody could be asked.
// The user is then given the command to run.
var ErrUnattended = errors.New("the user could not be asked, and has been shown the command that sets this Goal. Nothing has been applied")

// An approval is a Goal that the user has agreed to set when the job ends.
type approval struct {
	line goal.Line
	// changes is s.goalChanges when the user was asked.
	changes int
}

func (s *Session) offersGoals(j *job) bool {
	return s.options.UI.Approve != nil && s.config.Load().ModelProposed && s.attended(j)
}

func (s *Session) mayPropose() error {
	c := s.config.Load()
	switch g := s.Goal(); {
	case g != nil && g.Status == goal.Active:
		return errors.New("a Goal is already active, and only the user can change it")
	case c.policy.Mode == permit.Plan:
		return errors.New("a Goal cannot be proposed in plan mode")
	}
	return c.needTrust()
}

func proposedLine(objective string, checks, protect []string) (goal.Line, error) {
	// An empty list is one not given: on an edit it would remove what the user had pinned.
	line := goal.Line{Verb: goal.VerbSet, Objective: goal.Fold(objective), Checks: slices.Concat(checks), Protect: slices.Concat(protect)}
	items := slices.Concat(checks, protect)
	switch n := utf8.RuneCountInString(line.Objective); {
	case n == 0 || n > maxProposedChars:
		return line, fmt.Errorf("the objective has %d characters, and must have 1 to %d", n, maxProposedChars)
	case len(items) > maxProposedItems:
		return line, fmt.Errorf("give at most %d checks and protected paths", maxProposedItems)
	case slices.ContainsFunc(items, func(item string) bool {
		return strings.TrimSpace(item) == "" || len(item) > maxProposedChars || goal.Fold(item) != strings.TrimSpace(item)
	}):
		return line, errors.New("each check and protected path must be one short line, and not empty")
	}
	return line, nil
}

func (s *Session) proposeTool(j *job) tool.Tool {
	type args struct {
		Objective string   `json:"objective"`
		Checks    []string `json:"checks"`
		Protect   []string `json:"protect"`
	}
	return hostTool("propose_goal", proposeDescription, proposeSchema,
		func(a args) (string, error) { return a.Objective, nil },
		func(ctx context.Context, a args) (string, error) {
			line, err := proposedLine(a.Objective, a.Checks, a.Protect)
			if err == nil {
				err = s.mayPropose()
			}
			if err == nil {
				err = s.seekApproval(ctx, j, "the model", line)
			}
			if errors.Is(err, ErrUnattended) {
				s.print("%s", handOff)
				s.print("%s", line)
			}
			return approvedReply, err
		})
}

// seekApproval asks the user, whatever the mode and the rules say, and at most once in a job.
func (s *Session) seekApproval(ctx context.Context, j *job, proposer string, line goal.Line) error {
	switch {
	case j.approved != nil:
		return errors.New("a Goal has already been approved in this turn")
	case j.declined:
		return errDeclined
	}
	s.mu.Lock()
	present, changes := s.state.Goal, s.goalChanges
	s.mu.Unlock()
	if err := s.admitGoal(line, present); err != nil {
		return err
	}
	if _, err := s.protecting(ctx, baseline{}, line.Protect); err != nil {
		return err
	}

	card := goal.Card{Heading: "Proposed by " + proposer}
	card.Add("Objective", line.Objective)
	card.Add("Check", line.Checks...)
	card.Add("Protect", line.Protect...)
	if len(line.Checks) > 0 {
		card.Add("Note", "Checks run without asking.")
	}
	if present != nil {
		card.Add("Replaces", fmt.Sprintf("%s (%s)", present.Objective, present.Status))
	}
	yes, err := inDialog(ctx, s, func() (bool, error) { return s.options.UI.Approve(ctx, card) })
	if errors.Is(err, ErrUnattended) {
		return err
	}
	if j.declined = err != nil || !yes; j.declined {
		return errDeclined
	}
	j.approved = &approval{line, changes}
	return nil
}

// applyApproval sets the approved Goal, unless the job has failed or the Goal that the user saw has changed.
func (s *Session) applyApproval(ctx context.Context, j *job, failure error) {
	approved := j.approved
	if approved == nil {
		return
	}
	j.approved = nil
	if failure == nil && ctx.Err() == nil {
		failure = s.setGoal(ctx, change{onlyAfter: &approved.changes}, approved.line)
		if failure == nil {
			return
		}
	}
	why := "the turn was cancelled"
	if ctx.Err() == nil {
		why = failure.Error()
	}
	s.notify("The approved Goal was not set: " + why + ". To set it yourself:")
	s.print("%s", approved.line)
}
