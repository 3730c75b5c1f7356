package host

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

func sessionsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List this workspace's sessions, newest first",
		Args:  noArguments,
		RunE:  func(*cobra.Command, []string) error { return listSessions(all) },
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list those of every workspace")
	return cmd
}

func listSessions(all bool) error {
	s, err := new(flags).load("")
	if err != nil {
		return err
	}
	workspace := s.Workspace
	if all {
		workspace = ""
	}
	stored, others, err := journal.List(s.Home, workspace)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "UPDATED", "GOAL", "WORKSPACE", "TITLE"}}
	for _, l := range stored {
		status := "-"
		if l.Goal != nil {
			status = string(l.Goal.Status)
		}
		rows = append(rows, []string{l.ID, l.Updated.Format("2006-01-02 15:04"), status, l.Workspace, plain.Line(l.Title, 100)})
	}
	switch {
	case len(stored)+others == 0:
		fmt.Fprintln(os.Stderr, "No sessions yet.")
		return nil
	case len(stored) == 0:
		fmt.Fprintln(os.Stderr, "No sessions in this workspace; `qed sessions --all` lists those of others.")
		return nil
	case !all:
		for i, row := range rows {
			rows[i] = slices.Delete(row, 3, 4)
		}
	}
	return printTable(rows)
}
