package lua

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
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

// read takes in the skill's file. Even after an error it keeps what it got, which may mention on_complete.
func (s *Skill) read() (err error) {
	defer func() {
		if onPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = onPath.Err
		}
	}()
	// Opening a named pipe would otherwise wait for a writer.
	f, err := os.OpenFile(s.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	s.data = make([]byte, min(info.Size(), maxFile))
	if _, err = io.ReadFull(f, s.data); err == nil && info.Size() > maxFile {
		return errors.New("the file is larger than the limit of 1 MiB")
	}
	return err
}

// Source returns the text of the skill's file, with no byte order mark and with LF line ends.
func (s *Skill) Source() string {
	data := bytes.ReplaceAll(textfile.Decode(s.data), []byte("\r\n"), []byte("\n"))
	return strings.ReplaceAll(string(data), "\r", "\n")
}

func (s *Skill) sum() string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.Source()))) }

// notText finds the first line of source that is not UTF-8.
func notText(source string) *wire.Fault {
	for i, line := range strings.Split(source, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return &wire.Fault{Line: i + 1, Reason: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return nil
}
