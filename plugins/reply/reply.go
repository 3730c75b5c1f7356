// Package reply finds the answer in the text that a model wrote. It knows nothing of what was asked.
package reply

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// WithoutReasoning drops what a provider has left in the text between think tags. A closing tag alone ends
// reasoning that the server's template began. A tag inside a JSON object or after a backquote is only quoted.
func WithoutReasoning(text string) string {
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
				read, err := readObject(text[i:])
				unread = i + read
				if err == nil {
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

// LastObject returns the last JSON object in text that is not inside another. If that one is broken or
// unclosed, the reply's real answer is unreadable, and an earlier draft does not stand in for it.
func LastObject(text string) (last json.RawMessage, err error) {
	for text != "" {
		n := 1
		if beginsObject(text) {
			n, err = readObject(text)
			last = json.RawMessage(text[:n])
			if err != nil {
				// What a broken object holds or quotes must not pass for the answer.
				n += closing(text[n:], strings.Count(text[:n], "{")-strings.Count(text[:n], "}"))
			}
		}
		text = text[n:]
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the reply's JSON object is broken: %w", err)
	case last == nil:
		return nil, errors.New("the reply holds no JSON object")
	}
	return last, nil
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
func readObject(text string) (int, error) {
	var object json.RawMessage
	err := json.NewDecoder(strings.NewReader(text)).Decode(&object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return max(int(syntax.Offset)-1, 1), err
	}
	if err != nil {
		return len(text), err
	}
	return len(object), nil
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
