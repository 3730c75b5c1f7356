package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

// ErrMissing means that git is not installed.
var ErrMissing = errors.New("git is not on PATH; install it")

// redirecting are the variables that would point git at another repository, as they do when qed is run by a git hook.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_NAMESPACE",
}

// A process is one run of git.
type process struct {
	*exec.Cmd
	name   string
	stderr strings.Builder
}

func (r Repo) process(ctx context.Context, args []string) *process {
	options := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "core.quotePath=false"}
	if r.GitDir != "" {
		options = append(options, "--git-dir="+r.GitDir, "--work-tree="+r.Dir)
	}
	p := &process{Cmd: exec.CommandContext(ctx, "git", append(options, args...)...), name: args[0]}
	p.Dir = r.Dir
	inherited := slices.DeleteFunc(p.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirecting, name) || r.Isolated && strings.HasPrefix(name, "GIT_")
	})
	p.Env = slices.Concat(inherited, []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, r.Env)
	if r.Lock != nil {
		p.ExtraFiles = []*os.File{r.Lock}
	}
	// Without a terminal, git can neither ask anything nor be stopped halfway by Ctrl-C.
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files, which SIGKILL would leave behind.
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGTERM) }
	p.WaitDelay = 5 * time.Second
	p.Stderr = &p.stderr
	return p
}

// explain words the failure of p.
func (p *process) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return ErrMissing
	case p.stderr.Len() > 0:
		return fmt.Errorf("git: %s", plain.Line(p.stderr.String(), 400))
	}
	return fmt.Errorf("git %s: %w", p.name, err)
}

// Feed runs a command with input, and returns all that it prints.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	p := r.process(ctx, args)
	var stdout strings.Builder
	p.Stdout = &stdout
	if input != "" {
		p.Stdin = strings.NewReader(input)
	}
	if err := p.Run(); err != nil {
		return "", p.explain(ctx, err)
	}
	return stdout.String(), nil
}

// Stream runs a command whose input or output may be too large to hold. write, which may be nil, writes the input.
// read must read the output to its end, or fail.
func (r Repo) Stream(ctx context.Context, write func(*bufio.Writer) error, read func(*bufio.Reader) error, args ...string) error {
	const bufferBytes = 64 << 10
	running, stop := context.WithCancel(ctx)
	defer stop()
	p := r.process(running, args)
	stdin, inErr := p.StdinPipe()
	stdout, outErr := p.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := p.Start(); err != nil {
		return p.explain(ctx, err)
	}

	written := make(chan error, 1)
	go func() {
		defer close(written)
		defer stdin.Close()
		if write != nil {
			w := bufio.NewWriterSize(stdin, bufferBytes)
			written <- cmp.Or(write(w), w.Flush())
		}
	}()
	readErr := read(bufio.NewReaderSize(stdout, bufferBytes))
	if readErr != nil {
		stop()
	}
	writeErr := <-written
	err := p.Wait()
	// Git's own words say more than the broken pipe that follows from them.
	if err != nil && p.stderr.Len() > 0 {
		return p.explain(ctx, err)
	}
	return cmp.Or(context.Cause(ctx), readErr, writeErr, err)
}
