package lua

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
)

// A Completion is what on_complete is shown: the model's proposal, and what the Goal's checks did.
type Completion struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
	// Refs are the ids of the evidence that the model cited.
	Refs   []string `json:"evidenceRefs,omitempty"`
	Checks []Check  `json:"checks"`
}

// A Check is one command of a Goal, with its results.
type Check struct {
	Command string `json:"command"`
	// Before is from when the Goal was set. It is nil if the check did not run then.
	Before *ToolResult `json:"before,omitempty"`
	// After is from the run for this proposal.
	After *ToolResult `json:"after,omitempty"`
}

// A Review is what an on_complete made of a Completion.
type Review struct {
	// Refusal is empty unless the skill refuses.
	Refusal string
	// Findings are facts for the verifier and the receipt, from ctx.finding.
	Findings []string
}

// Review calls the skill's on_complete.
func (s *Skill) Review(ctx context.Context, h Host, completion Completion) (Review, error) {
	completion.Checks = append([]Check{}, completion.Checks...) // A script expects a list, and nil would reach it as nil.
	proposal, _ := json.Marshal(completion)                     // It holds only strings and numbers.
	c := &call{skill: s, host: h, entry: wire.OnComplete}
	refusal, err := c.alone(ctx, proposal)
	return Review{Refusal: refusal, Findings: c.findings}, err
}

// OnComplete is like Review, but it takes any JSON as the proposal and returns only the refusal.
func (s *Skill) OnComplete(ctx context.Context, h Host, proposal json.RawMessage) (refusal string, err error) {
	c := &call{skill: s, host: h, entry: wire.OnComplete}
	return c.alone(ctx, proposal)
}

// Findings are never cut from the verifier's request, so they are bounded here.
const (
	maxFindings     = 20
	maxFindingChars = 1000
)

func (c *call) addFinding(text string) error {
	text = strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", maxFindingChars, text); short != text {
		text = short + "…"
	}
	switch {
	case c.entry != wire.OnComplete:
		return fmt.Errorf("%w: only on_complete can call ctx.finding", ErrMisuse)
	case text == "":
		return fmt.Errorf("%w: a finding must not be empty", ErrMisuse)
	case slices.Contains(c.findings, text):
		return nil
	case len(c.findings) == maxFindings:
		return fmt.Errorf("%w: a skill may make at most %d findings; let one sum up many", ErrMisuse, maxFindings)
	}
	c.findings = append(c.findings, text)
	return nil
}
