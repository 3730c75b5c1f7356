//go:build !linux

package shell

import "syscall"

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Without /proc, only a session's first process group is known.
func signalSession(session int, sig syscall.Signal) (alive bool) {
	return syscall.Kill(-session, sig) == nil
}
