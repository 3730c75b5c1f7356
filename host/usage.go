package host

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

func usagef(format string, args ...any) error {
	return refusal.New(format, args...)
}

func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.HasParent():
		return usagef("unexpected argument %q; see `%s --help`", args[0], cmd.CommandPath())
	case cmd.Flags().Changed("prompt"):
		return usagef("unexpected argument %q; put the whole prompt after -p in quotes", args[0])
	}
	if near := cmd.SuggestionsFor(args[0]); len(args) == 1 && len(args[0]) > 2 && len(near) > 0 {
		return usagef("unknown command %q; did you mean `qed %s`?", args[0], near[0])
	}
	prompt, err := syntax.Quote(plain.Line(strings.Join(args, " "), 200), syntax.LangBash)
	if err != nil {
		prompt = "TEXT"
	}
	return usagef("unknown command %q; to send a prompt, use: qed -p %s", plain.Line(args[0], 40), prompt)
}

func explainFlag(cmd *cobra.Command, err error) error {
	advice := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
	if typed, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		best := 3
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if d := levenshtein.ComputeDistance(typed, f.Name); d < best {
				best, advice = d, "did you mean --"+f.Name+"?"
			}
		})
		switch typed {
		case "check", "protect", "max-turns", "max-minutes", "max-cost", "token-budget":
			advice = fmt.Sprintf(`it is an option of /goal, so it goes inside the prompt: qed -p "/goal --%s VALUE TEXT"`, typed)
		}
	}
	return usagef("%w; %s", err, advice)
}

// outputsIn finds the output format and the report in arguments that may be wrong otherwise, so that a script gets both.
func outputsIn(args []string) headless.Options {
	var f flags
	root := rootCommand(&f)
	root.FParseErrWhitelist.UnknownFlags = true
	_ = root.ParseFlags(args) // What is wrong with them is being reported.
	o, _ := f.headless()
	return o
}
