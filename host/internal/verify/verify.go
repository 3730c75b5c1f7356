// Package verify judges a proposal: first by what the host can check for itself, which can only reject, and
// then by the verifier model. It sees evidence, and never the conversation.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/checks"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/lua"
)

// Judge does a Verify job: it decides on the Goal's proposal and records the verdict.
// Whatever goes wrong leaves the proposal undecided, never rejected.
func Judge(ctx context.Context, j *job.Job) goal.Judged {
	g := j.Goal
	v := &journal.Judgement{Goal: g.ID, Revision: g.Revision, Proposal: *g.Proposal}
	h := &hearing{Job: j, verdict: v, results: g.LastingResults()}
	if err := h.decide(ctx); err != nil {
		v.Decision, v.Requirements = goal.NoVerdict, nil
		v.Reason = fmt.Sprintf("The proposal could not be judged: %v. It is kept, unless you edit the Goal, and /goal resume judges it again.", strings.TrimSuffix(err.Error(), "."))
	}
	err := ctx.Err()
	if err == nil {
		err = j.Save(&journal.Record{Kind: journal.Verdict, Judgement: v})
	}
	if err != nil {
		return goal.Judged{Ticket: j.Ticket, Decision: goal.NoVerdict, Reason: plain.Sentence(err), Results: g.Results}
	}
	if v.Decision == goal.Reject {
		j.DiscountChanges(ctx, h.before)
	}
	return goal.Judged{
		Ticket: j.Ticket, Decision: v.Decision, Reason: v.Reason, ByVerifier: v.Verifier != "",
		BlamedHooks: h.blamedHooks, Results: h.results, Findings: v.Findings,
	}
}

// A hearing is the judging of one proposal.
type hearing struct {
	*job.Job
	verdict *journal.Judgement
	// before is the workspace that the last run of the checks found.
	before workspace.State
	// seen is the workspace that the checks left, and that the verifier is told of.
	seen workspace.State
	// unsettled names the files that changed after the checks, which voids the verdict.
	unsettled string
	// protected is the last comparison of the protected paths.
	protected workspace.Comparison
	// began is when the checks started, and busy whether anything else was running then.
	began time.Time
	busy  bool
	// checked is when the checks, those of skills included, had all passed.
	checked     time.Time
	blamedHooks []string

	// ran is the last round of the checks in the workspace, and results is what the Goal keeps of all rounds.
	ran     checks.Results
	results []goal.CheckResult
	// The rest goes into the findings.
	alive, leadingBack, skillFindings []string
}

// Only askVerifier can accept.
func (h *hearing) decide(ctx context.Context) error {
	if h.Goal.Proposal.Status != goal.Complete {
		return h.through(ctx, h.look, h.gatherFindings, h.askVerifier)
	}
	return h.untilSettled(func() error {
		return h.through(ctx, h.compare, h.check, h.checkAgain, h.proveFresh, h.gatherFindings, h.askVerifier, h.compare, h.lookAgain)
	})
}

func (h *hearing) check(ctx context.Context) error {
	h.before, _ = h.Look(ctx)
	h.verdict.FreshChecks, h.verdict.Findings, h.skillFindings = nil, nil, nil
	for i := range h.results {
		h.results[i].After, h.results[i].Fresh = nil, nil
	}
	h.began, h.busy = time.Now(), len(h.Dir.Shell.Alive()) > 0
	workspace.Settle(h.began)
	return h.through(ctx, h.runChecks, h.runHooks, h.compare, h.look)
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
	const listed = 20
	var err error
	if h.protected, err = h.Baseline.CompareProtected(ctx, h.Goal, h.Dir.Path, h.protected); err != nil {
		return err
	}
	var violations []string
	for _, violation := range h.protected.Violations {
		violations = append(violations, violation.String())
	}
	bytecode := slices.ContainsFunc(violations, func(v string) bool { return strings.Contains(v, "__pycache__") })
	if n := len(violations); n > listed {
		violations = append(violations[:listed], fmt.Sprintf("and %d more", n-listed))
	}
	byCheck := func(v workspace.Violation) bool { return checks.WroteLast(h.Job, v.Path) }
	if violations != nil && (!h.began.IsZero() || slices.ContainsFunc(h.protected.Violations, byCheck)) {
		violations = append(violations, "This happened while the checks ran, or after them, so a check or a background command did it. "+
			"If the check must write there, only the user can narrow the glob, with /goal edit --protect.")
	}
	if bytecode {
		violations = append(violations, "Python writes __pycache__ unless PYTHONDONTWRITEBYTECODE=1 reaches it. Remove what was added; "+
			"if it comes back, the user can leave it out with a glob such as /goal edit --protect 'tests/**/*.py'.")
	}
	if violations != nil {
		violations = append(violations, `If the objective or the user needs such a change, propose "blocked": only the user can lift the protection, with /goal edit --protect.`)
		h.reject("Protected paths must be as they were when the Goal was set:\n" + strings.Join(violations, "\n"))
	}
	return nil
}

// runHooks lets each skill that was enabled when the Goal was set refuse.
func (h *hearing) runHooks(ctx context.Context) (err error) {
	defer func() { h.checked = time.Now() }()
	// The files are read once, so that what runs is what was compared.
	skills := h.Config().Skills()
	if h.blamedHooks, err = h.Baseline.CompareHooks(skills, h.Goal); err != nil {
		return err
	}
	results, err := checks.ForSkills(h.Job, h.ran)
	if err != nil {
		return err
	}
	for _, id := range h.Goal.Hooks {
		var review lua.Review
		skill, err := skills.Hook(id)
		if err == nil {
			review, err = hosttool.RunOnComplete(ctx, h.Job, skill, results)
		}
		if err != nil {
			return h.blameHook(id, err)
		}
		for _, text := range review.Findings {
			h.skillFindings = append(h.skillFindings, h.Ledger.Mask(fmt.Sprintf("The skill %s found: %s", skill.Name, text)))
		}
		if review.Refusal != "" {
			h.reject(fmt.Sprintf("The skill %s refused: %s", skill.Name, review.Refusal))
			h.verdict.Findings = h.skillFindings
			break
		}
	}
	return nil
}

// blameHook puts a change that was made while the hook ran before its error, since a resume would otherwise
// take that change for the user's repair.
func (h *hearing) blameHook(id string, failure error) (err error) {
	if h.blamedHooks, err = h.Baseline.CompareHooks(h.Config().Skills(), h.Goal); err != nil {
		return err
	}
	h.blamedHooks = []string{id}
	return failure
}

func (h *hearing) look(ctx context.Context) error {
	h.seen, _ = h.Look(ctx)
	h.verdict.Fingerprint, h.verdict.LastChange = h.seen.Fingerprint, h.seen.LastChange.UTC()
	return nil
}
