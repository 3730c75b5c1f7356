//go:build !linux

package sandbox

import "os/exec"

// Start refuses, since only Linux has Landlock.
func (b Box) Start(*exec.Cmd) error { return enforceable(0, b.network) }
