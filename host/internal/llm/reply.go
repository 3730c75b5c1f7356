package llm

import (
	"encoding/json"
	"errors"
	"strings"
)

// withoutReasoning drops what a provider has left in the text between think tags. A closing tag alone ends
// reasoning that the server's template began. A tag inside a JSON object or after a backquote is only quoted.
func withoutReasoning(text string) string {
	var kept strings.Builder
	// Objects are looked for no earlier than this, so that a broken one is read once.
	unread := 0
	thinking := false
	for i := 0; i < len(text); {
		n := 1
		opens, closes := tagAt(text[i:], "<"), tagAt(text[i:], "</")
		quoted := !thinking && i > 0 && text[i-1] == '`' && !strings.HasSuffix(text[:i], "```")
		switch {
		case opens > 0 && !quoted:
			thinking, n = true, opens
		case closes > 0 && !quoted:
			if !thinking {
				kept.Reset()
			}
			thinking, n = false, closes
		case !thinking:
			if i >= unread && beginsObject(text[i:]) {
				read, whole := readObject(text[i:])
				if unread = i + read; whole {
					n = read
				}
			}
			kept.WriteString(text[i : i+n])
		}
		i += n
	}
	return kept.String()
}

// tagAt returns the length of the think tag that text begins with, or zero.
func tagAt(text, bracket string) int {
	if rest, ok := strings.CutPrefix(text, bracket); ok {
		for _, name := range []string{"think>", "thinking>"} {
			if len(rest) >= len(name) && strings.EqualFold(rest[:len(name)], name) {
				return len(bracket) + len(name)
			}
		}
	}
	return 0
}

// LastObject returns the last JSON object in text that is not inside another, or nil. It also returns nil if a
// broken or unclosed object follows that one, since the reply's real answer is then unreadable.
func LastObject(text string) json.RawMessage {
	last := ""
	for text != "" {
		n := 1
		if beginsObject(text) {
			var whole bool
			if n, whole = readObject(text); whole {
				last = text[:n]
			} else {
				// What a broken object holds or quotes must not pass for the answer.
				last, n = "", n+closing(text[n:], strings.Count(text[:n], "{")-strings.Count(text[:n], "}"))
			}
		}
		text = text[n:]
	}
	if last == "" {
		return nil
	}
	return json.RawMessage(last)
}

// beginsObject tells the start of a JSON object from a brace in prose or code.
func beginsObject(text string) bool {
	if text[0] != '{' {
		return false
	}
	rest := strings.TrimLeft(text[1:], " \t\r\n")
	return rest == "" || rest[0] == '"' || rest[0] == '}'
}

// readObject returns the length of the object that text begins with or, if it is broken, of its sound part.
func readObject(text string) (n int, whole bool) {
	var object json.RawMessage
	var syntax *json.SyntaxError
	switch err := json.NewDecoder(strings.NewReader(text)).Decode(&object); {
	case err == nil:
		return len(object), true
	case errors.As(err, &syntax):
		return max(int(syntax.Offset)-1, 1), false
	}
	return len(text), false
}

// closing returns how much of text it takes to close the given number of braces, or at least one.
func closing(text string, open int) int {
	open = max(open, 1)
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
