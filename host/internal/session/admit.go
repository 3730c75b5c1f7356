package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
)

// A denial is the gate's refusal of a call.
type denial string

func (d denial) Error() string { return string(d) }

// admit returns nil if the call may run, asking the user if need be.
func (s *Session) admit(ctx context.Context, started ToolStarted, call tool.Call) error {
	if err := s.guardProtected(call.Action); err != nil {
		return err
	}
	policy := s.config.Load().policy
	if call.Action.Kind == permit.Command {
		policy.Checks = s.pinned()
	}
	decision, ask := policy.Decide(call.Action), s.options.UI.Permit
	switch {
	case decision.Verdict == permit.Allow:
		return nil
	case decision.Verdict != permit.Ask:
		return denial("Denied: " + decision.Reason + ".")
	case ask == nil:
		return denial(fmt.Sprintf("Denied: %s, and nobody is here to ask; %s.", decision.Reason, decision.WayOut))
	}

	p := Permission{Call: started, Reason: decision.Reason, Always: decision.Always}
	var hopeless error
	if call.Preview != nil {
		p.Diff, hopeless = call.Preview()
	}
	// Why an edit would fail tells of the file, so the model may hear it unasked only if it may read the file.
	reading := call.Action
	reading.Tool, reading.Kind = "read_file", permit.Read
	if hopeless != nil && policy.Decide(reading).Verdict == permit.Allow {
		return hopeless
	}
	consent, err := inDialog(ctx, s, func() (Consent, error) { return ask(ctx, p) })
	switch {
	case err != nil || ctx.Err() != nil:
		return denial("Not run: the question to the user was cancelled.")
	case consent == AllowAlways:
		s.fail(s.alwaysAllow(decision.Always))
	case consent != AllowOnce:
		return denial("Denied by the user. Do not try it another way; ask what they want, or do something else.")
	}
	return nil
}

func (s *Session) alwaysAllow(rules []string) error {
	return s.reconfigure(func(c *config) error {
		for _, rule := range rules {
			if err := c.AlwaysAllow(rule); err != nil {
				return fmt.Errorf("the call is allowed this once, since the rule could not be stored: %w", err)
			}
		}
		c.policy.Allow = slices.Concat(c.policy.Allow, rules)
		return nil
	})
}
