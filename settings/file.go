package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/qed/qed/settings/textfile"
)

const (
	maxFileSize = 1 << 20
	// maxBrackets bounds nesting, for which the parser recurses.
	maxBrackets = 20_000
)

// A file is a parsed settings file. One that is missing, or holds only comments, has an empty root
// that starts beyond the end of its text.
type file struct {
	path string
	raw  []byte
	// text is raw as UTF-8 without a BOM. The offsets in root point into it.
	text []byte
	root hujson.Value
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func readFile(path string) (*file, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if missing(err) {
		return parseFile(path, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read settings: %w", err)
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() && !sameFile(path, os.DevNull) {
		return nil, fmt.Errorf("%s: settings must be an ordinary file; move this out of the way", path)
	}
	raw, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read settings: %w", err)
	}
	return parseFile(path, raw)
}

func parseFile(path string, raw []byte) (*file, error) {
	if len(raw) > maxFileSize {
		return nil, fmt.Errorf("%s: a settings file may be at most 1 MiB; shorten it", path)
	}
	decoded := textfile.Decode(raw)
	if bytes.IndexByte(decoded, 0) >= 0 {
		return nil, fmt.Errorf("%s: this is not UTF-8 text; save it as UTF-8", path)
	}
	if bytes.Count(decoded, []byte("{"))+bytes.Count(decoded, []byte("[")) > maxBrackets {
		return nil, fmt.Errorf("%s: a settings file may open at most %d brackets; shorten it", path, maxBrackets)
	}
	f := &file{path: path, raw: raw, text: decoded}
	// The parser ends a comment only at a line feed, the last one included.
	source := append(lineFeeds(decoded), '\n')
	var err error
	if f.root, err = hujson.Parse(source); err != nil {
		if empty, err := hujson.Parse(append(source, "{}"...)); err == nil && empty.StartOffset == len(source) {
			f.root = empty
			return f, nil
		}
		return nil, fmt.Errorf("%s: %.200s; settings are JSON, with comments and trailing commas allowed",
			path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if f.root.Value.Kind() != '{' {
		return nil, fmt.Errorf("%s: settings must be an object in { }; found %s", f.at(f.root), found(f.root))
	}
	return f, nil
}

// lineFeeds returns a copy of text, of the same length, in which every line ends with a line feed.
func lineFeeds(text []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte(" \n")), []byte("\r"), []byte("\n"))
}

func (f *file) line(v hujson.Value) int {
	return 1 + bytes.Count(lineFeeds(f.text[:v.StartOffset]), []byte("\n"))
}

// at names the place of a value, for a message.
func (f *file) at(v hujson.Value) string { return fmt.Sprintf("%s: line %d", f.path, f.line(v)) }

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
