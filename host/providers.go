package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

func providersCommand() *cobra.Command {
	var f flags
	load := func() (*settings.Settings, error) {
		s, err := f.load("")
		if err == nil {
			warn(s)
		}
		return s, err
	}
	list := &cobra.Command{
		Use:   "providers",
		Short: "List the model providers and their plugins, contacting none",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			s, err := load()
			if err != nil {
				return err
			}
			return listProviders(s)
		},
	}
	var model string
	var limit time.Duration
	test := &cobra.Command{
		Use:   "test NAME",
		Short: "Check a provider's plugin, with a few short calls of its model",
		Example: `  qed providers test ollama -m qwen3:8b
  qed providers test ./qed-provider-mine -m small    a plugin that is not installed`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one provider: qed providers test NAME")
			}
			if limit <= 0 {
				return usagef("--timeout must be a time above zero, such as 30s or 5m")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := load()
			if err != nil {
				return err
			}
			chosen, err := modelToTest(s, args[0], strings.TrimSpace(model))
			if err != nil {
				return err
			}
			return testProvider(s, chosen, limit)
		},
	}
	test.Flags().StringVarP(&model, "model", "m", "", "the `MODEL` to call, if not one that the settings name")
	test.Flags().DurationVar(&limit, "timeout", 2*time.Minute, "the `TIME` that each check may take")
	list.AddCommand(test)
	return list
}

func listProviders(s *settings.Settings) error {
	rows := [][]string{{"PROVIDER", "KEY", "PLUGIN", "ENDPOINT"}}
	var problems []string
	for _, p := range plugins.List(s) {
		key, plugin := "-", cmp.Or(p.Path, p.Plugin+" (built in)")
		if p.HasKey {
			key = p.KeyVariable + " set"
		} else if p.KeyVariable != "" {
			key = p.KeyVariable + " not set"
		}
		if p.Problem != nil {
			plugin = p.Plugin + " (missing)"
			problems = append(problems, "provider "+p.Name+": "+p.Problem.Error())
		}
		rows = append(rows, []string{p.Name, key, plugin, cmp.Or(p.Endpoint, "-")})
	}
	err := printTable(rows)
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, "qed:", plain.Safe(problem))
	}
	return err
}

// modelToTest takes a name with a slash for a plugin's file, which the user has then chosen in so many words.
func modelToTest(s *settings.Settings, provider, name string) (settings.Model, error) {
	switch {
	case s.HasProvider(provider):
	case strings.Contains(provider, "/"):
		path, err := filepath.Abs(provider)
		if err != nil {
			return settings.Model{}, err
		}
		s.Providers[provider] = settings.Provider{Plugin: path}
	default:
		return settings.Model{}, usagef("there is no provider %q; `qed providers` lists them", provider)
	}
	if name = strings.TrimPrefix(name, provider+":"); name != "" {
		return settings.Model{Provider: provider, Name: name}, nil
	}
	named := []settings.Model{s.Model, s.VerifierModel, s.CheckpointModel}
	if i := slices.IndexFunc(named, func(m settings.Model) bool { return m.Provider == provider }); i >= 0 {
		return named[i], nil
	}
	return settings.Model{}, usagef("your settings name no model of %s; give one: qed providers test %[1]s -m MODEL", provider)
}

func testProvider(s *settings.Settings, model settings.Model, limit time.Duration) error {
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	const indent = "\n      "
	failed := plugins.Test(ctx, s, model, limit, func(r plugins.Result) {
		text := fmt.Sprintf("%-5s %-16s %s", r.Verdict, r.Check, strings.ReplaceAll(r.Detail, "\n", indent))
		if r.Stderr != "" {
			text += strings.ReplaceAll("\n"+r.Stderr, "\n", indent+"stderr: ")
		}
		fmt.Println(plain.Safe(text))
	})
	if sig := (headless.Signal(0)); errors.As(context.Cause(ctx), &sig) {
		return exitCode(sig.ExitCode())
	}
	if failed > 0 {
		fmt.Println(plain.Safe(fmt.Sprintf("\n%s failed %d of the checks.", model, failed)))
		return exitCode(1)
	}
	_, err := fmt.Println(plain.Safe(fmt.Sprintf("\n%s passed.", model)))
	return err
}
