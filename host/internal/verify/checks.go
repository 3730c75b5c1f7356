package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/checks"
	"github.com/qed/qed/host/internal/findings"
	"github.com/qed/qed/host/internal/goal"
)

// This file holds the stages that run the Goal's checks, in the workspace and in a fresh copy, and the findings.

func (h *hearing) runChecks(ctx context.Context) (err error) {
	h.noteAlive()
	defer h.noteAlive()
	h.ran, err = h.untilSteady(
		func() (checks.Results, error) { return checks.Run(ctx, h.Job, h.before) },
		func() []string { return checks.FailedOn(ctx, h.Job, h.before) })
	h.verdict.Checks = h.ran.IDs()
	for i := range h.ran {
		h.results[i].After = &h.ran[i].Run
	}
	if failures := h.ran.Failures(); failures != "" && err == nil {
		h.reject(failures + h.flakyAdvice())
	}
	return err
}

func (h *hearing) noteAlive() {
	h.alive = slices.Compact(slices.Sorted(slices.Values(append(h.alive, h.Dir.Shell.Alive()...))))
}

// untilSteady runs the checks once or, if one of them is flaky, until they have passed often enough in a row or one
// has failed. failedBefore lists those that have failed on the same files. It returns the last round.
func (h *hearing) untilSteady(run func() (checks.Results, error), failedBefore func() []string) (checks.Results, error) {
	results, err := run()
	if err != nil || results.Failures() != "" {
		return results, err
	}
	failed := failedBefore()
	for i, r := range h.results {
		h.results[i].Flaky = r.Flaky || slices.Contains(failed, r.Command)
	}
	// All are repeated, since one check may prepare what the next needs.
	for passes := 1; h.anyFlaky() && passes < checks.PassesInARow && err == nil && results.Failures() == ""; passes++ {
		results, err = run()
	}
	return results, err
}

func (h *hearing) anyFlaky() bool {
	return slices.ContainsFunc(h.results, func(r goal.CheckResult) bool { return r.Flaky })
}

func (h *hearing) flakyAdvice() string {
	if !h.anyFlaky() {
		return ""
	}
	return "\nA check has given two results on the same files, so it must pass three times in a row. Find the cause; proposing again will not help."
}

// proveFresh runs the checks again on what a commit would hold, and on nothing else.
func (h *hearing) proveFresh(ctx context.Context) error {
	if !h.Goal.Fresh {
		return nil
	}
	if alive := h.Dir.Shell.Alive(); len(alive) > 0 {
		h.Ledger.Notify("Stopping the model's processes before the fresh copy is checked: " + named(alive) + ".")
		h.Dir.Shell.StopJobs()
	}
	place, err := checks.NewCopy(ctx, h.Job, h.seen)
	if err != nil {
		return fmt.Errorf("no fresh copy could be made (%w); /goal edit --no-fresh does without", err)
	}
	defer place.Close()
	h.leadingBack = place.LeadingBack

	failure, err := place.SetUp(ctx)
	if failure == "" && err == nil {
		var results checks.Results
		results, err = h.untilSteady(func() (checks.Results, error) { return place.Run(ctx) }, place.Failed)
		h.verdict.FreshChecks, failure = results.IDs(), results.Failures()
		for i := range results {
			h.results[i].Fresh = &results[i].Run
		}
	}
	if failure != "" && err == nil {
		h.reject("The checks pass in the workspace, but not in a fresh copy.\n" + failure + h.flakyAdvice() + "\n" + freshAdvice)
	}
	return err
}

const freshAdvice = "That copy holds only what a commit would: no ignored file, nothing that you installed, and none of your processes, which have been stopped. " +
	`Put what it lacks into files that are not ignored. If it lacks only an install, propose "blocked": the user can add one with /goal edit --setup.`

// gatherFindings puts the host's own before those of skills.
func (h *hearing) gatherFindings(ctx context.Context) error {
	seen := findings.Checks{Results: h.results, Alive: h.alive, LeadingBack: h.leadingBack}
	h.verdict.Findings = append(findings.Gather(ctx, h.Job, seen), h.skillFindings...)
	return nil
}
