package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/verify"
)

func (s *Session) verify(ctx context.Context, j *job) goal.Judged {
	c := s.config.Load()
	judge := verify.Judge{
		LLM:       c.llm,
		Call:      llm.Call{Model: c.verifier(), Current: s.verifier, Silence: c.VerifierTimeout, Watcher: s.watcher(j, true)},
		Evidence:  s.evidenceNow,
		Hooks:     func(ctx context.Context) (string, error) { return s.runHooks(ctx, j, j.goal.Proposal) },
		Workspace: &inspection{s: s, job: j},
		Check: func(ctx context.Context, command string) (*journal.Record, error) {
			// The rules may have changed since the Goal was set.
			if err := errors.Join(ctx.Err(), c.admitCheck(command)); err != nil {
				return nil, err
			}
			return s.runOwn(ctx, j, ByCheck, command, c.CheckTimeout)
		},
	}
	v := judge.Judge(ctx, j.goal)
	if err := ctx.Err(); err != nil {
		return goal.Judged{Job: j.Job, Decision: goal.NoVerdict, Reason: sentence(err)}
	}
	// What the checks wrote is not the next turn's work.
	if v.Decision == goal.Reject {
		s.look(ctx, j)
	}
	if err := s.save(j, &journal.Record{Kind: journal.Verdict, Judgement: v}); err != nil {
		return goal.Judged{Job: j.Job, Decision: goal.NoVerdict, Reason: sentence(err)}
	}
	return goal.Judged{Job: j.Job, Decision: v.Decision, Reason: v.Reason}
}

func (s *Session) evidenceNow() evidence.Index {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.evidence
}

// admitCheck refuses a check that a deny rule covers. The mode has no say: the user wrote the command.
func (c *config) admitCheck(command string) error {
	policy := c.policy
	policy.Mode, policy.Checks = permit.Default, []string{command}
	d := policy.Decide(permit.Action{Tool: shellTool, Kind: permit.Command, Path: c.Workspace, Named: c.Workspace, Command: command})
	if d.Verdict == permit.Deny {
		return refusal{fmt.Errorf("the check `%s` is denied: %s", command, d.Reason)}
	}
	return nil
}
