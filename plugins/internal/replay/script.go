package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/qed/qed/settings/textfile"
)

const (
	version  = 1
	maxBytes = 8 << 20
	maxDepth = 10_000
)

type script struct {
	path string
	file fs.FileInfo
	text []byte

	// By caller: its steps, the offset at which another would go, and how many were played.
	steps  map[string][]step
	ends   map[string]int
	played map[string]int
}

// load returns known, with its progress, unless the file has changed since that was read.
func load(path string, known *script) (*script, error) {
	file, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the script %q: %w; the model's name is its path, as in -m replay:script.json", path, errors.Unwrap(err))
	case known != nil && known.file.ModTime().Equal(file.ModTime()) && known.file.Size() == file.Size():
		return known, nil
	case !file.Mode().IsRegular():
		return nil, fmt.Errorf("%s: a script must be a regular file", path)
	case file.Size() > maxBytes:
		return nil, fmt.Errorf("%s: a script may be at most %d MiB", path, maxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &script{path: path, file: file, steps: map[string][]step{}, ends: map[string]int{}, played: map[string]int{}}
	if s.text, _, err = transform.Bytes(encoding.UTF8Validator, textfile.Decode(data)); err != nil {
		return nil, s.errorAt(len(s.text), "this is not UTF-8; save the script as UTF-8")
	}
	return s, s.parse()
}

func (s *script) parse() error {
	if len(bytes.TrimSpace(s.text)) == 0 {
		return s.errorAt(0, `the script is empty; the smallest is {"version": 1, "worker": [{"text": "Hello."}]}`)
	}
	// hujson recurses without limit. Brackets in strings count too, which is harmless at this depth.
	depth := 0
	for i, c := range s.text {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth > maxDepth {
			return s.errorAt(i, "more than %d brackets are open", maxDepth)
		}
	}
	// hujson wants a newline after a last comment, and blanks comments in the bytes that it is given.
	root, err := hujson.Parse(slices.Concat(s.text, []byte("\n")))
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		return fmt.Errorf("%s:%d:%d: %w", s.path, line, column, errors.Unwrap(err))
	}
	root.Standardize()
	// The version comes first, since another one may have keys that this one lacks.
	if v := root.Find("/version"); v == nil {
		return s.errorAt(root.StartOffset, `a script is an object with "version": %d`, version)
	} else if v.Value.Kind() != '0' {
		return s.errorAt(v.StartOffset, "the version must be the number %d, without quotes", version)
	} else if got := compact(*v); strings.TrimSuffix(got, ".0") != fmt.Sprint(version) {
		return s.errorAt(v.StartOffset, "the version is %.20s, and this qed reads version %d", got, version)
	}
	keys := fields{"version": scalar(s, new(float64), "a number")}
	for _, who := range []string{worker, verifier, checkpointer, compactor} {
		s.ends[who] = root.EndOffset - 1
		keys[who] = func(list hujson.Value) error {
			s.ends[who] = list.EndOffset - 1
			return s.list(list, func(v hujson.Value) error {
				step, err := s.step(v)
				s.steps[who] = append(s.steps[who], step)
				return err
			})
		}
	}
	return s.object(root, keys)
}

// A reader takes in one value of the script. Its error gives the position.
type reader func(hujson.Value) error

type fields map[string]reader

func (s *script) object(v hujson.Value, keys fields) error {
	known := func() string { return strings.Join(slices.Sorted(maps.Keys(keys)), ", ") }
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return s.errorAt(v.StartOffset, "expected an object; its keys may be %s", known())
	}
	seen := map[string]bool{}
	for _, member := range object.Members {
		literal, _ := member.Name.Value.(hujson.Literal)
		key := literal.String()
		switch {
		case keys[key] == nil:
			return s.errorAt(member.Name.StartOffset, "unknown key %.60q; the keys here are %s", key, known())
		case seen[key]:
			return s.errorAt(member.Name.StartOffset, "%q is given twice", key)
		}
		seen[key] = true
		if err := keys[key](member.Value); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) list(v hujson.Value, element reader) error {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		return s.errorAt(v.StartOffset, "expected a list, in [ ]")
	}
	for _, e := range array.Elements {
		if err := element(e); err != nil {
			return err
		}
	}
	return nil
}

func scalar[T any](s *script, into *T, what string) reader {
	return func(v hujson.Value) error {
		if json.Unmarshal(v.Pack(), into) != nil {
			return s.errorAt(v.StartOffset, "expected %s", what)
		}
		return nil
	}
}

func compact(v hujson.Value) string {
	v.Minimize()
	return v.String()
}

func (s *script) errorAt(offset int, format string, args ...any) error {
	before := s.text[:offset]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%s:%d:%d: %s", s.path, line, column, fmt.Sprintf(format, args...))
}
