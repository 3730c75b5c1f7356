package workspace

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pathOf returns the absolute path, without links, of an open file.
func pathOf(f *os.File) (string, error) {
	var path [unix.PathMax]byte
	// The wrappers of fcntl take an integer, which would not keep the buffer in its place.
	if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, f.Fd(), unix.F_GETPATH, uintptr(unsafe.Pointer(&path[0]))); errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(path[:]), nil
}

// filesBehind finds none, because macOS does not show another process's files without cgo.
func filesBehind(os.FileInfo) []string { return nil }
