package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/background"
	"github.com/qed/qed/host/internal/batch"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/host/internal/worktree"
)

type batchFlags struct {
	flags
	parallel int
	stack    bool
	list     listFormat
}

func batchCommand() *cobra.Command {
	var f batchFlags
	cmd := &cobra.Command{
		Use:   "batch FILE...",
		Short: "Run Goal files, each in a worktree of its own",
		Long: `Run each Goal file in a worktree named after it, and commit it there once it is verified.
Running the same files again skips what is complete and resumes the rest.`,
		Example: "  qed batch -j 2 --approval-mode sandbox goals/*.md",
		RunE:    func(cmd *cobra.Command, files []string) error { return runBatch(cmd, &f, files) },
	}
	set := cmd.Flags()
	set.IntVarP(&f.parallel, "jobs", "j", 1, "run `N` Goals at a time")
	set.BoolVar(&f.stack, "stack", false, "start each Goal from the one before, and stop at the first that is not verified")
	set.BoolVar(&f.background, "bg", false, "run the batch in the background")
	set.BoolVar(&f.asBackground, background.Flag, false, "")
	set.Lookup(background.Flag).Hidden = true
	f.addForSettings(cmd)
	set.StringVar(&f.wallTime, "max-wall-time", "", "pause a Goal that has run for this `TIME`, such as 45m")
	f.list.addTo(cmd)
	return cmd
}

func (f *batchFlags) check(files []string) error {
	switch {
	case len(files) == 0:
		return usagef("name the Goal files to run, as in: qed batch goals/*.md")
	case f.parallel < 1:
		return usagef("-j must be 1 or more")
	case f.stack && f.parallel > 1:
		return usagef("--stack runs one at a time, as each starts from the one before; leave out -j")
	}
	_, err := f.maxWallTime()
	return errors.Join(err, f.list.check())
}

func runBatch(cmd *cobra.Command, f *batchFlags, files []string) error {
	if err := f.check(files); err != nil {
		return err
	}
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	b, err := f.plan(ctx, cmd, files)
	if err != nil {
		return err
	}
	if f.background {
		return detach(cmd, b, files)
	}
	b.Claim()
	if f.asBackground {
		batch.Ready()
	}
	outcomes := b.Run(ctx)
	if err := printOutcomes(outcomes, f); err != nil {
		return err
	}
	return signalOr(ctx, codeOfBatch(outcomes))
}

// codeOfBatch is that of the first Goal that is not verified and committed.
func codeOfBatch(outcomes []batch.Outcome) exitCode {
	for _, o := range outcomes {
		if !o.Verified() {
			code, _ := howItEnded(o.Session)
			return exitCode(max(code, 1))
		}
	}
	return 0
}

// plan refuses all that a Goal's own process would, before any has started.
func (f *batchFlags) plan(ctx context.Context, cmd *cobra.Command, files []string) (*batch.Batch, error) {
	o, err := f.wire("")
	if err != nil {
		return nil, err
	}
	defer o.Pool.Close()
	s := o.Settings
	project, err := worktree.FindProject(ctx, s.Home, s.Workspace)
	if err != nil {
		return nil, err
	}
	trial, err := session.NewTrial(o)
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	first := true
	items, err := batch.Read(files, func(item *batch.Item) error {
		line := item.Line
		// Its protected files may come from its set-up, from the Goals before it, or from an earlier run.
		if len(line.Setup) > 0 || f.stack && !first || project.Worktree(item.Name).Exists() {
			line.Protect = nil
		}
		first = false
		return trial.Admit(ctx, line)
	})
	if err != nil {
		return nil, usagef("no Goal was started:\n%w", err)
	}
	return &batch.Batch{
		Home: s.Home, Settings: s, Project: project, Items: items, Parallel: f.parallel, Stack: f.stack, InBackground: f.asBackground,
		Flags: passOn(cmd, "jobs", "stack", "bg", background.Flag, "output-format", "json"),
		Tell: func(item *batch.Item, text string) {
			fmt.Fprintf(os.Stderr, "%s %s: %s\n", time.Now().Format(time.TimeOnly), item.Name, plain.Line(text, 1000))
		},
	}, nil
}

// detach is qed batch --bg. The batch goes on in a process of its own, which ends with its last Goal.
func detach(cmd *cobra.Command, b *batch.Batch, files []string) error {
	args := slices.Concat([]string{"batch", "--" + background.Flag}, passOn(cmd, "bg"), []string{"--"}, files)
	pid, log, err := batch.Detach(b.Home, args)
	if err != nil {
		return err
	}
	_, err = fmt.Printf(`The batch runs in the background. "qed sessions" shows each Goal once it has started, and "qed attach" opens one.
The same command without --bg follows it to its end, and "kill %d" pauses it.
Its progress and its closing table go to %s
`, pid, plain.Safe(log))
	return err
}

// A listedOutcome is an element of `qed batch --json`.
type listedOutcome struct {
	Name      string        `json:"name"`
	File      string        `json:"file"`
	Status    string        `json:"status"`
	Reason    string        `json:"reason,omitempty"`
	Branch    string        `json:"branch,omitempty"`
	SessionID string        `json:"session_id,omitempty"`
	Goal      *goal.Summary `json:"goal"`
}

func printOutcomes(outcomes []batch.Outcome, f *batchFlags) error {
	if f.list.isJSON() {
		var list []listedOutcome
		for _, o := range outcomes {
			list = append(list, listedOutcome{o.Name, o.File, o.Status(), o.Reason(), o.Branch, o.Session.ID, o.Session.Goal.Summary()})
		}
		return printJSON(list)
	}
	rows := [][]string{{"GOAL", "STATUS", "SPEND", "BRANCH", "FINDINGS"}}
	var notes, toMerge []string
	for _, o := range outcomes {
		rows = append(rows, []string{o.Name, o.Status(), orDash(roster.Entry{Stored: o.Session.Goal}.Spend()), orDash(o.Branch), strconv.Itoa(len(o.Findings()))})
		if reason := o.Reason(); reason != "" {
			notes = append(notes, o.Name+": "+plain.Line(reason, 500))
		}
		for _, finding := range o.Findings() {
			notes = append(notes, o.Name+": finding: "+plain.Line(finding, 500))
		}
		if o.Lacks != "" {
			notes = append(notes, o.Name+": its branch lacks the latest commits of "+o.Lacks+", so the two were not verified together")
		}
		if o.Verified() && o.Branch != "" {
			// Merging a branch of a stack merges the one that it holds.
			toMerge = slices.DeleteFunc(toMerge, func(branch string) bool { return branch == o.Holds })
			toMerge = append(toMerge, o.Branch)
		}
	}
	var merges []string
	for _, branch := range toMerge {
		merges = append(merges, fmt.Sprintf("git diff ...%s   # to review it; then: git merge %[1]s", branch))
	}
	if err := printTable(rows); err != nil {
		return err
	}
	if len(merges) > 0 {
		merges = append(merges, "qed -c --worktree NAME -p '/goal report'   # prints the receipt of the Goal NAME")
	}
	for _, paragraph := range [][]string{notes, merges} {
		if len(paragraph) > 0 {
			fmt.Printf("\n%s\n", strings.Join(paragraph, "\n"))
		}
	}
	return nil
}
