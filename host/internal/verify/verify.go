// Package verify judges a proposal: first by what the host can check for itself, which can only reject, and
// then by the verifier model. It sees evidence, and never the conversation.
package verify

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
)

//go:embed verifier.md
var instructions string

const (
	failureTailBytes = 2000
	maxShrinks       = 5
)

// A Judge has what it takes to judge one proposal.
type Judge struct {
	LLM *llm.Client
	// Call names the verifier's model, silence and watcher.
	Call llm.Call
	// Check runs a pinned command and records it. An error means that it could not be run.
	Check func(ctx context.Context, command string) (*journal.Record, error)
	// Evidence returns the evidence as it is now.
	Evidence func() evidence.Index
}

// Judge decides on g's proposal. Whatever goes wrong leaves it undecided, never rejected.
func (j Judge) Judge(ctx context.Context, g *goal.Goal) *journal.Judgement {
	v := &journal.Judgement{Goal: g.ID, Revision: g.Revision, Proposal: *g.Proposal}
	if err := j.decide(ctx, g, v); err != nil {
		v.Decision, v.Requirements = goal.NoVerdict, nil
		v.Reason = fmt.Sprintf("The proposal could not be judged: %v. It is kept, and /goal resume judges it again.", strings.TrimSuffix(err.Error(), "."))
	}
	return v
}

func (j Judge) decide(ctx context.Context, g *goal.Goal, v *journal.Judgement) error {
	if g.Proposal.Status == goal.Complete {
		if err := j.runChecks(ctx, g, v); err != nil || v.Decision == goal.Reject {
			return err
		}
	}
	return j.askVerifier(ctx, g, v)
}

func (j Judge) runChecks(ctx context.Context, g *goal.Goal, v *journal.Judgement) error {
	var failures []string
	for _, command := range g.Checks {
		r, err := j.Check(ctx, command)
		if err != nil {
			return err
		}
		id := evidence.ID(r.Evidence)
		v.Checks = append(v.Checks, id)
		how := "did not finish"
		if code := r.Outcome.ExitCode; code != nil && *code == 0 {
			continue
		} else if code != nil {
			how = fmt.Sprintf("failed with exit code %d", *code)
		}
		tail := strings.TrimRight(plain.Tail(r.Text, failureTailBytes), "\n")
		failures = append(failures, strings.TrimSpace(fmt.Sprintf("The check `%s` %s (%s).\n%s", command, how, id, tail)))
	}
	if failures != nil {
		v.Decision, v.Reason = goal.Reject, strings.Join(failures, "\n")
	}
	return nil
}

// askVerifier asks again with less evidence each time that the model turns out to hold less.
func (j Judge) askVerifier(ctx context.Context, g *goal.Goal, v *journal.Judgement) error {
	call, index := j.Call, j.Evidence()
	call.System, v.Verifier = instructions, call.Model.String()
	size := evidence.RequestBytes(j.LLM.Room(call.Model))
	for shrinks := 0; ; shrinks++ {
		packet, err := index.Packet(g, v.Checks, size-len(instructions))
		if err != nil {
			return err
		}
		err = j.LLM.Ask(ctx, call, packet, func(text string) error { return readVerdict(text, v) })
		if err == nil {
			return nil
		}
		if !llm.Overflowed(err) || shrinks == maxShrinks {
			return fmt.Errorf("the verifier gave no verdict (%w)", err)
		}
		size = min(size*3/4, evidence.RequestBytes(j.LLM.Room(call.Model)))
	}
}
