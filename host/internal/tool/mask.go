package tool

import (
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// A Mask replaces each of the providers' keys in a text by "[key]". A nil one replaces nothing.
type Mask func(text string) string

const (
	keyMark = "[key]"
	// longestKey is how far past a cut a text must be known, for the cut to avoid a key.
	longestKey = 512
)

func (m Mask) apply(text string) string {
	if m == nil {
		return text
	}
	return m(text)
}

// keys counts the keys in text.
func (m Mask) keys(text string) int {
	return strings.Count(m.apply(text), keyMark) - strings.Count(text, keyMark)
}

// head returns at most the first n bytes of text, and never ends inside a key: no mask would know the part.
func (m Mask) head(text string, n int) string {
	head := plain.Head(text, n)
	if len(head) == len(text) {
		return text
	}
	for masked := m.apply(text); !strings.HasPrefix(masked, m.apply(head)); {
		head = plain.Head(head, len(head)-1)
	}
	return head
}

const aboutKeyMark = keyMark + " stands for a secret that you are not shown"

// checkStandIns refuses to replace a part of a file by the mark that the model was shown in its place.
func (m Mask) checkStandIns(before, after string) error {
	adds := func(mark string) bool { return strings.Count(after, mark) > strings.Count(before, mark) }
	switch {
	case adds(keyMark) && m.keys(after) < m.keys(before):
		return errors.New(aboutKeyMark + ", and writing it would destroy the secret; use edit on the text around it")
	case before != "" && adds(cutMark):
		return errors.New("the content holds read_file's note for a line that was cut short, and writing it would lose the rest of that line; use edit")
	}
	return nil
}

// checkCommand refuses a command that seems to write the mark of a key into a file that holds one.
func (m Mask) checkCommand(command, dir string) error {
	if !strings.Contains(command, keyMark) {
		return nil
	}
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\"`<>|&;(),=", r) })
	tried := map[string]bool{}
	for _, word := range words {
		if tried[word] {
			continue
		}
		tried[word] = true
		p, err := locate(dir, word)
		if err != nil {
			continue
		}
		if text, _ := readWhole(p.real); m.keys(text) > 0 {
			return fmt.Errorf("not run: in %s, %s, and this command could write the mark over it; use edit on the text around it", p.shown, aboutKeyMark)
		}
	}
	return nil
}
