// Package workdir is a place of work: a directory with its shell, file tools, sandbox and policy.
// Any number can be open for one project. It asks nobody and records nothing; that is the gate's job.
package workdir

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/sandbox"
	"github.com/qed/qed/host/internal/shell"
	"github.com/qed/qed/host/internal/tool"
)

// A Workdir is safe for concurrent use, and must be closed.
type Workdir struct {
	// Path is absolute, with links resolved.
	Path string
	// Shell runs the model's commands and the checks, in the sandbox if that is the mode.
	Shell *tool.Shell

	project *project.Project
	goal    func() goal.State
	mask    tool.Mask
	// userShell runs the user's own !CMD, which no sandbox confines.
	userShell *tool.Shell
	tools     []tool.Tool
	box       func() (sandbox.Box, error)
}

// Open makes path a place of work under p's rules. Commands there follow the Goal that state returns.
// mask hides the keys in what is read there.
func Open(p *project.Project, path string, state func() goal.State, mask tool.Mask) *Workdir {
	w := &Workdir{Path: path, project: p, goal: state, mask: mask}
	w.box = sync.OnceValues(w.newBox)
	w.Shell = &tool.Shell{Workspace: path, MaxOutput: p.MaxOutput, Timeout: w.checkTimeout, Sandbox: w.confine, ExtraEnv: w.commandEnv}
	w.Shell.Mask = mask
	w.userShell = &tool.Shell{Workspace: path, MaxOutput: p.MaxOutput, ExtraEnv: p.WorktreeEnv}
	files := tool.Files(tool.FileOptions{Workspace: path, MaxOutput: p.MaxOutput, Hidden: w.hidden, Mask: mask})
	w.tools = slices.Concat(files, w.Shell.Tools())
	return w
}

// Close stops every command that is still running there.
func (w *Workdir) Close() {
	w.Shell.Close()
	w.userShell.Close()
}

// Tools are those that act on the directory's files and processes.
func (w *Workdir) Tools() []tool.Tool { return slices.Clip(w.tools) }

// CheckTool runs a command in the directory itself, under the timeout of checks.
func (w *Workdir) CheckTool() tool.Tool {
	return w.commandTool(w.Shell, w.project.Config().CheckTimeout)
}

// UserTool runs a command in the directory itself, with no timeout and outside the sandbox.
func (w *Workdir) UserTool() tool.Tool { return w.commandTool(w.userShell, 0) }

func (w *Workdir) commandTool(shell *tool.Shell, timeout time.Duration) tool.Tool {
	type args struct {
		Command string `json:"command"`
	}
	t := tool.Define(tool.ShellName, "", func(a args) (tool.Call, error) {
		run := func(ctx context.Context) tool.Result { return shell.Run(ctx, a.Command, timeout) }
		return tool.Call{Action: w.commandAction(a.Command), Title: a.Command, Run: run}, nil
	})
	t.Proves = journal.ExternalFact
	return t
}

func (w *Workdir) commandAction(command string) permit.Action {
	return permit.Action{Tool: tool.ShellName, Kind: permit.Command, Path: w.Path, Named: w.Path, Command: command}
}

// Policy is the project's, applied to this directory and to the checks of the Goal at work.
func (w *Workdir) Policy() permit.Policy {
	policy := w.project.Config().Policy(w.Path)
	if state := w.goal(); state.Running() {
		policy.Checks = state.Goal.Checks
	}
	return policy
}

// AdmitCheck refuses a check that a deny rule covers. The mode has no say, since the user wrote the command.
func (w *Workdir) AdmitCheck(command string) error {
	policy := w.Policy()
	policy.Mode = permit.Default
	policy.Checks = []string{command}
	if decision := policy.Decide(w.commandAction(command)); decision.Verdict == permit.Deny {
		return refusal.New("the check `%s` is denied: %s", command, decision.Reason)
	}
	return nil
}

func (w *Workdir) checkTimeout(command string) time.Duration {
	if slices.Contains(w.Policy().Checks, command) {
		return w.project.Config().CheckTimeout
	}
	return 0
}

func (w *Workdir) hidden(toolName, path string) bool {
	return w.project.Config().Policy(w.Path).Hides(toolName, path)
}

// CommandMark is a variable that is set for every command but the user's own.
const CommandMark = "QED_COMMAND"

func (w *Workdir) commandEnv() []string { return append(w.extraEnv(), CommandMark+"=1") }

func (w *Workdir) extraEnv() []string { return append(w.project.WorktreeEnv(), w.pythonEnv()...) }

// pythonEnv keeps Python from writing bytecode, unless the user has said what to do with it.
// It would count as a change to a protected folder, and in a worktree it would be committed unless it is ignored.
func (w *Workdir) pythonEnv() []string {
	g := w.goal().Goal
	inTheWay := g.IsUnfinished() && (len(g.Protect) > 0 || w.project.Worktree != nil)
	_, decided := os.LookupEnv("PYTHONDONTWRITEBYTECODE")
	if !inTheWay || decided || os.Getenv("PYTHONPYCACHEPREFIX") != "" {
		return nil
	}
	return []string{"PYTHONDONTWRITEBYTECODE=1"}
}

// Supports refuses an approval mode that cannot be enforced in this directory.
func (w *Workdir) Supports(mode permit.Mode) error {
	if mode != permit.Sandbox {
		return nil
	}
	_, err := w.box()
	return refusal.Of(err)
}

func (w *Workdir) newBox() (sandbox.Box, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return sandbox.Box{}, err
	}
	forGit, err := w.project.SandboxGit(w.Path)
	if err != nil {
		return sandbox.Box{}, err
	}
	c := w.project.Config()
	return sandbox.New(sandbox.Options{
		Workspace: w.Path, Temp: temp, Writable: slices.Concat(c.SandboxWritable, forGit), Network: c.SandboxNetwork, Home: c.Home, Resolve: tool.Resolve,
	})
}

// sandbox is asked at each launch, so a change of mode holds from the next command on.
func (w *Workdir) sandbox() (box sandbox.Box, confining bool) {
	if w.project.Config().Mode != permit.Sandbox {
		return box, false
	}
	box, _ = w.box() // After an error this is the zero Box, in which nothing can start.
	return box, true
}

func (w *Workdir) confine() shell.Sandbox {
	if box, confining := w.sandbox(); confining {
		return box
	}
	return nil
}

// ExplainSandbox adds a note to the result of a command that the sandbox seems to have stopped, and returns it.
func (w *Workdir) ExplainSandbox(r *tool.Result) (note string) {
	if box, confining := w.sandbox(); confining && r.ExitCode != nil {
		note = box.Explain(r.Output, *r.ExitCode != 0)
	}
	if note != "" {
		ending := "\n[" + note + "]"
		room := max(w.project.MaxOutput()-len(ending), len(ending))
		output := strings.TrimSuffix(r.Output, "\n")
		r.Output = plain.Cut(output, room) + ending
		r.Truncated = r.Truncated || len(output) > room
	}
	return note
}
