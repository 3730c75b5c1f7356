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

// birth is when the file at path was made, if its file system records that.
func birth(path string) (nanos int64, known bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	return time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).UnixNano(), err == nil && st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec > 0
}
