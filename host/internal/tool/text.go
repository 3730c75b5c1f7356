package tool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/qed/qed/settings/textfile"
)

var errBinary = errors.New("this is a binary file (it holds NUL bytes, as does UTF-16 without a byte order mark); use a command for it")

func regular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return errors.New("this is a folder; glob lists its files")
	case !info.Mode().IsRegular():
		return errors.New("this is a pipe, socket or device, not a regular file")
	}
	return nil
}

// openRegular never blocks on a pipe. It looks first, because merely opening a device can have effects.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err == nil {
		err = regular(info)
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// eachLine streams the text of a file through buf, with no byte order mark and with LF for CRLF, until visit
// returns false. Lines count from 1 and keep their ending. One that is longer than buf comes in pieces.
func eachLine(ctx context.Context, path string, buf *bufio.Reader, visit func(number int, line []byte) bool) error {
	f, err := openRegular(path)
	if err != nil {
		return err
	}
	defer f.Close()
	buf.Reset(textfile.NewReader(cancellable{ctx, f}))
	const sniff = 8000
	if start, _ := buf.Peek(sniff); bytes.IndexByte(start, 0) >= 0 {
		return errBinary
	}
	for number := 1; ; {
		line, err := buf.ReadSlice('\n')
		if bytes.HasSuffix(line, []byte("\r\n")) {
			line = append(line[:len(line)-2], '\n')
		}
		switch {
		case len(line) > 0 && !visit(number, line), errors.Is(err, io.EOF):
			return nil
		case err == nil:
			number++
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
