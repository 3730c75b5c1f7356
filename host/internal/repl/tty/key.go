package tty

import (
	"bytes"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A Key is a character, a paste, or a key with a code.
type Key struct {
	// Text is what was typed or pasted. Its line breaks are line feeds.
	Text  string
	Paste bool
	// TooLong marks a paste that was dropped.
	TooLong bool
	Code    Code
}

// A Code is a control character or an escape sequence. Keys that mean the same share one: Left is Ctrl-B.
type Code string

// The codes.
const (
	Home       Code = "\x01"
	Left       Code = "\x02"
	CtrlC      Code = "\x03"
	CtrlD      Code = "\x04"
	End        Code = "\x05"
	Right      Code = "\x06"
	CtrlG      Code = "\a"
	Tab        Code = "\t"
	CtrlL      Code = "\f"
	CtrlX      Code = "\x18"
	CtrlZ      Code = "\x1a"
	KillToEnd  Code = "\x0b"
	Enter      Code = "\r"
	Down       Code = "\x0e"
	Up         Code = "\x10"
	KillToHome Code = "\x15"
	KillWord   Code = "\x17"
	Esc        Code = "\x1b"
	Backspace  Code = "\x7f"
	Delete     Code = "\x1b[3~"
	BackTab    Code = "\x1b[Z"
	WordLeft   Code = "\x1bb"
	WordRight  Code = "\x1bf"
	KillNext   Code = "\x1bd"
)

// named returns the zero Key for a sequence that means nothing here.
func named(sequence string) Key {
	switch sequence {
	case "\n", "\x1b\r", "\x1b[13;2u", "\x1b[27;2;13~": // Ctrl-J, Alt-Enter, Shift-Enter
		return Key{Text: "\n"}
	case "\b":
		return Key{Code: Backspace}
	}
	if r, _ := utf8.DecodeRuneInString(sequence); !unicode.IsControl(r) {
		return Key{Text: string(r)}
	}
	if len(sequence) == 1 {
		return Key{Code: Code(sequence)}
	}
	return Key{Code: escaped(sequence[1:])}
}

func escaped(tail string) Code {
	switch tail {
	case "[A", "OA":
		return Up
	case "[B", "OB":
		return Down
	case "[C", "OC":
		return Right
	case "[D", "OD":
		return Left
	case "[H", "OH", "[1~", "[7~":
		return Home
	case "[F", "OF", "[4~", "[8~":
		return End
	case "b", "[1;5D", "[1;3D":
		return WordLeft
	case "f", "[1;5C", "[1;3C":
		return WordRight
	case "\x7f":
		return KillWord
	case "d", "[3~", "[Z":
		return Esc + Code(tail)
	}
	return ""
}

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// A decoder turns bytes into keys, however they are split between reads.
type decoder struct {
	maxPaste int
	ready    []Key
	pending  []byte
	pasting  bool
	pasted   []byte
}

func (d *decoder) write(typed []byte) {
	d.pending = append(d.pending, typed...)
	for len(d.pending) > 0 {
		if d.pasting {
			end := bytes.Index(d.pending, []byte(pasteEnd))
			if end < 0 {
				d.keep(max(len(d.pending)-len(pasteEnd), 0))
				return
			}
			d.keep(end)
			d.pending = d.pending[len(pasteEnd):]
			d.endPaste()
			continue
		}
		n := length(d.pending)
		if n == 0 {
			return
		}
		sequence := string(d.pending[:n])
		d.pending, d.pasting = d.pending[n:], sequence == pasteStart
		if key := named(sequence); key != (Key{}) {
			d.ready = append(d.ready, key)
		}
	}
}

// keep moves n bytes into the paste, which stops growing once it is too long.
func (d *decoder) keep(n int) {
	if len(d.pasted) <= d.maxPaste {
		d.pasted = append(d.pasted, d.pending[:n]...)
	}
	d.pending = d.pending[n:]
}

func (d *decoder) endPaste() {
	key := Key{Paste: true, TooLong: len(d.pasted) > d.maxPaste}
	if !key.TooLong {
		key.Text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(d.pasted))
	}
	d.ready, d.pasting, d.pasted = append(d.ready, key), false, nil
}

// length is that of the first key in b, or 0 if it is not all there. A parser of terminal output, such as
// charmbracelet/x/ansi, will not do: it splits Alt-Enter and the "ESC O A" form of the arrows into two keys.
func length(b []byte) int {
	switch {
	case !utf8.FullRune(b), string(b) == string(Esc):
		return 0
	case b[0] != Esc[0]:
		_, n := utf8.DecodeRune(b)
		return n
	case b[1] == '[' || b[1] == 'O':
		if i := bytes.IndexFunc(b[2:], func(r rune) bool { return r < ' ' || r >= '@' }); i >= 0 {
			return i + 3
		}
		return 0
	case strings.IndexByte("bdf\x7f\r", b[1]) >= 0:
		return 2
	}
	return 1
}

// patience is how long to wait for the rest of a key. Zero means for ever.
func (d *decoder) patience() time.Duration {
	switch {
	case d.pasting:
		return 2 * time.Second
	case bytes.HasPrefix(d.pending, []byte(Esc)):
		return 30 * time.Millisecond
	}
	return 0
}

// giveUp ends a paste whose end was lost, or takes an escape for the Esc key.
func (d *decoder) giveUp() {
	if d.pasting {
		d.keep(len(d.pending))
		d.endPaste()
		return
	}
	d.ready, d.pending = append(d.ready, Key{Code: Esc}), d.pending[1:]
	d.write(nil)
}
