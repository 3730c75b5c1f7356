package tool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/qed/qed/host/internal/plain"
)

// plainly spells text with the ordinary forms of the characters that a reader cannot tell apart. It keeps the lines.
func plainly(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r <= unicode.MaxASCII:
			return r
		case strings.ContainsRune("‘’‚‛′ʼ", r):
			return '\''
		case strings.ContainsRune("“”„‟", r):
			return '"'
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		case unicode.Is(unicode.Cf, r), unicode.Is(unicode.Variation_Selector, r):
			return -1
		}
		return r
	}, norm.NFKC.String(text))
}

// escaped quotes text as JSON does, with a code in place of each character that has a look-alike.
func escaped(text string) string {
	var b strings.Builder
	for _, r := range string(plain.JSON(text)) {
		if r <= 0xFFFF && (plainly(string(r)) != string(r) || unicode.Is(unicode.Mn, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// notFound names the cause where it is one that a reader cannot see. It may quote text, which has its keys masked.
func notFound(text, from string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	numbers := regexp.MustCompile(`(?m)^\d+\t`)
	switch bare, unnumbered := squeeze(from), numbers.ReplaceAllString(from, ""); {
	case strings.Contains(text, from):
		return errors.New("old_string was not found, because " + aboutKeyMark + "; quote only the text around it")
	case strings.Contains(strings.ReplaceAll(text, "\r", "\n"), from):
		return errors.New("old_string was not found, because the file's lines end in a lone CR; edit one line at a time")
	case unnumbered != "" && strings.Contains(text, unnumbered):
		return errors.New("old_string was not found, because it holds read_file's line numbers; leave them out")
	case bare == "":
	default:
		if line, actual := lookAlike(text, from); line > 0 {
			return fmt.Errorf("old_string was not found, but line %d differs from it only in characters that look alike, "+
				"such as curly quotes or a non-breaking space. The file has: %s", line, escaped(actual))
		}
		if strings.Contains(squeeze(text), bare) {
			return errors.New("old_string matches only if white space is ignored (indentation, tabs, trailing spaces, " +
				"blank lines, a final newline); read the file and copy the text exactly")
		}
	}
	return errNotFound
}

// lookAlike returns the lines of text that look like from, and the number of the first. That is zero if there are none.
func lookAlike(text, from string) (first int, lines string) {
	before, _, found := strings.Cut(plainly(text), plainly(from))
	if !found || plainly(from) == "" {
		return 0, ""
	}
	first = 1 + strings.Count(before, "\n")
	last := first + strings.Count(strings.TrimSuffix(from, "\n"), "\n")
	all := strings.SplitN(text, "\n", last+1)
	return first, plain.Head(strings.Join(all[first-1:min(last, len(all))], "\n"), lineWidth)
}

// NearPath returns an existing path that differs from a missing, absolute one only in letter case or in characters
// that look alike. It returns "" if there is none.
func NearPath(path string) string {
	if _, err := os.Lstat(path); err == nil || filepath.Dir(path) == path {
		return path
	}
	dir := NearPath(filepath.Dir(path))
	if dir == "" {
		return ""
	}
	entries, _ := os.ReadDir(dir)
	name := plainly(filepath.Base(path))
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(plainly(e.Name()), name) }); i >= 0 {
		return filepath.Join(dir, entries[i].Name())
	}
	return ""
}

// withNearPath adds to the error about a missing file the name that was probably meant.
func (o FileOptions) withNearPath(p place, err error) error {
	near := NearPath(p.named)
	if near == "" || near == p.named {
		return err
	}
	meant, failed := locate(o.Workspace, near)
	if failed != nil || o.hides("read_file", meant) {
		return err
	}
	return fmt.Errorf("%w; there is one whose name looks the same: %s", err, escaped(meant.shown))
}
