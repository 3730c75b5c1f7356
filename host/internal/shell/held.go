package shell

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// holdBack keeps a command waiting until the reaper has heard of it. Otherwise a host that was killed just after the fork
// would leave the command's children behind. What releases it may bring one more argument.
const holdBack = `LC_ALL=C IFS= read -r -d '' qed_last && exec "$@" ${qed_last:+"$qed_last"} </dev/null`

// maxLateArgument is about where starting a shell becomes quicker than having one read, which it does a byte at a time.
const maxLateArgument = 1024

// A held is a shell that waits to become a command. It runs nothing, and exits, if its input ends first.
type held struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *os.File
	dir    os.FileInfo
}

func holder(bash string, c Command, argv []string) *exec.Cmd {
	// With -p, this first shell reads no start-up file.
	cmd := exec.Command(bash, append([]string{"--norc", "-p", "-c", holdBack, "qed"}, argv...)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = c.Dir, c.Env, c.Files, ownSession()
	cmd.Env = append(cmd.Environ(), "PWD="+c.Dir, "TERM=dumb", "GIT_TERMINAL_PROMPT=0",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=false", "GIT_SEQUENCE_EDITOR=false")
	return cmd
}

func hold(cmd *exec.Cmd) (*held, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = write.Close() }()
	h := &held{cmd: cmd, output: read}
	h.dir, _ = os.Stat(cmd.Dir)
	cmd.Stdout, cmd.Stderr = write, write
	if h.input, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = read.Close()
		return nil, err
	}
	return h, nil
}

// accept reports whether h, a spare that lacks its last argument, is still waiting and has now been given what makes it cmd.
func (h *held) accept(cmd *exec.Cmd) bool {
	args, last := cmd.Args[:len(cmd.Args)-1], cmd.Args[len(cmd.Args)-1]
	if last == "" || len(last) > maxLateArgument || strings.ContainsRune(last, 0) ||
		len(cmd.ExtraFiles) > 0 || !slices.Equal(args, h.cmd.Args) || !slices.Equal(cmd.Env, h.cmd.Env) {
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
func (h *held) release() { _, _ = h.input.Write([]byte{0}) }

func (h *held) discard() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
	_ = h.output.Close()
}
