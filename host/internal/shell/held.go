package shell

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// holdBack keeps a command waiting until the reaper has heard of it. Otherwise a host that was killed just after the fork
// would leave the command's children behind. A sandbox needs the wait too, to finish confining the shell.
// What releases the shell may bring one more argument.
const holdBack = `LC_ALL=C IFS= read -r -d '' qed_last && exec "$@" ${qed_last:+"$qed_last"} </dev/null`

// maxLateArgument is about where starting a shell becomes quicker than having one read, which it does a byte at a time.
const maxLateArgument = 1024

// A held is a shell that waits to become a command. It runs nothing, and exits, if its input ends first.
type held struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *os.File
	dir    os.FileInfo
	// grants is what its sandbox granted when it started.
	grants string
	// untie must be called once nothing of the command is left.
	untie func()
}

func holder(bash string, c Command, argv []string) *exec.Cmd {
	// With -p, this first shell reads no start-up file.
	cmd := exec.Command(bash, append([]string{"--norc", "-p", "-c", holdBack, "qed"}, argv...)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = c.Dir, c.Env, c.Files, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(cmd.Environ(), "PWD="+c.Dir, "TERM=dumb", "GIT_TERMINAL_PROMPT=0",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=false", "GIT_SEQUENCE_EDITOR=false")
	if c.Sandbox != nil {
		cmd.Env = append(cmd.Env, c.Sandbox.Env()...)
	}
	return cmd
}

func grants(box Sandbox) string {
	if box == nil {
		return ""
	}
	return box.Grants()
}

func hold(cmd *exec.Cmd, box Sandbox) (*held, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = write.Close() }()
	h := &held{cmd: cmd, output: read, grants: grants(box)}
	h.dir, _ = os.Stat(cmd.Dir)
	cmd.Stdout, cmd.Stderr = write, write
	start := (*exec.Cmd).Start
	if box != nil {
		start = box.Start
	}
	// The pipe is not cmd's own, because a sandbox may fail before it calls cmd.Start, which would close that.
	release, input, err := os.Pipe()
	if err == nil {
		defer func() { _ = release.Close() }()
		cmd.Stdin, h.input = release, input
		err = start(cmd)
	}
	if err != nil {
		_, _ = read.Close(), input.Close()
		return nil, err
	}
	h.untie = tie(cmd.Process.Pid)
	return h, nil
}

// accept reports whether h, a spare that lacks its last argument, is still waiting and has now been given what makes it cmd.
func (h *held) accept(cmd *exec.Cmd, box Sandbox) bool {
	args, last := cmd.Args[:len(cmd.Args)-1], cmd.Args[len(cmd.Args)-1]
	if last == "" || len(last) > maxLateArgument || strings.ContainsRune(last, 0) ||
		len(cmd.ExtraFiles) > 0 || !slices.Equal(args, h.cmd.Args) || !slices.Equal(cmd.Env, h.cmd.Env) || grants(box) != h.grants {
		return false
	}
	// The folder may have been replaced by another of the same name.
	if dir, err := os.Stat(cmd.Dir); err != nil || !os.SameFile(dir, h.dir) {
		return false
	}
	_, err := io.WriteString(h.input, last)
	return err == nil
}

// release needs no error: if the shell is gone already, its exit says why.
func (h *held) release() {
	_, _ = h.input.Write([]byte{0})
	_ = h.input.Close()
}

func (h *held) discard() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
	_, _ = h.input.Close(), h.output.Close()
	h.untie()
}
