package openai

import (
	"strings"

	"github.com/qed/qed/plugins/provider"
)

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
	unopened           unopenedThought
}

func (t *thinkSplitter) split(piece string) (visible, thinking string) {
	visible, thinking = t.splitTagged(piece)
	if t.thought {
		return visible, thinking
	}
	visible, thinking, closed := t.unopened.split(visible)
	if closed {
		t.thought, t.answering = true, false
		t.blank.Reset()
		rest, more := t.splitTagged(visible)
		return rest, thinking + more
	}
	return visible, ""
}

func (t *thinkSplitter) splitTagged(piece string) (visible, thinking string) {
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
		return t.unopened.release() + t.blank.String() + t.held, ""
	}
	return t.unopened.release(), ""
}

// errThoughtShown has the host discard the text, which is the only way to take it back.
var errThoughtShown error = &provider.Error{Kind: provider.Transient, Message: "The model's reasoning came as text, so it is asked again. " +
	`To spare this first try, put "thinksFirst": true in the provider's options.`}

// An unopenedThought is reasoning whose opening tag was in the server's template, so that only its end shows.
// Where one is expected, text is held until the tag comes or the answer ends without it.
type unopenedThought struct {
	expected bool
	// missed means that the tag came after its thought had been passed on as text.
	missed  bool
	settled bool
	text    strings.Builder
}

// ruleOut is for a server that sets reasoning apart itself.
func (u *unopenedThought) ruleOut() { u.settled = u.settled || u.text.Len() == 0 }

func (u *unopenedThought) split(piece string) (visible, thinking string, closed bool) {
	const tag = "</think>"
	if u.settled {
		return piece, "", false
	}
	from := max(u.text.Len()-len(tag), 0)
	u.text.WriteString(piece)
	all := u.text.String()
	if i := strings.Index(all[from:], tag); i >= 0 {
		before, after := all[:from+i], all[from+i+len(tag):]
		quoted := strings.TrimRight(before, "`\"'") != before || strings.Count(before, "```")%2 == 1 || strings.Contains(before, "<think>")
		u.settled, u.missed = true, !quoted && !u.expected
		if u.expected {
			u.text.Reset()
			if quoted {
				return all, "", false
			}
			return after, before, true
		}
	}
	if u.expected {
		return "", "", false
	}
	return piece, "", false
}

func (u *unopenedThought) release() string {
	if !u.expected {
		return ""
	}
	return u.text.String()
}
