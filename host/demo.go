package host

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/demo"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/permit"
)

func demoCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a Goal fix a small failing project",
		Long: `Make a small failing project in a temp folder and run a Goal on it. The model is
scripted, and needs no key and no network, unless --model names a real one.`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return runDemo(f) },
	}
	f.addForModel(cmd)
	return cmd
}

func runDemo(f flags) error {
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
	o, err := f.wire(d.Project)
	if err != nil {
		return errors.Join(err, d.Remove())
	}
	defer o.Pool.Close()

	fmt.Print(d.Introduction())
	// Progress is what the demo is there to show, so it goes to stdout too.
	h := headless.Options{Prompt: demo.Prompt, Format: headless.Text, Stdout: os.Stdout, Stderr: os.Stdout}
	var receipt string
	h.Receipt = func(text string) error {
		receipt = text
		return nil
	}
	err = runHeadless(o, h)
	fmt.Print(d.Conclusion(err == nil), demo.ReceiptIntroduction, receipt)
	return err
}
