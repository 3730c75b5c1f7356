package host

import (
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/web"
)

func serveCommand() *cobra.Command {
	var f flags
	var port int
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Open a session in the browser",
		Long:  "Serve a session on 127.0.0.1, and print the address to open. Whoever has that address can run commands as you.",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case port < 0 || port > 65535:
				return usagef("--port must be from 1 to 65535, or 0 for any free port")
			case cmd.Flags().Changed("resume") && (f.resume == "" || f.latest):
				return usagef("give either --continue, or --resume with an id from `qed sessions`")
			}
			return serve(cmd, &f, port)
		},
	}
	f.addForSettings(cmd)
	f.addWorktree(cmd)
	cmd.Flags().IntVar(&port, "port", 0, "listen on this `PORT` rather than on any free one")
	cmd.Flags().BoolVarP(&f.latest, "continue", "c", false, "serve the latest session of this project")
	cmd.Flags().StringVarP(&f.resume, "resume", "r", "", "serve the session with this `ID`")
	return cmd
}

func serve(cmd *cobra.Command, f *flags, port int) error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	defer listener.Close()
	place, err := f.findPlace(cmd)
	if err != nil {
		return err
	}
	o, err := f.wireAt(place)
	if err != nil {
		return err
	}
	defer o.Pool.Close()
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	return signalOr(ctx, web.Run(ctx, web.Options{Session: o, Trust: f.trust}, listener, os.Stdout, os.Stderr))
}
