package shell

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestATiedGroupDiesWhenTheHostsDescriptorsClose(t *testing.T) {
	cmd := exec.Command("sleep", "30")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(t, cmd.Start())
	tie(cmd.Process.Pid)() // The kernel closes them in the same way when the host dies.
	if err := cmd.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the command ended with %v", err)
	}
}
