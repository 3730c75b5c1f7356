package checks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/findings"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/lua"
)

// notFound is bash's exit code for a command that does not exist.
const notFound = 127

// Baseline does a Baseline job: it runs the checks before any work. Whatever goes wrong, the Goal goes on without.
func Baseline(ctx context.Context, j *job.Job) goal.BaselineTaken {
	before, _ := j.Look(ctx)
	r := round{job: j, label: "before any work", files: before.Fingerprint, deadline: time.Now().Add(j.Config().BaselineTime)}
	r.forSkills, r.isBaseline = len(j.Goal.Hooks) > 0, true
	results, err := r.inWorkspace(ctx)
	j.Ledger.Fail(0, err)
	// What the model writes first must not pass for the checks' output.
	workspace.Settle(time.Now())

	taken := goal.BaselineTaken{Ticket: j.Ticket, Results: j.Goal.LastingResults(), Report: report(results)}
	for i := range results {
		taken.Results[i].Before = &results[i].Run
	}
	if err == nil {
		j.Ledger.Notify(warnings(ctx, j, results)...)
		taken.Outputs = findings.Outputs(ctx, j)
	}
	// What the checks wrote must not count as the first turn's work.
	j.Look(ctx)
	return taken
}

// markAsBaseline gives the record of a check its number in the baseline, and what on_complete will need of it.
func (r round) markAsBaseline(ctx context.Context, record *journal.Record, number int, whole tool.Result, verbose string) {
	// Without a proof the record takes no evidence id.
	record.Proof = ""
	if ctx.Err() == nil {
		record.Outcome.Baseline = number
	}
	if r.forSkills && len(whole.Output) > len(record.Text) {
		record.Outcome.Whole = whole.Output
	}
	record.Outcome.Truncated, record.Outcome.Verbose = whole.Truncated, verbose
}

func report(results Results) string {
	const mostBytes = 4 * tailBytes
	var reports []string
	for _, r := range results {
		r.Output = plain.Tail(r.Output, mostBytes/len(results))
		reports = append(reports, r.describe())
	}
	return strings.Join(reports, "\n")
}

// warnings are what the user may want to put right before the model has spent anything.
func warnings(ctx context.Context, j *job.Job, results Results) (texts []string) {
	finished := 0
	for _, r := range results {
		if r.ExitCode == nil {
			continue
		}
		finished++
		if *r.ExitCode == notFound {
			texts = append(texts, fmt.Sprintf("The check `%s` ran a command that was not found. That is fine if the Goal is to create it; "+
				"if not, /goal edit --check replaces the check.", plain.Line(r.Command, 80)))
		}
	}
	if finished < len(j.Goal.Checks) {
		texts = append(texts, "Not every check finished in time, so the work begins without their baseline. goals.baselineSeconds sets the wait.")
	}
	// An error here comes up again at the first proposal.
	protected, _ := j.Baseline.CompareProtected(ctx, j.Goal, j.Dir.Path, workspace.Comparison{})
	if len(protected.Violations) > 0 {
		texts = append(texts, fmt.Sprintf("While the checks ran, the protected file %s. That rejects a proposal; /goal edit --protect narrows the glob.",
			protected.Violations[0]))
	}
	return texts
}

// Last does a LastCheck job: it runs the checks of a Goal whose budget is spent, to say how far it got.
func Last(ctx context.Context, j *job.Job) goal.LastChecked {
	last, wait := goal.LastChecked{Ticket: j.Ticket}, j.Config().BaselineTime
	if wait == 0 {
		return last
	}
	before, _ := j.Look(ctx)
	alive := j.Dir.Shell.Alive()
	results, err := round{job: j, label: "the budget is spent", files: before.Fingerprint, deadline: time.Now().Add(wait)}.inWorkspace(ctx)
	j.Ledger.Fail(0, err)

	last.Results = j.Goal.LastingResults()
	for i := range results {
		last.Results[i].After = &results[i].Run
	}
	last.Findings = findings.Gather(ctx, j, findings.Checks{Results: last.Results, Alive: alive})
	j.Look(ctx)
	return last
}

// ForSkills pairs each result with that of the baseline, as on_complete is given them.
func ForSkills(j *job.Job, results Results) ([]lua.Check, error) {
	var paired []lua.Check
	index := j.Ledger.View().Evidence
	for i, known := range j.Goal.CheckResults() {
		after := results[i]
		check := lua.Check{Command: known.Command, After: &lua.ToolResult{Output: after.Output, ExitCode: after.ExitCode, Truncated: after.Truncated, Verbose: after.verbose}}
		if known.Before != nil {
			record, err := index.BaselineRecord(known.Before.ID)
			if err != nil {
				return nil, err
			}
			check.Before = wholeResult(record)
		}
		paired = append(paired, check)
	}
	return paired, nil
}

func wholeResult(r *journal.Record) *lua.ToolResult {
	if r == nil {
		return nil
	}
	o := r.Outcome
	return &lua.ToolResult{Output: cmp.Or(o.Whole, r.Text), ExitCode: o.ExitCode, Truncated: o.Truncated, Verbose: o.Verbose}
}
