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
	// opener is the tag that began a thought, if there was one.
	opener string
	// thought and answering say that a tag, and that visible text, have been seen.
	thought, answering bool
	unopened           unopenedThought
}

func (t *thinkSplitter) split(piece string) (visible, thinking string) {
	visible, thinking = t.splitTagged(piece)
	if t.thought {
		return visible, thinking
	}
	return t.splitUnopened(visible, false)
}

func (t *thinkSplitter) splitUnopened(piece string, last bool) (visible, thinking string) {
	visible, thinking, closed := t.unopened.split(piece, last)
	if closed {
		t.opener, t.thought, t.answering = "<think>", true, false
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
			t.opener, t.closer, t.thought = tag, "</"+tag[1:], true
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
	if !t.thought {
		visible, thinking = t.splitUnopened("", true)
	}
	switch {
	case t.closer != "":
		return visible, thinking + t.held
	case t.held != "":
		return visible + t.unopened.release() + t.blank.String() + t.held, thinking
	}
	return visible + t.unopened.release(), thinking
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
	// No closing tag begins before sought. fenced and opened describe the text before read.
	sought, read   int
	fenced, opened bool
}

// ruleOut is for a server that sets reasoning apart itself.
func (u *unopenedThought) ruleOut() { u.settled = u.settled || u.text.Len() == 0 }

// split takes the next piece of text. With last, nothing follows it.
func (u *unopenedThought) split(piece string, last bool) (visible, thinking string, closed bool) {
	if u.settled {
		return piece, "", false
	}
	u.text.WriteString(piece)
	before, after, found := u.cut(last)
	u.settled, u.missed = found, found && !u.expected
	switch {
	case !u.expected:
		return piece, "", false
	case found:
		u.text.Reset()
		return after, before, true
	}
	return "", "", false
}

// cut splits the text at the first closing tag that the text is not merely speaking of.
func (u *unopenedThought) cut(last bool) (before, after string, found bool) {
	const tag, lookahead = "</think>", 2
	all := u.text.String()
	for {
		i := strings.Index(all[u.sought:], tag)
		if i < 0 {
			u.sought = max(u.sought, len(all)-len(tag))
			return "", "", false
		}
		u.sought += i
		before, after = all[:u.sought], all[u.sought+len(tag):]
		if len(after) < lookahead && !last {
			return "", "", false
		}
		u.fenced = u.fenced != (strings.Count(before[u.read:], "```")%2 == 1)
		u.opened = u.opened || strings.Contains(before[u.read:], "<think>")
		if !u.fenced && !u.opened && !inSentence(before, after) {
			return before, after, true
		}
		u.read, u.sought = u.sought, u.sought+len(tag)
	}
}

// inSentence reports whether a tag stands as a word between before and after. The end of a thought
// has a line to itself, or follows a full sentence, or has no space before it.
func inSentence(before, after string) bool {
	endsIn := func(s, chars string) bool { return s != "" && strings.IndexByte(chars, s[len(s)-1]) >= 0 }
	words := strings.TrimRight(before, " ")
	return endsIn(before, "`\"'([") || words != before && words != "" && !endsIn(words, "\n.!?") ||
		after != "" && endsIn(after[:1], ".,;:)") || len(after) > 1 && after[0] == ' ' && 'a' <= after[1] && after[1] <= 'z'
}

func (u *unopenedThought) release() string {
	if !u.expected {
		return ""
	}
	return u.text.String()
}
