package host

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/roster"
)

func sessionsCommand() *cobra.Command {
	var all bool
	var format listFormat
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List this project's sessions, newest first",
		Args:  noArguments,
		RunE:  func(*cobra.Command, []string) error { return listSessions(all, format) },
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list those of every project")
	format.addTo(cmd)
	return cmd
}

func listSessions(all bool, format listFormat) error {
	if err := format.check(); err != nil {
		return err
	}
	s, err := new(flags).load("")
	if err != nil {
		return err
	}
	scope := roster.OfProject(s)
	if all {
		scope = journal.Everywhere
	}
	entries, others, err := roster.List(s.Home, scope)
	switch {
	case err != nil:
		return err
	case format.isJSON():
		return printJSON(entries)
	case len(entries)+others == 0:
		fmt.Fprintln(os.Stderr, "No sessions yet.")
		return nil
	case len(entries) == 0:
		fmt.Fprintln(os.Stderr, "No sessions in this project; `qed sessions --all` lists those of others.")
		return nil
	}
	rows := [][]string{{"ID", "UPDATED", "STATE", "GOAL", "SPEND", "BRANCH", "WORKSPACE", "TITLE"}}
	for _, e := range entries {
		updated := e.Updated.Format("2006-01-02 15:04")
		rows = append(rows, []string{e.ID, updated, string(e.State), e.GoalStatus(), orDash(e.Spend()), orDash(e.Branch), e.Workspace, plain.Line(e.Title, 100)})
	}
	if !all {
		column := slices.Index(rows[0], "WORKSPACE")
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return printTable(rows)
}

func orDash(text string) string { return cmp.Or(text, "-") }

// A listFormat is how a command prints its list.
type listFormat struct {
	name string
	json bool
}

func (f *listFormat) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.name, "output-format", "o", "text", "`FORMAT` is text or json")
	cmd.Flags().BoolVar(&f.json, "json", false, "the same as --output-format json")
	complete(cmd, "output-format", []string{"text", "json"})
}

func (f listFormat) check() error {
	if f.name != "text" && f.name != "json" {
		return usagef("unknown output format %q; use text or json", f.name)
	}
	return nil
}

func (f listFormat) isJSON() bool { return f.json || f.name == "json" }

// printJSON prints an array with one element a line.
func printJSON[T any](list []T) error {
	lines := make([]string, len(list))
	for i, element := range list {
		lines[i] = "\n" + plain.SafeJSON(string(plain.JSON(element)))
	}
	_, err := fmt.Printf("[%s\n]\n", strings.Join(lines, ","))
	return err
}
