// Package git runs git on one of the user's repositories. It knows nothing of what the commands are for.
//
// The model may have written any file of a working tree, and qed runs outside the sandbox. So no command here runs a
// hook or a file system monitor, either of which can be a script in that tree.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

// A Repo says where git runs.
type Repo struct {
	// Dir is the folder that commands run in.
	Dir string
	// GitDir, if set, is the repository, and Dir is the root of its working tree. Git then never reads Dir/.git.
	GitDir string
	// Env is added to the environment.
	Env []string
	// Lock, if set, is inherited by each command. A command that outlives a killed qed thus keeps the lock until it ends.
	Lock *os.File
}

// redirecting are the variables that would point git at another repository, as they do when qed is run by a git hook.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_NAMESPACE",
}

// With returns r with further variables.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Run returns what a command prints, less the last line feed.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Do runs a command for its effect.
func (r Repo) Do(ctx context.Context, args ...string) error {
	_, err := r.Feed(ctx, "", args...)
	return err
}

// List returns the entries that a command prints with -z.
func (r Repo) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Resolve returns the id of a revision, or "" if there is no such revision.
func (r Repo) Resolve(ctx context.Context, revision string) string {
	id, _ := r.Run(ctx, "rev-parse", "--quiet", "--verify", revision)
	return id
}

// IsSet reports whether a setting is true.
func (r Repo) IsSet(ctx context.Context, key string) bool {
	value, _ := r.Run(ctx, "config", "--type=bool", key)
	return value == "true"
}

// Path returns where the repository keeps one of its own files, such as "index".
func (r Repo) Path(ctx context.Context, name string) (string, error) {
	path, err := r.Run(ctx, "rev-parse", "--git-path", name)
	return Absolute(r.Dir, path), err
}

// Absolute takes a path that git gave as relative to dir.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Feed runs a command with input, and returns all that it prints.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	options := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "core.quotePath=false"}
	if r.GitDir != "" {
		options = append(options, "--git-dir="+r.GitDir, "--work-tree="+r.Dir)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirecting, name)
	})
	cmd.Env = slices.Concat(cmd.Env, []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, r.Env)
	if r.Lock != nil {
		cmd.ExtraFiles = []*os.File{r.Lock}
	}
	// Without a terminal, git can neither ask anything nor be stopped halfway by Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files, which SIGKILL would leave behind.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	switch err := cmd.Run(); {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", ErrMissing
	case stderr.Len() > 0:
		return "", fmt.Errorf("git: %s", plain.Line(stderr.String(), 400))
	default:
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
}

// ErrMissing means that git is not installed.
var ErrMissing = errors.New("git is not on PATH; install it")

// A Checkout is a working tree, seen from a folder in it.
type Checkout struct {
	// Root is its top folder, and Common is the repository that all its worktrees share.
	Root, Common string
	// Prefix is the folder's path below Root, or "".
	Prefix string
}

// Find describes the working tree that holds dir.
func Find(ctx context.Context, dir string) (Checkout, error) {
	out, err := Repo{Dir: dir}.Feed(ctx, "", "rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix")
	if err != nil {
		return Checkout{}, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(lines) != 3 {
		return Checkout{}, errors.New("the repository's path has a line feed in it")
	}
	return Checkout{Root: lines[0], Common: Absolute(dir, lines[1]), Prefix: strings.TrimSuffix(lines[2], "/")}, nil
}

// CopyIndex copies an index file with its time, by which git tells whether to trust what the index says of a file.
// A repository that has no index yet gets no copy, which git reads as an empty one.
func CopyIndex(from string, to *os.Root, name string) error {
	info, err := os.Stat(from)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(to.RemoveAll(name), to.WriteFile(name, data, 0o600), to.Chtimes(name, time.Time{}, info.ModTime()))
}
