package shell

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// tie has the kernel kill a process group when the host dies, in case the reaper was killed with it.
// The host holds both ends of a pipe, and each end is set to send the group SIGKILL when the other closes.
// Pdeathsig would not do: it fires when the thread that started a process ends, and a sandbox ends threads.
func tie(group int) (untie func()) {
	ends := make([]int, 2)
	if unix.Pipe2(ends, unix.O_CLOEXEC) != nil {
		return func() {} // The reaper still stands guard.
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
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
