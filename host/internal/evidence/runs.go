package evidence

import (
	"slices"
	"strconv"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// This file holds what the host itself looks up in the evidence: the baseline, the runs of a command, and the files
// that were written.

// IDOf names a record, or is empty if that cannot be cited.
// The baseline's results have a series of their own, which starts anew with each Goal.
func IDOf(r *journal.Record) string {
	if r.Outcome != nil && r.Outcome.Baseline != 0 {
		return "b" + strconv.Itoa(r.Outcome.Baseline)
	}
	return ID(r.Evidence)
}

// A Run is one run of a command from the root of the workspace or of a fresh copy, by the host or by the model.
type Run struct {
	Command string
	// Any file that the command wrote is stamped after Began, and no later than Ended.
	Began, Ended time.Time
	Failed       bool
	// Files sums up the files that a check of the host's found. It is empty for other commands.
	Files       string
	InFreshCopy bool
}

type baselineResult struct {
	id    string
	place journal.Place
}

// activity is what the Goal's calls have done.
type activity struct {
	baseline []baselineResult
	runs     []Run
	written  []string
	// lastEnd is when the newest call ended.
	lastEnd time.Time
}

// stampLag covers the time by which a file's stamp can be behind the clock.
const stampLag = 25 * time.Millisecond

func (a *activity) note(r *journal.Record) {
	o := r.Outcome
	if o == nil || r.Evidence == 0 && !o.Pinned {
		return
	}
	if o.Baseline != 0 {
		a.baseline = append(a.baseline, baselineResult{IDOf(r), r.Place})
	}
	if o.Wrote != "" {
		a.written = append(a.written, o.Wrote)
	}
	// A command of the model's has a title if it ran in another folder or in the background.
	if o.Command != "" && len(o.Command) <= maxArgsBytes && (o.Pinned || o.Title == "") {
		began := r.At.Add(-o.Took - stampLag)
		if began.Before(a.lastEnd) {
			began = a.lastEnd
		}
		failed := o.ExitCode != nil && *o.ExitCode != 0
		a.runs = append(a.runs, Run{o.Command, began, r.At, failed, o.Files, o.InFreshCopy})
	}
	if r.At.After(a.lastEnd) {
		a.lastEnd = r.At
	}
}

// Runs lists the runs of exactly these commands, oldest first.
func (x *Index) Runs(commands []string) (runs []Run) {
	for _, run := range x.runs {
		if slices.Contains(commands, run.Command) {
			runs = append(runs, run)
		}
	}
	return runs
}

// Written lists, sorted, the absolute paths of the files that a file tool has changed.
func (x *Index) Written() []string { return slices.Compact(slices.Sorted(slices.Values(x.written))) }

// BaselineRecord reads the baseline's result with the given id. It returns nil if there is none.
func (x *Index) BaselineRecord(id string) (*journal.Record, error) {
	if place, found := x.baselinePlace(id); found {
		return x.Read(place)
	}
	return nil, nil
}

// baselinePlace takes the newest, since an edit or a crash during the baseline starts it again.
func (a *activity) baselinePlace(id string) (journal.Place, bool) {
	for _, result := range slices.Backward(a.baseline) {
		if result.id == id {
			return result.place, true
		}
	}
	return journal.Place{}, false
}

// takeBaseline adds the ends of the baseline's results, in at most share bytes.
func (c *chooser) takeBaseline(results []goal.CheckResult, share int) {
	const mostBytes = 2000
	for _, result := range results {
		if result.Before == nil {
			continue
		}
		item, err := c.Item(result.Before.ID)
		if err != nil {
			c.err = err
		}
		if item == nil {
			continue
		}
		// Its place says what it is, and it must not pass for a check of the proposal.
		item.Pinned = false
		item.Content = plain.Cut(item.Content, min(mostBytes, share/len(results)/2))
		if size := len(plain.JSON(item)) + len(`"baseline":[],`); size <= min(share/len(results), c.room) {
			c.room -= size
			c.packet.Baseline = append(c.packet.Baseline, item)
		}
	}
}

// FitFindings shortens the longer findings until all of them fit in about size bytes. It drops none.
func FitFindings(findings []string, size int) []string {
	const shortest = 100
	fitted := slices.Clone(findings)
	for longest := size; len(plain.JSON(fitted)) > size && longest > shortest; {
		longest = longest * 3 / 4
		for i, text := range findings {
			fitted[i] = plain.Line(text, longest)
		}
	}
	return fitted
}
