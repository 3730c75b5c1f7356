package evidence

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/plain"
)

// Args is what a record keeps of a call's arguments: the same object with its keys in order and its long values cut.
// If command is not empty it joins them, so that the end of a background job says what ran.
func Args(arguments, command string) json.RawMessage {
	arguments = withoutHugeStrings(arguments)
	var args map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &args) != nil || args == nil {
		args = map[string]json.RawMessage{}
	}
	if command != "" {
		args["command"] = plain.JSON(command)
	}
	whole := plain.JSON(args)
	for share := maxArgsBytes * 2 / 3; len(whole) > maxArgsBytes; share /= 2 {
		if share < 100 {
			return plain.JSON(map[string]string{"arguments": plain.Cut(arguments, maxArgsBytes/6), "command": plain.Cut(command, maxArgsBytes/6)})
		}
		cut := map[string]any{}
		for key, value := range args {
			cut[key] = value
			if text := string(value); len(value) > share {
				_ = json.Unmarshal(value, &text) // A value that is no string is cut as JSON text.
				cut[key] = plain.Cut(text, share)
			}
		}
		whole = plain.JSON(cut)
	}
	return whole
}

// withoutHugeStrings cuts the middle out of each huge string in JSON text. It works on the text, because decoding
// a string that holds a large file takes four times its size in memory.
func withoutHugeStrings(text string) string {
	const huge, kept = 1 << 20, maxArgsBytes / 4
	if len(text) < huge {
		return text
	}
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '"') + 1
		if start == 0 {
			return out.String() + text
		}
		end := skipCharacters(text, start, len(text))
		if end == len(text) {
			return out.String() + text
		}
		if end-start < huge {
			out.WriteString(text[:end+1])
		} else {
			head, tail := skipCharacters(text, start, start+kept), skipCharacters(text, start, end-kept)
			fmt.Fprintf(&out, `%s\n[… about %d bytes left out …]\n%s`, text[:head], tail-head, text[tail:end+1])
		}
		text = text[end+1:]
	}
}

// skipCharacters goes through a JSON string from at, and stops at its closing quote or at the first character from limit on.
func skipCharacters(text string, at, limit int) int {
	for at < len(text) && text[at] != '"' && (at < limit || !utf8.RuneStart(text[at])) {
		switch {
		case text[at] != '\\':
			at++
		case strings.HasPrefix(text[at:], `\u`):
			at += len(`\u0000`)
		default:
			at += len(`\n`)
		}
	}
	return min(at, len(text))
}
