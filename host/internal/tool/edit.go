package tool

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	udiff "github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/qed/qed/settings/textfile"
)

var errNotFound = errors.New("old_string was not found; read the file again and copy the text exactly")

type editArgs struct {
	Path string  `json:"file_path"`
	Old  *string `json:"old_string"`
	New  *string `json:"new_string"`
	All  bool    `json:"replace_all,omitempty"`
}

func (o FileOptions) edit(a editArgs) (Call, error) {
	from, to := withLF(*a.Old), withLF(*a.New)
	if from == to {
		return Call{}, errors.New("old_string and new_string are the same, line endings aside, so nothing would change")
	}
	return o.change(a.Path, func(p place) (change, error) {
		raw, err := readWhole(p.real)
		switch {
		case from == "" && raw == "" && (err == nil || errors.Is(err, fs.ErrNotExist)):
			return change{after: *a.New, content: *a.New, summary: "Created " + p.shown + "."}, nil
		case err != nil:
			return change{}, err
		case from == "":
			return change{}, errors.New("old_string is empty but the file is not; quote the text to replace, or use write_file")
		}
		before, codec, err := decodeForEdit(raw, from+to)
		if err != nil {
			return change{}, err
		}
		after, count, err := replace(before, from, to, a.All)
		if errors.Is(err, errNotFound) && !o.hides("read_file", p) {
			err = notFound(o.Mask.apply(withLF(before)), from)
		}
		if err != nil {
			return change{}, err
		}
		content, err := codec.NewEncoder().String(after)
		return change{before: before, after: after, content: content, summary: fmt.Sprintf("Edited %s: %d replaced.", p.shown, count)}, err
	})
}

// decodeForEdit returns text that encodes back to exactly raw, in an encoding that is known to hold what was typed.
func decodeForEdit(raw, typed string) (string, encoding.Encoding, error) {
	codec := textfile.Encoding(raw)
	if codec == unicode.UTF8BOM && !utf8.ValidString(raw) {
		codec = encoding.Nop // The decoder would replace the stray bytes.
	}
	text, err := codec.NewDecoder().String(raw)
	if err != nil || strings.ContainsRune(text, 0) {
		return "", nil, errBinary
	}
	if again, _ := codec.NewEncoder().String(text); again != raw {
		return "", nil, errors.New("the file is damaged UTF-16, and an edit would change other bytes; repair it with a command first")
	}
	if !utf8.ValidString(text) && utf8.RuneCountInString(typed) != len(typed) {
		return "", nil, errors.New("the file is not UTF-8, so old_string and new_string must be plain ASCII; or convert it first, as with iconv")
	}
	return text, codec, nil
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// replace matches from, whose lines end in LF, against text, whose lines may end either way.
func replace(text, from, to string, all bool) (string, int, error) {
	flat := withLF(text)
	count, first := strings.Count(flat, from), strings.Index(flat, from)
	switch {
	case count == 0:
		return "", 0, errNotFound
	case !all && strings.Contains(flat[first+1:], from):
		return "", 0, fmt.Errorf("old_string matches in %d places, first at line %d; add surrounding lines to single one out, or set replace_all",
			max(count, 2), 1+strings.Count(flat[:first], "\n"))
	case len(text)+count*(len(to)-len(from)) > largestEdit:
		return "", 0, errTooLarge
	case len(flat) == len(text):
		return strings.ReplaceAll(text, from, to), count, nil
	}
	// Only what differs between from and to is written, so that the lines in between keep their own endings.
	edits := udiff.Strings(from, to)
	s := splicer{rest: text}
	s.out.Grow(len(text) + count*max(len(to)-len(from), 0))
	for range count {
		at := strings.Index(flat, from)
		flat = flat[at+len(from):]
		s.keep(at)
		done := 0
		for _, e := range edits {
			s.keep(e.Start - done)
			s.insert(e.New)
			s.take(e.End - e.Start)
			done = e.End
		}
		s.keep(len(from) - done)
	}
	s.out.WriteString(s.rest)
	return s.out.String(), count, nil
}

// A splicer copies text while counting CRLF as one byte.
type splicer struct {
	rest string
	out  strings.Builder
	// ending is that of the line being copied, if known; a last line with none has that of the line before.
	ending string
	known  bool
}

func (s *splicer) keep(n int) { s.out.WriteString(s.take(n)) }

func (s *splicer) take(n int) string {
	i := 0
	for ; n > 0; n-- {
		if strings.HasPrefix(s.rest[i:], "\r\n") {
			i++
			s.ending, s.known = "\r\n", false
		} else if s.rest[i] == '\n' {
			s.ending, s.known = "\n", false
		}
		i++
	}
	taken := s.rest[:i]
	s.rest = s.rest[i:]
	return taken
}

func (s *splicer) insert(text string) {
	if !s.known {
		if i := strings.IndexByte(s.rest, '\n'); i > 0 && s.rest[i-1] == '\r' {
			s.ending = "\r\n"
		} else if i >= 0 {
			s.ending = "\n"
		}
		s.known = true
	}
	s.out.WriteString(strings.ReplaceAll(text, "\n", s.ending))
}
