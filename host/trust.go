package host

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/plain"
)

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Trust this folder and everything below it",
		Long: `Trust this folder and everything below it. A trusted workspace may run Goals, and qed
reads its settings, skills and context files.`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			s, err := new(flags).load("")
			if err != nil {
				return err
			}
			store, done := s.Trust, "Trusted %s and everything below it. `qed trust --revoke` undoes that.\n"
			if revoke {
				store, done = s.Untrust, "%s is not trusted.\n"
			}
			if err := store(); err != nil {
				return err
			}
			_, err = fmt.Printf(done, plain.Safe(s.Project))
			return err
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "stop trusting this folder")
	return cmd
}
