package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/qed/qed/host/internal/background"
	commits "github.com/qed/qed/host/internal/commit"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/repl"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/settings"
)

// passOn returns the flags that were given, as arguments for another qed, except those that are named.
func passOn(cmd *cobra.Command, except ...string) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "yolo" && flag.Value.String() == "true" && !cmd.Flags().Changed("approval-mode"):
			// In this form it overrules an earlier --approval-mode, rather than contradicting it.
			args = append(args, "--approval-mode=yolo")
		case !slices.Contains(except, flag.Name):
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return args
}

// startInBackground is qed --bg.
func startInBackground(cmd *cobra.Command, f *flags, h headless.Options) (err error) {
	if h.Format != headless.Text {
		return usagef("--bg prints only the session's id; `qed sessions --json` and `qed wait` tell how it goes")
	}
	s, err := f.load("")
	if err != nil {
		return err
	}
	if f.prompt == "" && (f.latest || f.resume != "") {
		h.Prompt = "/goal resume"
	}
	in, err := h.Input(context.Background())
	if err != nil {
		return err
	}
	// The session is chosen here, since that depends on the input.
	f.prompt = in.Text
	place, err := f.findPlace(cmd)
	if err != nil {
		return err
	}
	defer func() { f.abandonIfRefused(place, err) }()
	for _, notice := range place.Notices {
		fmt.Fprintln(os.Stderr, "qed:", plain.Safe(notice))
	}
	args := passOn(cmd, "bg", "prompt", "continue", "resume")
	if place.Resume != "" {
		args = append(args, "--resume="+place.Resume)
	}
	client, err := background.Start(background.Launch{Home: s.Home, Args: args, Notices: os.Stderr})
	if err != nil {
		return err
	}
	defer client.Leave()
	// The id must come first, and only if the input is taken, so what is printed until then is held back.
	var printed strings.Builder
	h.Stdout = &printed
	delivery, err := h.Deliver(client, in, false)
	id := client.Info().ID
	if err == nil && delivery != headless.Done {
		fmt.Printf("%s runs in the background. `qed attach %[1]s` opens it, and `qed wait %[1]s` waits for it.\n", id)
	}
	fmt.Print(printed.String())
	if delivery == headless.Asking {
		fmt.Fprintln(os.Stderr, "qed: it waits for your answer")
	}
	return err
}

// serveInBackground is the process that qed --bg, /detach and attach start.
func serveInBackground(o session.Options, f *flags, h headless.Options) (err error) {
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	options := background.Options{Trust: f.trust, MaxWallTime: h.MaxWallTime, WriteReport: h.Receipt}
	if f.report != "" {
		// The session may be started again from another folder.
		if options.Report, err = filepath.Abs(f.report); err != nil {
			return err
		}
	}
	return background.Serve(ctx, o, options)
}

// findSession loads the settings for their home, and finds the session that part of an id names.
func findSession(part string) (s *settings.Settings, id string, err error) {
	if s, err = new(flags).load(""); err != nil {
		return nil, "", err
	}
	switch {
	case part == "":
		id, err = roster.ToAttach(s)
	case filepath.IsLocal(part) && remote.Peek(s.Home, part) != "":
		// A session that has just been started may have stored nothing yet.
		id = part
	default:
		id, err = journal.Find(s.Home, part)
	}
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.Of(err)
	}
	return s, id, err
}

func attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [ID]",
		Short: "Open the REPL on a session; leaving does not pause it",
		Long: `Open the REPL on a session that runs in the background or in another terminal. Leaving does not
pause it. Without an ID it is this project's session that waits for you, else the one that runs,
else the latest. A stopped session is started again as it last ran; the flags overrule that.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 1 || slices.Contains(args, ""):
				return usagef("give one session's id; `qed sessions` lists them")
			case !term.IsTerminal(int(os.Stdin.Fd())):
				return usagef("attach needs a terminal; a script can use `qed send` and `qed wait`")
			}
			s, id, err := findSession(strings.Join(args, ""))
			if err != nil {
				return err
			}
			if cmd.Flags().NFlag() > 0 && journal.Held(s.Home, id) {
				return usagef("session %s is running, so flags cannot apply; attach, then use /model or /approval-mode", id)
			}
			ctx, release := catchSignals(syscall.SIGTERM, syscall.SIGHUP)
			defer release()
			hello := remote.Hello{Person: true, Replay: repl.AttachEntries}
			client, err := background.Connect(ctx, id, background.Launch{Home: s.Home, Args: passOn(cmd), Hello: hello, Notices: os.Stderr})
			if err != nil {
				return err
			}
			return signalOr(ctx, repl.Attach(ctx, client, s))
		},
	}
	new(flags).addForSettings(cmd)
	return cmd
}

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "send ID TEXT",
		Short:   "Deliver a message or a command to a session",
		Example: "  qed send 3k7q 'use the existing retry helper'\n  qed send 3k7q /goal pause",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || args[0] == "" {
				return usagef("give a session's id and the text: qed send ID TEXT")
			}
			s, id, err := findSession(args[0])
			if err != nil {
				return err
			}
			client, err := background.Connect(cmd.Context(), id, background.Launch{Home: s.Home, Notices: os.Stderr})
			if err != nil {
				return err
			}
			defer client.Leave()
			h := headless.Options{Format: headless.Text, Stdout: os.Stdout, Stderr: os.Stderr}
			delivery, err := h.Deliver(client, event.Input{Text: strings.Join(args[1:], " ")}, true)
			// A message is no answer, and stays queued behind a question that was open before it came.
			if delivery == headless.Working && remote.Peek(s.Home, id) == remote.Waiting {
				delivery = headless.Asking
			}
			if remark := deliveryRemarks[delivery]; remark != "" && err == nil {
				fmt.Fprintf(os.Stderr, "qed: "+remark+"\n", id)
			}
			return err
		},
	}
	// The text may look like flags, as in: qed send ID /goal resume --max-turns 5
	cmd.Flags().SetInterspersed(false)
	return cmd
}

var deliveryRemarks = map[headless.Delivery]string{
	headless.Working: "delivered; `qed attach %s` shows what comes of it",
	headless.Asking:  "delivered, but the session waits for an answer; `qed attach %s` shows the question",
}

func waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for sessions, and exit with their Goal's code",
		Long: `Wait until each session has nothing left to do, and print how its Goal stands. The exit code
is that of the first Goal that is not complete, as a headless run would have it.`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "") {
				return usagef("give the id of each session to wait for; `qed sessions` lists them")
			}
			var home string
			ids := make([]string, len(args))
			for i, part := range args {
				s, id, err := findSession(part)
				if err != nil {
					return err
				}
				home, ids[i] = s.Home, id
			}
			ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM)
			defer release()
			return signalOr(ctx, waitFor(ctx, home, ids))
		},
	}
}

func waitFor(ctx context.Context, home string, ids []string) error {
	code := 0
	for _, id := range ids {
		ended, err := background.Wait(ctx, home, id, func() {
			fmt.Fprintf(os.Stderr, "qed: %s waits for an answer; `qed attach %[1]s` shows the question\n", id)
		})
		if err != nil {
			return err
		}
		itsCode, how := howItEnded(ended)
		if itsCode == 0 && lacksCommit(ctx, home, ended) {
			itsCode, how = 1, "is verified, but not committed; `qed send "+id+" /goal commit` tries again"
		}
		fmt.Println(id, plain.Line(how, 500))
		if code == 0 {
			code = itsCode
		}
	}
	return exitCode(code)
}

func lacksCommit(ctx context.Context, home string, l journal.Listing) bool {
	tree := worktree.Locate(home, l.Workspace).Worktree
	return tree != nil && l.Goal != nil && commits.IsOverdue(ctx, tree, l.Goal.ID)
}

func howItEnded(l journal.Listing) (code int, how string) {
	switch g := l.Goal; {
	case l.Unreadable:
		return 1, "cannot be read: " + l.Title
	case l.Setting != "":
		return 1, "stopped before its Goal was set; `qed send " + l.ID + " /goal resume` tries again"
	case g == nil && l.HadGoal:
		return 1, "has no Goal any more: it was cleared"
	case g == nil:
		return 0, "has no Goal"
	case g.Status == goal.Active:
		return 1, "stopped before its Goal did; `qed attach " + l.ID + "` resumes it"
	default:
		return headless.ExitCodeOf(g.Status), string(g.Status) + ": " + g.Reason
	}
}

// signalOr returns the exit code of the signal that ended ctx, if one did, and otherwise err.
func signalOr(ctx context.Context, err error) error {
	if sig, ok := errors.AsType[headless.Signal](context.Cause(ctx)); ok {
		return exitCode(sig.ExitCode())
	}
	return err
}
