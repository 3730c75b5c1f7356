package goal

import (
	"fmt"
	"slices"
)

// A Run is how one run of a check ended.
type Run struct {
	// ID names its record: b1 at the baseline, and an evidence id after that.
	ID string `json:"id"`
	// ExitCode is nil if the check did not finish.
	ExitCode *int `json:"exitCode,omitempty"`
}

// Passed is false for a nil Run.
func (r *Run) Passed() bool { return r != nil && r.ExitCode != nil && *r.ExitCode == 0 }

func (r *Run) String() string {
	switch {
	case r.Passed():
		return "passed"
	case r.ExitCode == nil:
		return "did not finish"
	}
	return fmt.Sprintf("failed with exit code %d", *r.ExitCode)
}

// A CheckResult is what the host knows of one check. A Run that has not happened is nil.
type CheckResult struct {
	Command string `json:"command"`
	// Before is from the baseline, which is the run before any work.
	Before *Run `json:"before,omitempty"`
	// After is from the latest proposal, or from when the budget ran out.
	After *Run `json:"after,omitempty"`
	// Fresh is from the fresh copy of the latest proposal.
	Fresh *Run `json:"fresh,omitempty"`
	// Flaky means that the check has given two results on the same files.
	Flaky bool `json:"flaky,omitempty"`
}

// String is empty if the check has not run.
func (r CheckResult) String() string {
	labelled := func(label string, run *Run) string {
		if run == nil {
			return ""
		}
		return label + run.String()
	}
	return dotted(labelled("before: ", r.Before), labelled("after: ", r.After), labelled("in a fresh copy: ", r.Fresh))
}

// CheckResults has an entry for each of g's checks, in their order. The caller may change the list.
func (g *Goal) CheckResults() (results []CheckResult) {
	for _, command := range g.Checks {
		result := CheckResult{Command: command}
		if i := slices.IndexFunc(g.Results, func(r CheckResult) bool { return r.Command == command }); i >= 0 {
			result = g.Results[i]
		}
		results = append(results, result)
	}
	return results
}

// LastingResults is CheckResults without what was true only of the latest proposal.
func (g *Goal) LastingResults() []CheckResult {
	results := g.CheckResults()
	for i := range results {
		results[i].After, results[i].Fresh = nil, nil
	}
	return results
}

// BaselineTaken is the result of a Baseline job.
type BaselineTaken struct {
	Ticket  Ticket
	Results []CheckResult
	// Report is what the working model is told of the results.
	Report string
	// Outputs are the ignored places that the checks wrote to.
	Outputs []string
}

func (BaselineTaken) endsJob() {}

func (e BaselineTaken) apply(s *State) error {
	if err := s.finish(e.Ticket, e.Ticket.Kind == Baseline); err != nil {
		return err
	}
	g := s.Goal
	g.BaselineDue = false
	g.Results, g.BaselineReport, g.Outputs = e.Results, e.Report, e.Outputs
	return nil
}

// LastChecked is the result of a LastCheck job.
type LastChecked struct {
	Ticket Ticket
	// Results is nil if the checks did not run, and the Goal then keeps those that it has.
	Results  []CheckResult
	Findings []string
}

func (LastChecked) endsJob() {}

func (e LastChecked) apply(s *State) error {
	if err := s.finish(e.Ticket, e.Ticket.Kind == LastCheck); err != nil {
		return err
	}
	g := s.Goal
	g.Checked = true
	if e.Results != nil {
		g.Results, g.Findings = e.Results, e.Findings
	}
	return nil
}
