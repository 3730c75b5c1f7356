//go:build !linux

package workspace

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock is the earliest time that a write made now could be stamped with.
func fileClock() time.Time { return time.Now() }

// birth is when the file at path was made, if its file system records that.
func birth(path string) (nanos int64, known bool) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	return st.Btim.Nano(), err == nil && st.Btim.Sec > 0
}
