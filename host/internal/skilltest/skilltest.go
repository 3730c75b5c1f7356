// Package skilltest runs the tests that skills have, each in a scratch home and workspace, against the replay provider.
// It is a front end: it knows a session only by its events.
package skilltest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/lua"
)

// testTime ends a test that waits for what never comes.
const testTime = 5 * time.Minute

// Run runs the tests of skills, writes a line for each, and counts them. It replaces the process's environment,
// which is all that a session and its commands take theirs from, so nothing else may run meanwhile or afterwards.
func Run(ctx context.Context, out io.Writer, skills []*lua.Skill) (passed, failed int) {
	path, temp := os.Getenv("PATH"), os.TempDir()
	report := func(title string, err error) {
		if err == nil {
			passed++
			fmt.Fprintln(out, plain.Safe("ok    "+title))
			return
		}
		failed++
		fmt.Fprintln(out, plain.Safe("FAIL  "+title+strings.ReplaceAll("\n"+strings.TrimSpace(err.Error()), "\n", "\n      ")))
	}
	for _, skill := range skills {
		tests, err := skill.Tests(ctx)
		if err != nil && ctx.Err() == nil {
			report(skill.Name, err)
		}
		for _, test := range tests {
			err := runTest(ctx, skill, test, path, temp)
			if ctx.Err() != nil {
				return passed, failed
			}
			report(skill.Name+": "+test.Name, err)
		}
	}
	return passed, failed
}

func runTest(ctx context.Context, skill *lua.Skill, test lua.Test, path, temp string) error {
	root, err := os.MkdirTemp(temp, "qed-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	s := &scratch{skill: skill, root: root}
	if err := s.prepare(path, temp); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, testTime)
	defer cancel()
	err = test.Run(ctx, s)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the test did not end within 5 minutes")
	}
	return err
}

// A scratch is one test's home and workspace. It is the `t` of that test.
type scratch struct {
	skill *lua.Skill
	root  string
	// session is the id of the session that the test has stored, if any, and modelCalls counts the calls in it.
	session    string
	modelCalls int
}

func (s *scratch) workspace() string { return filepath.Join(s.root, "workspace") }
func (s *scratch) home() string      { return filepath.Join(s.root, "home") }
func (s *scratch) qedHome() string   { return filepath.Join(s.home(), ".qed") }
func (s *scratch) skills() string    { return filepath.Join(s.qedHome(), "skills") }

// prepare makes the folders and the environment, and installs the skill as a personal one, so that the workspace is empty.
func (s *scratch) prepare(path, temp string) error {
	bin := filepath.Join(s.home(), "bin")
	err := errors.Join(os.MkdirAll(s.workspace(), 0o700), os.MkdirAll(s.skills(), 0o700), os.MkdirAll(bin, 0o700))
	os.Clearenv()
	for name, value := range map[string]string{
		"HOME": s.home(), "TMPDIR": temp, "PATH": bin + string(os.PathListSeparator) + path,
		"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@example.com",
		"GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.com",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if s.skill.Origin == "bundled" {
		return err
	}
	installed := filepath.Join(s.skills(), filepath.Base(s.skill.Folder()))
	err = errors.Join(err, os.Symlink(s.skill.Folder(), installed))
	if filepath.Dir(s.skill.Path) != s.skill.Folder() {
		err = errors.Join(err, os.Symlink(s.skill.Path, installed+".lua"))
	}
	return err
}

// realPaths makes a message name the skill's own files, and not the links to them.
func (s *scratch) realPaths(text string) string {
	return strings.ReplaceAll(text, s.skills(), filepath.Dir(s.skill.Folder()))
}

func (s *scratch) file(path string) (string, error) {
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("%.200q is not a path inside the workspace", path)
	}
	return filepath.Join(s.workspace(), path), nil
}

func (s *scratch) Write(path, text string) error {
	file, err := s.file(path)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(text), 0o666))
}

func (s *scratch) Read(path string) (*string, error) {
	file, err := s.file(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return new(string(data)), err
}

func (s *scratch) Shell(ctx context.Context, command string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.WaitDelay = s.workspace(), time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Usually it has left nothing running.
	}
	if err != nil {
		return "", fmt.Errorf("the command failed (%w):\n%s", err, output)
	}
	return string(output), nil
}
