package shell

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Pdeathsig covers the moment between the fork and the reaper's hearing of it.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// strays lists the processes that left a session's first group, as timeout(1) and job control do.
func strays(session int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if sid, _ := unix.Getsid(pid); sid != session {
			continue
		}
		if group, _ := unix.Getpgid(pid); group != session {
			pids = append(pids, pid)
		}
	}
	return pids
}
