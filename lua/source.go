package lua

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/settings/textfile"
)

const maxFile = 1 << 20

// readFile returns a file of a skill. If the file is too large, it returns the start with the error.
func readFile(path string) (data []byte, err error) {
	defer func() {
		if onPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = onPath.Err
		}
	}()
	// Opening a named pipe would otherwise wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data = make([]byte, min(info.Size(), maxFile))
	if _, err = io.ReadFull(f, data); err == nil && info.Size() > maxFile {
		return data, errors.New("the file is larger than the limit of 1 MiB")
	}
	return data, err
}

// Source returns the text of the skill's file, with no byte order mark and with LF line ends.
func (s *Skill) Source() string { return decode(s.data) }

func decode(raw []byte) string {
	data := bytes.ReplaceAll(textfile.Decode(raw), []byte("\r\n"), []byte("\n"))
	return strings.ReplaceAll(string(data), "\r", "\n")
}

// notText finds the first line of source that is not UTF-8.
func notText(source string) *wire.Fault {
	for i, line := range strings.Split(source, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return faultAt(i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return nil
}
