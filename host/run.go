package host

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/repl"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// run is qed without a subcommand.
func run(cmd *cobra.Command, f *flags) (err error) {
	given := cmd.Flags().Changed
	piped := !term.IsTerminal(int(os.Stdin.Fd()))
	interactive := !piped && !given("prompt") && !f.background
	h, err := f.headless()
	switch {
	case err != nil:
		return err
	case given("resume") && f.resume == "", f.pick && !interactive:
		return usagef("--resume needs a session's id; `qed sessions` lists them")
	case (given("resume") || f.pick) && f.latest:
		return usagef("--continue and --resume each choose a session; give one of them")
	case interactive && (h.Format != headless.Text || h.MaxWallTime > 0 || given("report")):
		return usagef("--report, --output-format and --max-wall-time are for headless runs; add -p TEXT")
	case given("report") && !f.asBackground: // Its starter has probed, and a folder that has gone since must not keep it from starting again.
		if err := reportFile(f.report).probe(); err != nil {
			return err
		}
	}
	if piped {
		h.Stdin = os.Stdin
	}
	if f.background {
		return startInBackground(cmd, f, h)
	}
	place, err := f.findPlace(cmd)
	if err != nil {
		return err
	}
	defer func() { f.abandonIfRefused(place, err) }()
	o, err := f.wireAt(place)
	if err != nil {
		return err
	}
	defer o.Pool.Close()
	if f.asBackground {
		return serveInBackground(o, f, h)
	}
	if interactive {
		return runREPL(o, f)
	}
	return runHeadless(o, h)
}

// wire loads the settings and makes the pool, which the caller must close.
func (f *flags) wire(workspace string) (session.Options, error) {
	s, err := f.load(workspace)
	if err != nil {
		return session.Options{}, err
	}
	warn(s)
	return f.wireLoaded(workspace, s), nil
}

func (f *flags) wireLoaded(workspace string, s *settings.Settings) session.Options {
	reload := func() (*settings.Settings, error) { return f.load(workspace) }
	// The plugin starts while the input and the journal are read.
	pool := plugins.NewPool(s)
	if s.Model != (settings.Model{}) && !command.ReadsOnly(f.prompt) {
		pool.Warm(s.Model.Provider)
	}
	listen := func(opened *session.Session) (session.Listener, error) { return remote.Listen(s.Home, opened) }
	return session.Options{Listen: listen, Options: project.Options{Settings: s, Reload: reload, Pool: pool}}
}

func runHeadless(o session.Options, h headless.Options) error {
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	if code := headless.Run(ctx, o, h); code != 0 {
		return exitCode(code)
	}
	return nil
}

func runREPL(o session.Options, f *flags) error {
	ctx, release := catchSignals(syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	next := &rewirer{flags: *f, pool: o.Pool}
	defer next.close()
	return signalOr(ctx, repl.Run(ctx, o, repl.Options{TrustGiven: f.trust, Pick: f.pick, Rewire: next.rewire}))
}
