package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/shell"
)

// ShellName is the name of the tool that runs a command.
const ShellName = "run_shell_command"

const defaultTimeout = 2 * time.Minute

// A Shell runs commands in a workspace. Its methods are safe for concurrent use, and it must be closed.
type Shell struct {
	Workspace string
	// Env is the environment of commands; nil means the host's.
	Env []string
	// ExtraEnv, if not nil, returns variables to add at each launch.
	ExtraEnv func() []string
	// MaxOutput is the most bytes in one result.
	MaxOutput func() int
	// Sandbox, if not nil, is asked at each launch what confines the command. It may return nil.
	Sandbox func() shell.Sandbox
	// Timeout, if not nil and above zero, replaces the default timeout of a command that the model runs.
	Timeout func(command string) time.Duration
	// Mask is used to keep the model from writing a key's mark back. The caller masks the output.
	Mask Mask

	runner shell.Runner
	mu     sync.Mutex
	jobs   []*backgroundJob // oldest first
	timers sync.WaitGroup
}

// Tools returns run_shell_command and shell_job.
func (s *Shell) Tools() []Tool {
	job := define("shell_job", s.job)
	job.Waits = true
	return []Tool{define(ShellName, s.command), job}
}

// Run runs a command in the workspace and waits for it. A timeout of zero means none.
func (s *Shell) Run(ctx context.Context, command string, timeout time.Duration) Result {
	return s.run(ctx, command, s.Workspace, timeout)
}

// Close stops every command, job and leftover process.
func (s *Shell) Close() {
	s.runner.Close()
	s.timers.Wait()
}

type commandArgs struct {
	Command    string `json:"command"`
	Timeout    int    `json:"timeout,omitempty"`
	Directory  string `json:"directory,omitempty"`
	Background bool   `json:"is_background,omitempty"`
}

func (s *Shell) command(a commandArgs) (Call, error) {
	if strings.TrimSpace(a.Command) == "" || strings.ContainsRune(a.Command, 0) {
		return Call{}, errors.New("command must be a shell line that is not blank and has no NUL character")
	}
	timeout, err := milliseconds(a.Timeout)
	if err != nil {
		return Call{}, err
	}
	dir, err := locate(s.Workspace, a.Directory)
	if err != nil {
		return Call{}, err
	}
	action := dir.action(permit.Command)
	action.Command = a.Command
	return Call{Action: action, Title: a.title(dir), Run: func(ctx context.Context) Result {
		if err := dir.unmoved(); err != nil {
			return failure(dir.explain(err), s.MaxOutput)
		}
		if err := s.Mask.checkCommand(a.Command, dir.real); err != nil {
			return failure(err, s.MaxOutput)
		}
		var pinned time.Duration
		if s.Timeout != nil {
			pinned = max(s.Timeout(a.Command), 0)
		}
		caller := conversationOf(ctx)
		if caller.Verbatim {
			// A program may read a file, change it with a command and write it back. It cannot be asked to read it again.
			caller.forget()
		}
		if a.Background {
			return s.startJob(ctx, a.Command, dir.real, cmp.Or(timeout, pinned))
		}
		seen := caller.aboutToPrint(a.Command, dir.real)
		result := s.run(ctx, a.Command, dir.real, cmp.Or(timeout, pinned, defaultTimeout))
		result.Seen = seen
		caller.Saw(seen)
		return result
	}}, nil
}

// title puts where and how the command runs first, so that a front end that shortens a long title keeps it.
func (a commandArgs) title(dir place) string {
	var how []string
	if dir.shown != "." {
		how = append(how, "in "+dir.shown)
		if dir.real != dir.named {
			how = append(how, "which leads to "+dir.real)
		}
	}
	if a.Background {
		how = append(how, "in the background")
	}
	if how == nil {
		return a.Command
	}
	return "[" + strings.Join(how, ", ") + "] " + a.Command
}

func milliseconds(n int) (time.Duration, error) {
	const week = 7 * 24 * 3600 * 1000
	if n < 0 || n > week {
		return 0, fmt.Errorf("timeout is in milliseconds, from 1 to %d", week)
	}
	return time.Duration(n) * time.Millisecond, nil
}

func (s *Shell) start(ctx context.Context, command, dir string) (*shell.Process, error) {
	if ctx.Err() != nil {
		return nil, errors.New("cancelled before the command started")
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot run in %s: there is no such folder", dir)
	}
	env := s.Env
	if s.ExtraEnv != nil {
		if env == nil {
			env = os.Environ()
		}
		env = slices.Concat(env, s.ExtraEnv())
	}
	c := shell.Command{Line: command, Dir: dir, Env: env, Keep: outputLimit(s.MaxOutput)}
	if s.Sandbox != nil {
		c.Sandbox = s.Sandbox()
	}
	return s.runner.Start(c)
}

func (s *Shell) run(ctx context.Context, command, dir string, timeout time.Duration) Result {
	p, err := s.start(ctx, command, dir)
	if err != nil {
		return failure(err, s.MaxOutput)
	}
	if timedOut := await(ctx, p, timeout); !timedOut {
		timeout = 0
	}
	if p.Running() {
		shell.Stop(p)
	}
	return s.outcome(p, timeout)
}

// await waits for p, ctx or a timeout above zero, and reports whether the timeout came first.
func await(ctx context.Context, p *shell.Process, timeout time.Duration) bool {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-expired:
		return true
	case <-p.Done():
	case <-ctx.Done():
	}
	return false
}

// outcome reports a command that has ended. expired is its timeout if that ran out, and otherwise zero.
func (s *Shell) outcome(p *shell.Process, expired time.Duration) Result {
	code := p.Exit().Code
	r := s.printed(p)
	r.ExitCode, r.IsError = code, code == nil
	switch {
	case code == nil && expired > 0:
		r.Output, r.TimedOut = noted(r.Output, "Timed out after %s and was killed.", expired), true
	case code == nil:
		r.Output = noted(r.Output, "Stopped before it finished.")
	case *code == 128+int(syscall.SIGPIPE):
		r.Output = noted(r.Output, "Exit 141 is SIGPIPE: a reader such as head closed the pipe early, and pipefail reports that.")
	}
	return r
}

func (s *Shell) printed(p *shell.Process) Result {
	limit := outputLimit(s.MaxOutput) - noteRoom
	return Result{Output: p.Output(limit), Truncated: p.Exceeds(limit)}
}
