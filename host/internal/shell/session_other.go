//go:build !linux

package shell

import "syscall"

// Here only the reaper sees that a command does not outlive the host.
func tie(int) (untie func()) { return func() {} }

// Without /proc, only a session's first process group is known.
func signalSession(session int, sig syscall.Signal) (alive bool) {
	return syscall.Kill(-session, sig) == nil
}
