//go:build !linux

package workspace

import "time"

// fileClock is the earliest time that a write made now could be stamped with.
func fileClock() time.Time { return time.Now() }
