package shell

import (
	_ "embed"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

//go:embed reaper.sh
var reaperScript string

// A reaper is a process that outlives the host just long enough to kill the sessions that it was told of.
// One serves every command, so that a command pays for two small writes and not for a process.
type reaper struct {
	cmd *exec.Cmd
	in  io.WriteCloser
}

func startReaper(bash string) (*reaper, error) {
	cmd := exec.Command(bash, "--norc", "-c", reaperScript, "qed-reaper")
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &reaper{cmd, in}, cmd.Start()
}

func (r *reaper) tell(change byte, session int) error {
	_, err := fmt.Fprintf(r.in, "%c %d\n", change, session)
	return err
}

func (r *reaper) close() {
	_ = r.in.Close()
	_ = r.cmd.Wait()
}
