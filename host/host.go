// Package host is qed's command line: it reads the arguments and wires settings, providers and a front end together.
// It knows nothing of how a turn or a Goal runs.
package host

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins"
)

// children are what qed does when it runs itself as a subprocess. They skip the rest of start-up.
var children = map[string]func(args []string) error{
	lua.WorkerCommand: func([]string) error { return lua.ServeWorker() },
	"__provider":      func(args []string) error { return plugins.ServeBundled(strings.Join(args, " ")) },
}

// Main runs qed with the process's arguments and returns its exit code.
func Main() int {
	args, asText := os.Args[1:], headless.Options{Format: headless.Text, Stdout: os.Stdout, Stderr: os.Stderr}
	// A Lua worker never waits for long, and its CPU time is limited.
	if len(args) == 0 || args[0] != lua.WorkerCommand {
		collectSooner()
		go trimWhileWaiting()
	}
	if len(args) > 0 && children[args[0]] != nil {
		return finish(children[args[0]](args[1:]), asText)
	}
	root := rootCommand(new(flags))
	root.SetArgs(markBareResume(root, args))
	ran, err := root.ExecuteC()
	if err != nil && ran == root && !errors.As(err, new(exitCode)) {
		return finish(err, outputsIn(args))
	}
	return finish(err, asText)
}

// An exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func finish(err error, o headless.Options) int {
	var code exitCode
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	return o.Fail(err)
}

func rootCommand(f *flags) *cobra.Command {
	root := &cobra.Command{
		Use: "qed",
		Long: `qed is a coding agent whose "done" can be trusted. Give it a Goal, and it works until
your checks pass and a verifier accepts the evidence.`,
		Example: `  qed demo                      watch a Goal run, with no key and no network
  qed                           open the REPL
  git diff | qed -p "review"    one prompt, with piped input attached
  qed --trust --yolo -p "/goal --check 'make test' make the tests pass"`,
		Version:                    version(),
		Args:                       noArguments,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return run(cmd, f) },
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		CompletionOptions:          cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate("qed {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlag)
	f.addForRun(root)
	root.AddCommand(demoCommand(), trustCommand(), sessionsCommand(), attachCommand(), sendCommand(), waitCommand(), worktreesCommand(), batchCommand(), skillsCommand(), providersCommand(), verifierCommand(), settingsCommand(), acpCommand(), serveCommand(), versionCommand(), completionCommand())
	return root
}
