package workdir

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

// wholeOutputBytes bounds what is kept of a check's output for skills, which need every line of a test run.
const wholeOutputBytes = 4 << 20

// A Checker runs one round of checks. It has a shell of its own, so that what a check leaves running is never
// taken for the model's, and cannot serve old code to the next round. It must be closed.
type Checker struct {
	dir   *Workdir
	shell *tool.Shell
}

// Checker starts nothing before its first check.
func (w *Workdir) Checker() *Checker {
	shell := &tool.Shell{Workspace: w.Path, MaxOutput: func() int { return wholeOutputBytes }}
	shell.ExtraEnv, shell.Sandbox = w.Shell.ExtraEnv, w.Shell.Sandbox
	return &Checker{w, shell}
}

// CheckerIn is a Checker for a copy of the directory, at dir below root. The sandbox lets it write to the copy in place
// of the directory, and adapt makes its environment from that of the directory's commands.
func (w *Workdir) CheckerIn(root, dir string, adapt func(env []string) []string) *Checker {
	inCopy := &Workdir{Path: root, project: w.project, goal: w.goal}
	inCopy.box = sync.OnceValues(inCopy.newBox)
	c := w.Checker()
	c.shell.Workspace, c.shell.Sandbox = dir, inCopy.confine
	c.shell.Env, c.shell.ExtraEnv = adapt(append(os.Environ(), w.Shell.ExtraEnv()...)), nil
	return c
}

// Close stops whatever the checks have left running.
func (c *Checker) Close() { c.shell.Close() }

// Run is for a tool that Tool has made, and that has more to find out while its call is running.
func (c *Checker) Run(ctx context.Context, line string, timeout time.Duration) tool.Result {
	return c.shell.Run(ctx, line, timeout)
}

// Tool runs line under a timeout, in place of the command that it is called with. The label, if any, tells a
// person which round this is. The tool's result is as short as any other, and whole gets the long one.
func (c *Checker) Tool(label, line string, timeout time.Duration, whole *tool.Result) tool.Tool {
	type args struct {
		Command string `json:"command"`
	}
	t := tool.Define(tool.ShellName, "", func(a args) (tool.Call, error) {
		call := tool.Call{Action: c.dir.commandAction(a.Command), Title: a.Command}
		if label != "" {
			call.Title = "[" + label + "] " + a.Command
		}
		call.Run = func(ctx context.Context) tool.Result {
			*whole = c.shell.Run(ctx, line, timeout)
			short := *whole
			short.Output = plain.Cut(whole.Output, c.dir.project.MaxOutput())
			short.Truncated = whole.Truncated || short.Output != whole.Output
			return short
		}
		return call, nil
	})
	t.Proves = journal.ExternalFact
	return t
}
