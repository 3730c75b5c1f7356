package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workspace"
)

// The commands in this file use the snapshots that turns take, so they need no Goal.

func rewindCommand(_ context.Context, r request) (Result, error) {
	words, yes := cutFlag(r.args, "--yes")
	n := 1
	if len(words) > 0 {
		var err error
		if n, err = strconv.Atoi(words[0]); err != nil || n < 1 || len(words) > 1 {
			return Result{}, refusal.New("/rewind takes a number of turns and --yes, as in /rewind 2")
		}
	}
	// A line that will be refused must not pause the Goal. A running turn only ever adds to the count.
	if _, err := lastTurns(r.Parts, n); err != nil {
		return Result{}, err
	}
	task := func(ctx context.Context, j *job.Job) error { return rewind(ctx, j, n, yes) }
	return Result{Change: pauseIfActive(r, "You asked to rewind."), Task: task}, nil
}

func lastTurns(p job.Parts, n int) ([]ledger.Turn, error) {
	switch turns := p.Ledger.Turns(); {
	case len(turns) == 0:
		return nil, refusal.New("this session has no turn to take back")
	case len(turns) < n:
		return nil, refusal.New("this session has only %s to take back", countTurns(len(turns)))
	default:
		return turns[len(turns)-n:], nil
	}
}

func countTurns(n int) string {
	if n == 1 {
		return "1 turn"
	}
	return strconv.Itoa(n) + " turns"
}

// A rewindPlan is what /rewind would do.
type rewindPlan struct {
	turns []ledger.Turn
	// snapshot is nil if no file can have changed, or if unavailable says why they cannot be put back.
	snapshot    *workspace.Snapshot
	unavailable error
	files       workspace.Plan
}

func planRewind(ctx context.Context, j *job.Job, n int) (p rewindPlan, err error) {
	if p.turns, err = lastTurns(j.Parts, n); err != nil {
		return p, err
	}
	first := slices.IndexFunc(p.turns, func(t ledger.Turn) bool { return t.Files != nil })
	if first < 0 {
		return p, nil
	}
	p.snapshot, p.unavailable = p.turns[first].Files.Open(j.Config().Home, j.Dir.Path)
	if p.unavailable != nil {
		return p, nil
	}
	p.files, err = p.snapshot.PlanUndo(ctx)
	if errors.Is(err, workspace.ErrGone) {
		return rewindPlan{turns: p.turns, unavailable: err}, nil
	}
	return p, err
}

func (p rewindPlan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Rewind takes %s out of the conversation:", countTurns(len(p.turns)))
	for _, t := range p.turns {
		b.WriteString("\n  " + t.Title)
	}
	switch {
	case p.unavailable != nil:
		fmt.Fprintf(&b, "\nThe files stay as they are, because they cannot be put back: %v.", p.unavailable)
	case len(p.files.Files) == 0:
		b.WriteString("\nThere is no file to put back." + listFiles(p.files))
	default:
		b.WriteString("\nIt puts these files back as they were before, whoever changed them:" + listFiles(p.files))
	}
	if p.snapshot != nil {
		b.WriteString("\nIgnored files, commits and anything outside the workspace stay as they are.")
	}
	return b.String()
}

func rewind(ctx context.Context, j *job.Job, n int, yes bool) error {
	plan, err := planRewind(ctx, j, n)
	if err != nil {
		return err
	}
	j.Ledger.Print("%s", plan)
	confirm := confirmation{
		verb:     "Rewind",
		question: "Take " + countTurns(n) + " back? Files are saved first, and the transcript keeps what was said.",
		keep:     "Keep everything",
		unasked:  fmt.Sprintf("/rewind %d --yes", n),
	}
	if goAhead, err := confirm.obtain(ctx, j, yes); !goAhead {
		return err
	}
	if len(plan.files.Files) > 0 {
		// The model hears of it in case qed gets no further. Otherwise that is taken back with the rest.
		if err := restore(ctx, j, plan.snapshot, plan.files, "The user put the workspace's files back as they were "+countTurns(n)+" ago."); err != nil {
			return err
		}
	}
	if err := j.Ledger.Rewind(n); err != nil {
		return err
	}
	j.Ledger.Print("Rewound %s.", countTurns(n))
	return noteRewind(j, plan)
}

// noteRewind tells those who would otherwise go by what is no longer so.
func noteRewind(j *job.Job, plan rewindPlan) error {
	if plan.unavailable != nil || len(plan.files.Skipped) > 0 {
		if err := j.TellModel("The user took later turns out of this conversation. Some of their changes to files may remain."); err != nil {
			return err
		}
	}
	if !j.Goal.IsUnfinished() {
		return nil
	}
	j.Ledger.Print("The Goal keeps its terms and what it has spent. /goal resume goes on from here.")
	if len(plan.files.Files) == 0 {
		return nil
	}
	text := fmt.Sprintf("The user took back the last %s with /rewind, which put the files back as they were before. "+
		"Earlier evidence may describe changes that are gone.", countTurns(len(plan.turns)))
	return j.Save(&journal.Record{Kind: journal.User, Proof: journal.UserInput, NotInConversation: true, Text: text})
}

func sessionDiff(ctx context.Context, r request) error {
	var patch patchBuffer
	if first, _ := r.Ledger.Snapshots(); first != nil {
		snapshot, err := first.Open(r.Config().Home, r.Dir.Path)
		if err == nil {
			err = snapshot.Diff(ctx, &patch)
		}
		if err != nil {
			return fmt.Errorf("cannot tell what this session has changed: %w", err)
		}
	}
	showPatch(r, patch.text.String(), "This session has changed no file.")
	return nil
}
