package host

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/acp"
)

func acpCommand() *cobra.Command {
	f := new(flags)
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor over the Agent Client Protocol",
		Long: `Serve an editor over the Agent Client Protocol, on stdin and stdout. The editor starts
this command and names each session's folder. The flags apply to every session.`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer release()
			err := acp.Serve(ctx, acp.Options{In: os.Stdin, Out: os.Stdout, Log: os.Stderr, Version: version(), Wire: f.wire})
			return signalOr(ctx, err)
		},
	}
	f.addForSettings(cmd)
	return cmd
}
