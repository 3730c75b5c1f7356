package hosttool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

const (
	listedEvidence = 50
	maxReasonBytes = 8000
)

func getGoalTool(j *job.Job) tool.Tool {
	return define(j, "get_goal",
		func(struct{}) (string, error) { return "", nil },
		func(context.Context, struct{}) (string, error) { return describeGoal(j), nil })
}

// describeGoal lists as much of the evidence as fits in one result.
func describeGoal(j *job.Job) string {
	g, index := j.Ledger.Goal(), j.Ledger.View().Evidence
	if g == nil {
		return `{"goal":null}`
	}
	claims := append([]journal.Claim{}, index.Claims()...)
	for n := listedEvidence; ; n /= 2 {
		briefs, earlier := index.Newest(n)
		text := plain.JSON(map[string]any{
			"goal": g.Summary(), "latestRejection": g.Rejection, "claims": claims, "evidence": briefs, "earlierEvidence": earlier,
		})
		if len(text) <= j.Project.MaxOutput() || n == 0 {
			return string(text)
		}
	}
}

type updateArgs struct {
	Status goal.Status `json:"status" enum:"complete blocked paused"`
	Reason string      `json:"reason"`
	Refs   []string    `json:"evidenceRefs,omitempty" jsonschema:"Ids such as e17"`
}

func updateGoalTool(j *job.Job) tool.Tool {
	t := define(j, "update_goal",
		func(a updateArgs) (string, error) {
			if strings.TrimSpace(a.Reason) == "" {
				return "", errors.New("reason is required: say how each requirement is met, or what blocks it")
			}
			return string(a.Status), nil
		},
		func(_ context.Context, a updateArgs) (string, error) {
			if a.Status == goal.Paused {
				return "The Goal is paused until the user resumes it.", pause(j, a.Reason)
			}
			return "Proposal recorded. It is now checked and judged.", propose(j, goal.Proposal{Status: a.Status, Reason: a.Reason, Refs: a.Refs})
		})
	t.EndsTurn = true
	return t
}

// pause needs no verdict, since it claims nothing. So that it is no way out of hard work, only a turn that
// the user's message began may use it.
func pause(j *job.Job, reason string) error {
	switch {
	case j.Ticket.Goal == "":
		return errors.New("no Goal is active, so there is nothing to pause")
	case j.Ticket.Kind != goal.UserTurn:
		return errors.New(`"paused" is only for a turn in which the user asks you to stop; if you need a person, propose "blocked"`)
	}
	j.Stop = &goal.Pause{Kind: goal.ByUser, Reason: "The model paused it after your message: " + plain.Line(reason, 500)}
	return nil
}

// propose stores the proposal with the Goal. When this turn has ended, goal.Step schedules its verdict.
func propose(j *job.Job, p goal.Proposal) error {
	if j.Ticket.Goal == "" {
		return errors.New("no Goal is active, so there is nothing to propose; answer the user instead")
	}
	index := j.Ledger.View().Evidence
	if unknown := slices.DeleteFunc(slices.Clone(p.Refs), index.Citable); len(unknown) > 0 {
		return fmt.Errorf("unknown evidence ids: %s. Cite ids shown beside this Goal's tool results or by get_goal, or leave evidenceRefs out",
			plain.Line(strings.Join(unknown, ", "), 200))
	}
	p.Reason = plain.Cut(p.Reason, maxReasonBytes)
	_, err := j.Ledger.Step(ledger.Change{Event: goal.Proposed{Ticket: j.Ticket, Proposal: p}}) // It starts and cancels nothing.
	return err
}
