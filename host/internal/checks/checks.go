// Package checks runs a Goal's checks and records their results: before any work, for a proposal, in a fresh copy,
// and when the budget is spent. It decides nothing about a proposal.
package checks

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workdir"
	"github.com/qed/qed/host/internal/workspace"
)

// tailBytes is how much of a check's output the working model is told.
const tailBytes = 2000

// A Result is one run of one command.
type Result struct {
	goal.Run
	Command string
	// Output is all that it printed, unless Truncated.
	Output    string
	Truncated bool
	// verbose is what a second run printed that names each test, if there was one.
	verbose string
}

// describe says how the run ended, with the end of its output.
func (r Result) describe() string {
	tail := strings.TrimRight(plain.Tail(r.Output, tailBytes), "\n")
	return strings.TrimSpace(fmt.Sprintf("`%s` %s (%s).\n%s", r.Command, &r.Run, r.ID, tail))
}

// Results are those of one round, in the order of the Goal's checks.
type Results []Result

// IDs names their records.
func (results Results) IDs() (ids []string) {
	for _, r := range results {
		ids = append(ids, r.ID)
	}
	return ids
}

// Failures describes the checks that did not pass. It is empty if all did.
func (results Results) Failures() string {
	var failures []string
	for _, r := range results {
		if !r.Passed() {
			failures = append(failures, "The check "+r.describe())
		}
	}
	return strings.Join(failures, "\n")
}

// Run runs the checks for a proposal. before is the workspace that they find.
func Run(ctx context.Context, j *job.Job, before workspace.State) (Results, error) {
	return round{job: j, files: before.Fingerprint, forSkills: len(j.Goal.Hooks) > 0}.inWorkspace(ctx)
}

// WroteLast reports whether a file of the workspace was last written while a check ran, as at the baseline.
func WroteLast(j *job.Job, file string) bool {
	index, path := j.Ledger.View().Evidence, filepath.Join(j.Dir.Path, file)
	return slices.ContainsFunc(index.Runs(j.Goal.Checks), func(run evidence.Run) bool {
		return workspace.ChangedAfter(path, run.Began) && !workspace.ChangedAfter(path, run.Ended)
	})
}

// A round is one run of each check.
type round struct {
	job *job.Job
	// label tells a person which round this is. That of a proposal has none.
	label string
	// files sums up what the checks run on, so that two results can be compared.
	files string
	// deadline, if not zero, ends the round. The checks that it has not reached have no result.
	deadline time.Time
	// forSkills means that on_complete will be given the results. It is given the baseline's failures too.
	forSkills, isBaseline, inFreshCopy bool
	// rewrite, if not nil, makes the line that is run from the one that is shown and recorded.
	rewrite func(command string) string
}

func (r round) inWorkspace(ctx context.Context) (Results, error) {
	checker := r.job.Dir.Checker()
	defer checker.Close()
	return r.run(ctx, checker, r.job.Goal.Checks)
}

func (r round) run(ctx context.Context, checker *workdir.Checker, commands []string) (results Results, err error) {
	// From here on, whatever is written is stamped later than what the model wrote.
	workspace.Settle(time.Now())
	for i, command := range commands {
		timeout := r.job.Config().CheckTimeout
		if !r.deadline.IsZero() {
			timeout = min(timeout, time.Until(r.deadline).Round(100*time.Millisecond))
		}
		if timeout <= 0 {
			break
		}
		// The rules may have changed since the Goal was set.
		if err := errors.Join(ctx.Err(), r.job.Dir.AdmitCheck(command)); err != nil {
			return results, err
		}
		line := command
		if r.rewrite != nil {
			line = r.rewrite(command)
		}
		var whole tool.Result
		t := checker.Tool(r.label, line, timeout, &whole)
		var verbose string
		if r.forSkills {
			t = r.namingGoTests(t, checker, line, timeout, &whole, &verbose)
		}
		caller := gate.Caller{Job: r.job, By: event.ByCheck, Tools: []tool.Tool{t}, Amend: func(record *journal.Record) {
			record.Outcome.Files, record.Outcome.InFreshCopy = r.files, r.inFreshCopy
			if r.isBaseline {
				r.markAsBaseline(ctx, record, i+1, whole, verbose)
			}
		}}
		ended, err := caller.Call(ctx, gate.NewCall(t.Name, map[string]string{"command": command}))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return results, err
		}
		result := Result{Run: goal.Run{ID: ended.Evidence, ExitCode: ended.ExitCode}, Command: command, Output: ended.Output, verbose: verbose}
		if ended.Truncated {
			result.Output, result.Truncated = r.job.Ledger.Mask(whole.Output), whole.Truncated
		}
		results = append(results, result)
	}
	return results, nil
}
