package shell

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Pdeathsig takes the shell along even if the reaper has been killed too.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// signalSession also reaches processes that left the session's first group, as timeout(1) and job control do.
// It reports whether any is alive. Zombies do not count, since a container's init may never collect them.
func signalSession(session int, sig syscall.Signal) (alive bool) {
	grouped := syscall.Kill(-session, sig) == nil
	entries, _ := os.ReadDir("/proc")
	if len(entries) == 0 {
		return grouped
	}
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if sid, _ := unix.Getsid(pid); sid != session {
			continue
		}
		if group, _ := unix.Getpgid(pid); group != session {
			_ = syscall.Kill(pid, sig)
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
		alive = alive || !bytes.Contains(stat, []byte(") Z "))
	}
	return alive
}
