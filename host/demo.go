package host

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/demo"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/host/internal/session"
)

func demoCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a Goal fix a small failing project",
		Long: `Make a small failing project in a temp folder and run a Goal on it, on a branch. The
model is scripted, and needs no key and no network, unless --model names a real one.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), f) },
	}
	f.addForModel(cmd)
	return cmd
}

func runDemo(ctx context.Context, f flags) error {
	d, err := demo.Create(f.model)
	if err != nil {
		return fmt.Errorf("cannot make the demo's project: %w; set TMPDIR to a folder that you can write to", err)
	}
	if d.Scripted {
		// HOME too, since settings and skills of other agents are read from there.
		if err := errors.Join(os.Setenv("QED_HOME", d.Home), os.Setenv("HOME", d.Home)); err != nil {
			return err
		}
	}
	f.model, f.trust = d.Model, true
	if f.approvalMode == "" && !f.yolo {
		// A real model gets to edit the project and run the pinned check, and nothing more.
		f.approvalMode = string(permit.AutoEdit)
		if d.Scripted {
			f.approvalMode = string(permit.Yolo)
		}
	}
	o, err := wireDemo(ctx, &f, d)
	if err != nil {
		return errors.Join(err, d.Remove())
	}
	defer o.Pool.Close()

	fmt.Print(d.Introduction())
	// Progress is what the demo is there to show, so it goes to stdout too.
	h := headless.Options{Prompt: d.Prompt(), Format: headless.Text, Stdout: os.Stdout, Stderr: os.Stdout}
	var receipt string
	h.Receipt = func(text string) error {
		receipt = text
		return nil
	}
	err = runHeadless(o, h)
	fmt.Print(d.Conclusion(err == nil), demo.ReceiptIntroduction, receipt)
	return err
}

// wireDemo puts the Goal in a worktree, so that it ends on a branch.
func wireDemo(ctx context.Context, f *flags, d *demo.Demo) (session.Options, error) {
	if err := d.Commit(ctx); err != nil {
		return session.Options{}, err
	}
	if !d.InRepository {
		return f.wire(d.Project)
	}
	s, err := f.load(d.Project)
	if err != nil {
		return session.Options{}, err
	}
	place, err := roster.Find(ctx, s, roster.Request{Worktree: demo.Worktree, Purpose: roster.ToTalk})
	if err != nil {
		return session.Options{}, err
	}
	return f.wireAt(place)
}
