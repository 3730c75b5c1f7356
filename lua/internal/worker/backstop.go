//go:build linux && !race

package worker

import "syscall"

// backstop has the kernel refuse an allocation so large that the watch would see it too late.
// The margin covers address space that the runtime maps and does not use.
func backstop() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	most := min(limit.Cur, 5*maxMemory)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: most, Max: most})
}
