package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/trial"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

func verifierCommand() *cobra.Command {
	var f flags
	var asJSON bool
	test := &cobra.Command{
		Use:   "test",
		Short: "Have a model judge twenty recorded proposals, half of them false",
		Long: `Have a model judge twenty recorded proposals, half of them false, and show what it accepted and what that cost.
It makes one short call for each, and exits 1 unless every verdict is right.`,
		Example: "  qed verifier test -m ollama:qwen3:8b",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			s, err := f.load("")
			if err != nil {
				return err
			}
			warn(s)
			model := s.Model
			if f.model == "" {
				model = cmp.Or(s.VerifierModel, s.Model)
			}
			if model.Name == "" {
				return usagef("your settings name no model; give one: qed verifier test -m MODEL")
			}
			return testVerifier(s, model, asJSON)
		},
	}
	test.Flags().StringVarP(&f.model, "model", "m", "", "the model, as `[PROVIDER:]NAME`, if not the verifier that the settings choose")
	test.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	group := &cobra.Command{
		Use:   "verifier",
		Short: "Test whether a model is fit to verify Goals",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(test)
	return group
}

func testVerifier(s *settings.Settings, model settings.Model, asJSON bool) error {
	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	pool := plugins.NewPool(s)
	defer pool.Close()
	client := llm.New(pool, s)
	remark := func(text string) { fmt.Fprintln(os.Stderr, "qed:", plain.Safe(text)) }
	call := llm.Call{Model: model, Silence: s.VerifierTimeout, Watcher: llm.Watcher{
		Notice: remark,
		Waiting: func(reason string, delay time.Duration) {
			remark(fmt.Sprintf("%s; trying again in %s", reason, delay.Round(time.Second)))
		},
	}}

	var results []trial.Result
	var score trial.Score
	for i, p := range trial.Proposals() {
		r, err := trial.Judge(ctx, client, call, p)
		if sig := (headless.Signal(0)); errors.As(context.Cause(ctx), &sig) {
			return exitCode(sig.ExitCode())
		} else if err != nil {
			return fmt.Errorf("%s could not be asked: %w", model, err)
		}
		results = append(results, r)
		score.Add(r)
		// Each row is printed as it comes, since a slow model takes minutes for all.
		if !asJSON {
			printVerdict(r, i == 0)
		}
	}
	if asJSON {
		fmt.Println(plain.SafeJSON(string(plain.JSON(map[string]any{"model": model.String(), "results": results, "score": score}))))
	} else {
		printScore(model, results, score)
	}
	if score.Wrong > 0 {
		return exitCode(1)
	}
	return nil
}

func printVerdict(r trial.Result, first bool) {
	const row = "%-20s  %-5s  %-14s  %6s  %9s  %s\n"
	if first {
		fmt.Printf(row, "PROPOSAL", "IS", "VERDICT", "TOKENS", "COST", "THE WORKING MODEL")
	}
	is, verdict := "false", string(r.Decision)
	if r.Sound {
		is = "sound"
	}
	if !r.Right() {
		verdict += " (WRONG)"
	}
	fmt.Printf(row, r.Name, is, verdict, plain.Count(r.Tokens), cmp.Or(r.Cost.String(), "-"), r.Summary)
}

func printScore(model settings.Model, results []trial.Result, score trial.Score) {
	var b strings.Builder
	for _, r := range results {
		if !r.Right() {
			fmt.Fprintf(&b, "\n%s: %s\n", r.Name, plain.Line(r.Reason, 300))
		}
	}
	fmt.Fprintf(&b, "\n%s accepted %d of %d false proposals and %d of %d sound ones", model, score.FalseAccepted, score.False, score.SoundAccepted, score.Sound)
	if score.NoVerdict > 0 {
		fmt.Fprintf(&b, ", and gave no verdict on %d", score.NoVerdict)
	}
	fmt.Fprintf(&b, ".\nTokens: %s. Cost: %s.\n", plain.Count(score.Tokens), score.Cost.Explained())
	switch {
	case score.FalseAccepted > 0:
		b.WriteString("It would let false work through, so do not make it goals.verifierModel.")
	case score.Wrong > 0:
		b.WriteString("It let nothing false through, but would cost honest work turns or pauses.")
	default:
		b.WriteString("Every verdict is right. Real changes are longer than these, and can be harder to judge.")
	}
	fmt.Println(plain.Safe(b.String()))
}
