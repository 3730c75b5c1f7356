// Package verify judges a proposal: first by what the host can check for itself, which can only reject, and
// then by the verifier model. It sees evidence, and never the conversation.
package verify

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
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
	// Hooks returns a skill's reason to refuse, if any has one.
	Hooks     func(ctx context.Context) (string, error)
	Workspace Workspace
}

// A Workspace is the files, as one verdict sees them.
type Workspace interface {
	// Violations names the protected files that differ, or were touched since the last call.
	Violations(ctx context.Context) ([]string, error)
	// State is zero if it cannot be told.
	State(ctx context.Context) workspace.State
	Changes(ctx context.Context, size int) evidence.Changes
	// Busy reports whether a command is still running in the background.
	Busy() bool
}

// Judge decides on g's proposal. Whatever goes wrong leaves it undecided, never rejected.
func (j Judge) Judge(ctx context.Context, g *goal.Goal) *journal.Judgement {
	v := &journal.Judgement{Goal: g.ID, Revision: g.Revision, Proposal: *g.Proposal}
	if err := (&hearing{Judge: j, goal: g, verdict: v}).decide(ctx); err != nil {
		v.Decision, v.Requirements = goal.NoVerdict, nil
		v.Reason = fmt.Sprintf("The proposal could not be judged: %v. It is kept, unless you edit the Goal, and /goal resume judges it again.", strings.TrimSuffix(err.Error(), "."))
	}
	return v
}

// A hearing is the judging of one proposal.
type hearing struct {
	Judge
	goal    *goal.Goal
	verdict *journal.Judgement
	// seen is the workspace that the checks left, and that the verifier is told of.
	seen workspace.State
	// began is when the checks started, and busy whether anything else was running then.
	began time.Time
	busy  bool
	// checked is when the checks, those of skills included, had all passed.
	checked time.Time
}

// Only askVerifier can accept.
func (h *hearing) decide(ctx context.Context) error {
	if h.goal.Proposal.Status != goal.Complete {
		return h.through(ctx, h.look, h.askVerifier)
	}
	return h.through(ctx, h.compare, h.check, h.checkAgain, h.askVerifier, h.compare, h.lookAgain)
}

func (h *hearing) check(ctx context.Context) error {
	h.began, h.busy = time.Now(), h.Workspace.Busy()
	workspace.Settle(h.began)
	return h.through(ctx, h.runChecks, h.runHooks, h.compare, h.look)
}

// checkAgain covers a file that changed after a check had read it. New files that only the checks can have written
// are their output. A check may rewrite a file at every run, which passes as long as nothing else was running.
func (h *hearing) checkAgain(ctx context.Context) error {
	if len(h.goal.Checks) == 0 || !h.seen.LastEdit.After(h.began) && (!h.busy || !h.seen.LastChange.After(h.began)) {
		return nil
	}
	h.verdict.Checks = nil
	return h.through(ctx, h.check, h.wasAlone)
}

func (h *hearing) wasAlone(context.Context) error {
	if h.busy && h.seen.LastEdit.After(h.began) {
		h.reject("Files were rewritten during the checks, twice, while a command ran in the background. Stop it, and propose again.")
	}
	return nil
}

// through goes through the stages until one rejects.
func (h *hearing) through(ctx context.Context, stages ...func(context.Context) error) error {
	for _, stage := range stages {
		if err := cmp.Or(stage(ctx), ctx.Err()); err != nil || h.verdict.Decision == goal.Reject {
			return err
		}
	}
	return nil
}

// reject is the host's own decision, which overrules the verifier's.
func (h *hearing) reject(reason string) {
	v := h.verdict
	v.Decision, v.Reason, v.Verifier, v.Requirements = goal.Reject, reason, "", nil
}

func (h *hearing) compare(ctx context.Context) error {
	const named = 20
	violations, err := h.Workspace.Violations(ctx)
	bytecode := slices.ContainsFunc(violations, func(v string) bool { return strings.Contains(v, "__pycache__") })
	if n := len(violations); n > named {
		violations = append(violations[:named], fmt.Sprintf("and %d more", n-named))
	}
	if violations != nil && !h.began.IsZero() {
		violations = append(violations, "This happened after the proposal, so a check or a background command did it. "+
			"If the check must write there, only the user can narrow the glob, with /goal edit --protect.")
	}
	if bytecode {
		violations = append(violations, "Python writes __pycache__ unless PYTHONDONTWRITEBYTECODE=1 reaches it. Remove what was added; "+
			"if it comes back, the user can leave it out with a glob such as /goal edit --protect 'tests/**/*.py'.")
	}
	if violations != nil {
		h.reject("Protected paths must be as they were when the Goal was set:\n" + strings.Join(violations, "\n"))
	}
	return err
}

func (h *hearing) runHooks(ctx context.Context) error {
	reason, err := h.Hooks(ctx)
	h.checked = time.Now()
	if reason != "" {
		h.reject(reason)
	}
	return err
}

func (h *hearing) look(ctx context.Context) error {
	h.seen = h.Workspace.State(ctx)
	h.verdict.Fingerprint, h.verdict.LastChange = h.seen.Fingerprint, h.seen.LastChange.UTC()
	return nil
}

// lookAgain makes sure that the files that are called complete are those that passed the checks.
func (h *hearing) lookAgain(ctx context.Context) error {
	if len(h.goal.Checks) > 0 && (h.seen.LastChange.After(h.checked) || h.Workspace.State(ctx).Fingerprint != h.seen.Fingerprint) {
		h.reject("Files changed after the checks had run, so their result is out of date. Stop whatever is still writing to the workspace, and propose again.")
	}
	return nil
}

func (h *hearing) runChecks(ctx context.Context) error {
	var failures []string
	for _, command := range h.goal.Checks {
		r, err := h.Check(ctx, command)
		if err != nil {
			return err
		}
		id := evidence.ID(r.Evidence)
		h.verdict.Checks = append(h.verdict.Checks, id)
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
		h.reject(strings.Join(failures, "\n"))
	}
	return nil
}

// askVerifier asks again with less evidence each time that the model turns out to hold less.
func (h *hearing) askVerifier(ctx context.Context) error {
	call, index, v := h.Call.Now(), h.Evidence(), h.verdict
	found := evidence.Findings{Checks: v.Checks, LastChange: h.seen.LastChange, Changes: func(size int) evidence.Changes { return h.Workspace.Changes(ctx, size) }}
	call.System, v.Verifier = instructions, call.Model.String()
	size := evidence.RequestBytes(h.LLM.Room(call.Model))
	for shrinks := 0; ; shrinks++ {
		packet, err := index.Packet(h.goal, found, size-len(instructions))
		if err != nil {
			return err
		}
		err = h.LLM.Ask(ctx, call, packet, func(text string) error { return readVerdict(text, v) })
		if err == nil {
			return nil
		}
		if errors.Is(err, llm.ErrSwapped) {
			return h.askVerifier(ctx)
		}
		if !llm.Overflowed(err) || shrinks == maxShrinks {
			return fmt.Errorf("the verifier gave no verdict (%w)", err)
		}
		size = min(size*3/4, evidence.RequestBytes(h.LLM.Room(call.Model)))
	}
}
