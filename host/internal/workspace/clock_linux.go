package workspace

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock is the earliest time that a write made now could be stamped with.
func fileClock() time.Time {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &ts) // On failure Settle waits its longest.
	return time.Unix(ts.Unix())
}
