package openai

import "strings"

// A thinkSplitter takes reasoning in tags out of streamed text. Tags count only before the first visible
// character: later they are more likely to be the subject of the answer.
type thinkSplitter struct {
	// blank is leading space, which is visible only if no tag follows it.
	blank strings.Builder
	// held may be the start of a tag.
	held string
	// closer is the tag that ends the present thought, or "" outside one.
	closer string
	// thought and answering say that a tag, and that visible text, have been seen.
	thought, answering bool
}

func (t *thinkSplitter) split(piece string) (visible, thinking string) {
	if t.answering {
		return piece, ""
	}
	rest := t.held + piece
	t.held = ""
	var thoughts strings.Builder
	for rest != "" && t.held == "" && !t.answering {
		if t.closer == "" {
			rest = t.open(rest)
			continue
		}
		before, after, closed := strings.Cut(rest, t.closer)
		if closed {
			t.closer = ""
		} else if i := strings.LastIndexByte(before, '<'); i >= 0 && strings.HasPrefix(t.closer, before[i:]) {
			before, t.held = before[:i], before[i:]
		}
		thoughts.WriteString(before)
		rest = after
	}
	return rest, thoughts.String()
}

// open decides, if it can yet, whether s begins a thought or the answer. It returns what is left of s.
func (t *thinkSplitter) open(s string) string {
	rest := strings.TrimLeft(s, " \t\r\n")
	if !t.thought {
		t.blank.WriteString(s[:len(s)-len(rest)])
	}
	for _, tag := range []string{"<think>", "<thinking>", "<thought>"} {
		if after, ok := strings.CutPrefix(rest, tag); ok {
			t.closer, t.thought = "</"+tag[1:], true
			t.blank.Reset()
			return after
		}
		if strings.HasPrefix(tag, rest) {
			t.held = rest
			return ""
		}
	}
	t.answering = true
	return t.blank.String() + rest
}

// flush returns what was held back. A thought that never closed stays a thought.
func (t *thinkSplitter) flush() (visible, thinking string) {
	switch {
	case t.closer != "":
		return "", t.held
	case t.held != "":
		return t.blank.String() + t.held, ""
	}
	return "", ""
}
