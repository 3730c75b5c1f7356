// Package textfile turns the bytes that an editor or a shell has saved into UTF-8, and back.
// A byte order mark selects UTF-8 or UTF-16 and is dropped. Bytes that have no mark pass unchanged.
package textfile

import (
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// NewReader decodes what it reads from r.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Decode returns the text of a whole file.
func Decode(raw []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), raw) // Damaged UTF-16 gives U+FFFD, never an error.
	return text
}

// Encoding returns the encoding that writes text back in the way that raw was saved, with its mark.
func Encoding(raw string) encoding.Encoding {
	switch {
	case strings.HasPrefix(raw, "\ufeff"):
		return unicode.UTF8BOM
	case strings.HasPrefix(raw, "\xff\xfe"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case strings.HasPrefix(raw, "\xfe\xff"):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}
