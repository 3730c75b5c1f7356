package host

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/settings"
)

func worktreesCommand() *cobra.Command {
	var format listFormat
	cmd := &cobra.Command{
		Use:   "worktrees",
		Short: "List the worktrees that qed has made for this repository",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return listWorktrees(cmd.Context(), format) },
	}
	format.addTo(cmd)

	var yes bool
	remove := &cobra.Command{
		Use:     "remove NAME...",
		Aliases: []string{"rm"},
		Short:   "Remove a worktree, and its branch if that is merged",
		Long: `Remove a worktree. Its branch goes too if it is merged, and is kept if not.
If the worktree holds files that are nowhere else, qed lists them and asks first.`,
		RunE: func(cmd *cobra.Command, names []string) error { return removeWorktrees(cmd.Context(), names, yes) },
	}
	remove.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask; uncommitted files are still saved, and ignored ones are deleted")
	cmd.AddCommand(remove)
	return cmd
}

func findProject(ctx context.Context) (*settings.Settings, *worktree.Project, error) {
	s, err := new(flags).load("")
	if err != nil {
		return nil, nil, err
	}
	project, err := worktree.FindProject(ctx, s.Home, s.Workspace)
	return s, project, err
}

// A listedWorktree is an element of `qed worktrees --json`.
type listedWorktree struct {
	Name        string `json:"name"`
	Branch      string `json:"branch"`
	Path        string `json:"path"`
	InUse       bool   `json:"in_use"`
	Unmerged    int    `json:"unmerged_commits"`
	Uncommitted int    `json:"uncommitted_files"`
	Problem     string `json:"problem,omitempty"`
	// Session is the newest that has a Goal, if there is one.
	Session *roster.Entry `json:"session"`
}

func listWorktrees(ctx context.Context, format listFormat) error {
	if err := format.check(); err != nil {
		return err
	}
	s, project, err := findProject(ctx)
	if err != nil {
		return err
	}
	sessions, _, err := roster.List(s.Home, project.Holds)
	if err != nil {
		return err
	}
	latest := map[string]*roster.Entry{}
	for _, e := range sessions {
		if e.Goal != nil && latest[e.Worktree] == nil {
			latest[e.Worktree] = &e
		}
	}
	var list []listedWorktree
	for _, w := range project.List(ctx) {
		list = append(list, listedWorktree{w.Name, w.Branch(), w.Root(), w.InUse, w.Unmerged, len(w.Uncommitted), w.Problem, latest[w.Name]})
	}
	switch {
	case format.isJSON():
		return printJSON(list)
	case len(list) == 0:
		fmt.Fprintln(os.Stderr, "No worktrees yet; `qed --worktree NAME` makes one.")
		return nil
	}
	rows := [][]string{{"NAME", "BRANCH", "IN USE", "GOAL", "UNMERGED", "UNCOMMITTED", "PATH"}}
	for _, w := range list {
		inUse, uncommitted, path := "no", strconv.Itoa(w.Uncommitted), w.Path
		if w.InUse {
			inUse = "yes"
		}
		if w.Problem != "" {
			uncommitted, path = "?", path+" ("+w.Problem+")"
		}
		status := cmp.Or(w.Session, new(roster.Entry)).GoalStatus()
		rows = append(rows, []string{w.Name, w.Branch, inUse, status, strconv.Itoa(w.Unmerged), uncommitted, path})
	}
	return printTable(rows)
}

func removeWorktrees(ctx context.Context, names []string, yes bool) error {
	if len(names) == 0 {
		return usagef("name the worktree to remove; `qed worktrees` lists them")
	}
	_, project, err := findProject(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range names {
		failures = append(failures, removeWorktree(ctx, project, strings.TrimPrefix(name, "qed/"), yes))
	}
	return errors.Join(failures...)
}

func removeWorktree(ctx context.Context, project *worktree.Project, name string, yes bool) error {
	removed, err := project.Remove(ctx, name, worktree.Loss{})
	// More files may appear while the user reads the list, and are then asked about in turn.
	for unconfirmed := (worktree.Unconfirmed{}); errors.As(err, &unconfirmed); {
		describeLoss(name, unconfirmed.Loss)
		if !yes && !confirm("Remove it?") {
			return usagef("nothing was removed; `qed worktrees remove --yes %s` goes ahead", name)
		}
		removed, err = project.Remove(ctx, name, unconfirmed.Loss)
	}
	if err != nil {
		return err
	}
	branch := project.Worktree(name).Branch()
	if removed.BranchKept {
		fmt.Printf("Removed the worktree %s. Its branch %s is kept, as it is not merged; `git branch -D %[2]s` deletes it.\n", name, branch)
	} else {
		fmt.Printf("Removed the worktree %s and its branch %s, which held nothing unmerged.\n", name, branch)
	}
	for _, ref := range removed.SavedRefs {
		fmt.Printf("Work that was on no branch is saved. To see it: git show %s\n", ref)
	}
	return nil
}

func describeLoss(name string, loss worktree.Loss) {
	list := func(heading string, paths []string) {
		if len(paths) > 0 {
			fmt.Fprintln(os.Stderr, heading)
		}
		for _, path := range paths {
			fmt.Fprintln(os.Stderr, "  "+plain.Line(path, 300))
		}
	}
	list("The worktree "+name+" has uncommitted files, which will be saved in a commit first:", loss.Saved)
	list("The worktree "+name+" has ignored files or other repositories, which will be deleted for good:", loss.Deleted)
}

// confirm takes the lack of a terminal for a no.
func confirm(question string) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false
	}
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
