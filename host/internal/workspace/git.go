package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

// A gitCall is one run of git. Of the user's GIT_ variables it sees only those in env.
type gitCall struct {
	dir  string
	env  []string
	args []string
	feed func(*bufio.Writer) error // writes its input, if set
}

// stream runs git and gives its output to read, which must read to the end or fail.
func (c gitCall) stream(ctx context.Context, read func(*bufio.Reader) error) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(running, "git", c.args...)
	cmd.Dir = c.dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }), c.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not stop an undo halfway.
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return ErrNoGit
	} else if err != nil {
		return err
	}

	fed := make(chan error, 1)
	go func() {
		defer stdin.Close()
		if c.feed == nil {
			fed <- nil
			return
		}
		w := bufio.NewWriterSize(stdin, 64<<10)
		fed <- cmp.Or(c.feed(w), w.Flush())
	}()
	readErr := read(bufio.NewReaderSize(stdout, 64<<10))
	if readErr != nil {
		stop()
	}
	feedErr := <-fed
	if err = cmd.Wait(); err != nil && stderr.Len() > 0 {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("git: %s", plain.Line(stderr.String(), 300)))
	}
	return cmp.Or(context.Cause(ctx), readErr, feedErr, err)
}

func (c gitCall) copyTo(ctx context.Context, w io.Writer) error {
	return c.stream(ctx, func(r *bufio.Reader) error {
		_, err := r.WriteTo(w)
		return err
	})
}

func (c gitCall) output(ctx context.Context) (string, error) {
	var out strings.Builder
	err := c.copyTo(ctx, &out)
	return out.String(), err
}

// cQuote spells a path for a line of git's input.
func cQuote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// A repo is one of the user's repositories, seen from the folder dir. It only
// saves copying and names tracked files, so a broken one counts as empty.
type repo struct {
	dir, top, common, format string
}

// ask runs a command that reads no working file, and so starts no filter or hook.
func (r repo) ask(ctx context.Context, args ...string) string {
	env := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	out, err := gitCall{dir: r.dir, env: env, args: append([]string{"-c", "core.fsmonitor="}, args...)}.output(ctx)
	if err != nil {
		return ""
	}
	return out
}

func findRepo(ctx context.Context, dir string) (repo, bool) {
	out := repo{dir: dir}.ask(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format", "--show-cdup", "--git-common-dir")
	lines := strings.SplitN(strings.TrimSuffix(out, "\n"), "\n", 4)
	if len(lines) < 4 || lines[0] != "true" {
		return repo{}, false
	}
	r := repo{dir: dir, top: filepath.Join(dir, lines[2]), common: absolute(dir, lines[3]), format: "sha1"}
	if lines[1] == "sha256" {
		r.format = lines[1]
	}
	return r, true
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (r repo) objects() string { return filepath.Join(r.common, "objects") }

// objectFolders adds those that it borrows from, as the sandbox's repository in a worktree does.
func (r repo) objectFolders() []string {
	folders := []string{r.objects()}
	for line := range strings.Lines(string(patterns(filepath.Join(r.objects(), "info", "alternates")))) {
		if path := strings.TrimSpace(line); filepath.IsAbs(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

func (r repo) tracked(ctx context.Context) []string {
	return strings.FieldsFunc(r.ask(ctx, "ls-files", "-z"), func(r rune) bool { return r == 0 })
}

// committed lists the blobs of HEAD under r.dir.
func (r repo) committed(ctx context.Context) (ids []string) {
	for line := range strings.Lines(r.ask(ctx, "ls-tree", "-r", "HEAD")) {
		if fields := strings.Fields(line); len(fields) > 2 {
			ids = append(ids, fields[2])
		}
	}
	return ids
}

func (r repo) excludesFile(ctx context.Context) string {
	if path := r.ask(ctx, "config", "--path", "--get", "core.excludesFile"); path != "" {
		return absolute(r.top, strings.TrimSuffix(path, "\n"))
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "ignore")
}
