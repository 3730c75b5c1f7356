package host

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/settings"
)

func settingsCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "settings",
		Short: "Show each effective setting and where it came from",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			s, err := f.load("")
			if err != nil {
				return err
			}
			warn(s)
			rows := [][]string{{"KEY", "VALUE", "FROM"}}
			for _, e := range s.List() {
				rows = append(rows, []string{e.Key, e.Value, strings.TrimSpace(e.Source.Scope + " " + e.Source.Name)})
			}
			return printTable(rows)
		},
	}
	f.addForSettings(cmd)
	return cmd
}

func warn(s *settings.Settings) {
	for _, warning := range s.Warnings {
		fmt.Fprintln(os.Stderr, "qed:", plain.Safe(warning))
	}
}
