package host

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/background"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// flags are kept as typed and checked afterwards, so that a bad one does not hide --output-format.
type flags struct {
	model, approvalMode string
	effort              string
	yolo, trust         bool

	prompt, format, wallTime string
	resume, report           string
	worktree                 string
	background, asBackground bool
	latest, pick             bool
}

func (f *flags) addForModel(cmd *cobra.Command) {
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVarP(&f.model, "model", "m", "", "the model, as `[PROVIDER:]NAME`")
	set.StringVar(&f.effort, "effort", "", "how hard the model thinks: `LEVEL` is "+strings.Join(settings.Efforts(), ", "))
	set.StringVar(&f.approvalMode, "approval-mode", "", "`MODE` is plan, default, auto-edit, sandbox or yolo")
	set.BoolVarP(&f.yolo, "yolo", "y", false, "ask nothing: the same as --approval-mode yolo")
	complete(cmd, "effort", settings.Efforts())
	complete(cmd, "approval-mode", permit.Modes)
}

func (f *flags) addForSettings(cmd *cobra.Command) {
	f.addForModel(cmd)
	cmd.Flags().BoolVar(&f.trust, "trust", false, "trust this workspace for this run only")
}

func (f *flags) addForRun(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVarP(&f.prompt, "prompt", "p", "", "run `TEXT`, a prompt or a slash command, headless")
	f.addForSettings(cmd)
	f.addWorktree(cmd)
	set.BoolVarP(&f.latest, "continue", "c", false, "continue the latest session of this project")
	set.StringVarP(&f.resume, "resume", "r", "", "continue the session with this `ID`; without one, choose from a list")
	set.BoolVar(&f.pick, pickFlag, false, "")
	set.Lookup(pickFlag).Hidden = true
	set.BoolVar(&f.background, "bg", false, "run in the background, and print the session's id")
	set.BoolVar(&f.asBackground, background.Flag, false, "")
	set.Lookup(background.Flag).Hidden = true
	set.StringVarP(&f.format, "output-format", "o", string(headless.Text), "headless: `FORMAT` is text, json or stream-json")
	set.StringVar(&f.wallTime, "max-wall-time", "", "headless: stop and pause the Goal after this `TIME`, such as 45m")
	set.StringVar(&f.report, "report", "", "headless: write the Goal's receipt to `FILE`, however the run ends")
	complete(cmd, "output-format", headless.Formats)
}

// load reads the settings of a workspace, which is the current folder if empty.
func (f *flags) load(workspace string) (*settings.Settings, error) {
	mode := f.approvalMode
	if f.yolo {
		if mode != "" && mode != string(permit.Yolo) {
			return nil, usagef("--yolo contradicts --approval-mode %s; give one of them", mode)
		}
		mode = string(permit.Yolo)
	}
	s, err := settings.Load(settings.Options{
		Workspace: workspace, Trust: f.trust, Model: f.model, Effort: f.effort, ApprovalMode: mode, CheckRule: permit.CheckRule,
		Installed: plugins.Installed, ProjectOf: worktree.ProjectOf,
	})
	if err != nil {
		return nil, refusal.Of(err)
	}
	if f.asBackground {
		s.QuotaWait = background.QuotaWait
	}
	return s, nil
}

func (f *flags) headless() (headless.Options, error) {
	o := headless.Options{Prompt: f.prompt, Stdout: os.Stdout, Stderr: os.Stderr}
	if f.report != "" {
		o.Receipt = reportFile(f.report).write
	}
	var err error
	if o.Format, err = headless.ParseFormat(f.format); err == nil {
		o.MaxWallTime, err = f.maxWallTime()
	}
	return o, err
}

func (f *flags) maxWallTime() (time.Duration, error) {
	if _, err := strconv.Atoi(f.wallTime); err == nil {
		return 0, usagef("--max-wall-time needs a unit: %ss, %[1]sm or %[1]sh", f.wallTime)
	}
	limit, err := time.ParseDuration(f.wallTime)
	if f.wallTime != "" && (err != nil || limit <= 0) {
		return 0, usagef("--max-wall-time must be a time above zero, such as 90s, 45m or 1h30m, not %q", f.wallTime)
	}
	return limit, nil
}
