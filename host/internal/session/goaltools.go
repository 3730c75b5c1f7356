package session

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

const (
	getGoal    = "get_goal"
	updateGoal = "update_goal"

	listedEvidence   = 50
	maxProposalBytes = 8000
)

var (
	//go:embed get_goal.md
	getGoalDescription string
	//go:embed update_goal.md
	updateGoalDescription string
)

// hostTool defines a tool that the session itself carries out. title checks the arguments.
func hostTool[Args any](name, description, schema string, title func(Args) (string, error), run func(context.Context, Args) (string, error)) tool.Tool {
	return tool.Tool{
		Tool: provider.Tool{Name: name, Description: strings.TrimSpace(description), Parameters: json.RawMessage(schema)},
		Prepare: func(raw json.RawMessage) (call tool.Call, err error) {
			var args Args
			if err := tool.Decode(raw, &args); err != nil {
				return call, err
			}
			call.Action = permit.Action{Tool: name, Kind: permit.Harmless}
			call.Run = func(ctx context.Context) tool.Result {
				output, err := run(ctx, args)
				if err != nil {
					return tool.Result{Output: err.Error(), IsError: true}
				}
				return tool.Result{Output: output}
			}
			call.Title, err = title(args)
			return call, err
		},
	}
}

func (s *Session) getGoalTool() tool.Tool {
	return hostTool(getGoal, getGoalDescription, `{"type":"object","properties":{}}`,
		func(struct{}) (string, error) { return "", nil },
		func(context.Context, struct{}) (string, error) { return s.describeGoal(), nil })
}

func (s *Session) describeGoal() string {
	g, index := s.Goal(), s.evidenceNow()
	if g == nil {
		return `{"goal":null}`
	}
	claims := append([]journal.Claim{}, index.Claims()...)
	for n := listedEvidence; ; n /= 2 {
		briefs, earlier := index.Newest(n)
		text := string(plain.JSON(map[string]any{
			"goal": g.Summary(), "latestRejection": g.Rejection, "claims": claims, "evidence": briefs, "earlierEvidence": earlier,
		}))
		if len(text) <= s.maxOutput() || n == 0 {
			return plain.Cut(text, s.maxOutput())
		}
	}
}

const updateGoalSchema = `{"type":"object","properties":{"status":{"type":"string","enum":["complete","blocked"]},"reason":{"type":"string"},` +
	`"evidenceRefs":{"type":"array","items":{"type":"string"},"description":"Ids such as e17"}},"required":["status","reason"]}`

func (s *Session) updateGoalTool(j *job) tool.Tool {
	return hostTool(updateGoal, updateGoalDescription, updateGoalSchema,
		func(p goal.Proposal) (string, error) {
			if strings.TrimSpace(p.Reason) == "" {
				return "", errors.New("reason is required: say how each requirement is met, or what blocks it")
			}
			return string(p.Status), nil
		},
		func(_ context.Context, p goal.Proposal) (string, error) {
			return "Proposal recorded. It is now checked and judged.", s.propose(j, p)
		})
}

func (s *Session) propose(j *job, p goal.Proposal) error {
	if j.Goal == "" {
		return errors.New("no Goal is active, so there is nothing to propose; answer the user instead")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if unknown := slices.DeleteFunc(slices.Clone(p.Refs), s.evidence.Citable); len(unknown) > 0 {
		return fmt.Errorf("unknown evidence ids: %s. Cite ids shown beside this Goal's tool results or by get_goal, or leave evidenceRefs out",
			plain.Line(strings.Join(unknown, ", "), 200))
	}
	p.Reason = plain.Cut(p.Reason, maxProposalBytes)
	return s.step(goal.Proposed{Job: j.Job, Proposal: p})
}
