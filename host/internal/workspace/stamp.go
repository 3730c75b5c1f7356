package workspace

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// A stamp changes whenever its file does: no program can set a ctime.
type stamp struct {
	Mode, Size, Mtime, Ctime int64
	Inode                    uint64
}

func stampOf(st *unix.Stat_t) stamp {
	return stamp{Mode: int64(st.Mode), Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Inode: st.Ino}
}

func lstat(path string) (stamp, error) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	return stampOf(&st), err
}

func (s stamp) isDir() bool       { return s.Mode&unix.S_IFMT == unix.S_IFDIR }
func (s stamp) isLink() bool      { return s.Mode&unix.S_IFMT == unix.S_IFLNK }
func (s stamp) isRegular() bool   { return s.Mode&unix.S_IFMT == unix.S_IFREG }
func (s stamp) perm() fs.FileMode { return fs.FileMode(s.Mode).Perm() }

// Settle returns once every later write is sure to be stamped after t. Linux
// stamps files from a clock that lags by a few milliseconds, so a write just
// after a command's end could pass for the command's own. Call it with that end
// before the next tool runs; it waits only if t is that recent.
func Settle(t time.Time) {
	const longestLag = 25 * time.Millisecond
	for start := time.Now(); !fileClock().After(t) && time.Since(start) < longestLag; {
		time.Sleep(250 * time.Microsecond)
	}
}

// openRegular does not hang on a pipe or a device that has taken a file's place.
func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return f, nil
}

// contents appends to buf[:0] the bytes of a file, or the target of a link.
func contents(buf []byte, path string, s stamp) ([]byte, error) {
	if s.isLink() {
		target, err := os.Readlink(path)
		return append(buf[:0], target...), err
	}
	if s.Size > maxFileBytes {
		return buf, ErrTooLarge
	}
	f, err := openRegular(path)
	if err != nil {
		return buf, err
	}
	defer f.Close()
	if int64(cap(buf)) < s.Size {
		buf = make([]byte, s.Size)
	}
	// If the size is out of date so is the stamp, and the next look reads again.
	n, err := io.ReadFull(f, buf[:s.Size])
	if n > 0 {
		err = nil
	}
	return buf[:n], err
}

// blobID is git's name for data.
func blobID(format string, data []byte) string {
	h := sha1.New()
	if format == "sha256" {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// each calls do on all items, several at a time, and stops at the first error.
func each[T any](ctx context.Context, items []T, do func(T) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(len(items), 2*runtime.GOMAXPROCS(0), 16) {
		wg.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := do(items[i]); err != nil {
					fail(err)
				}
			}
		})
	}
	wg.Wait()
	return context.Cause(ctx)
}

// Paths within a workspace have slashes, and its root is "".

func join(dir, name string) string {
	if dir == "" || name == "" {
		return dir + name
	}
	return dir + "/" + name
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '/'))] }

// printable quotes a path that JSON or a line of text could not hold.
func printable(path string) string {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool { return r == '"' || !strconv.IsGraphic(r) }) {
		return strconv.Quote(path)
	}
	return path
}

// Unquoted is the real name of a path that was quoted to be printable. A name may itself look like a Go literal in
// backticks or single quotes, and is then left alone.
func Unquoted(path string) string {
	if name, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return name
	}
	return path
}
