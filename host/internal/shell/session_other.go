//go:build !linux

package shell

import "syscall"

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Without /proc, only a session's first process group is known.
func strays(int) []int { return nil }
