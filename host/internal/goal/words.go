package goal

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold puts text on one line.
func Fold(text string) string {
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r) }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], skipGap(text[i:])
	}
	return text, ""
}

// skipGap passes over white space, and over the backslash with which a shell's user continues a line.
func skipGap(text string) string {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		rest, slash := strings.CutPrefix(text, `\`)
		if rest = strings.TrimLeft(rest, " \t"); !slash || rest == "" || !isBreak(rune(rest[0])) {
			return text
		}
		text = rest
	}
}

func isBreak(r rune) bool { return r == '\n' || r == '\r' }

// isOption also catches a mistyped option, with one dash or the long dash that editors make of two,
// which must not be absorbed into the objective.
func isOption(text string) bool {
	name := strings.TrimLeft(text, "-–—")
	return strings.HasPrefix(text, "--") || name != text && name != "" && unicode.IsLetter([]rune(name[:min(len(name), 4)])[0])
}

// unquote reads one word as a shell would, but expands nothing: a check's $VAR and a glob's * belong to them.
func unquote(text string) (word, rest string, err error) {
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune("‘’“”", first) {
		return "", "", errors.New("has a typographic quote; use ' or \"")
	}
	var b strings.Builder
	var open rune
	escaped := false
	for i, r := range text {
		switch {
		case escaped && isBreak(r):
			// The line is continued. After a CR, its LF is still to come.
			escaped = strings.HasPrefix(text[i:], "\r\n")
		case escaped:
			if open != 0 && !strings.ContainsRune("\"\\$`", r) {
				b.WriteByte('\\')
			}
			b.WriteRune(r)
			escaped = false
		case r == '\\' && open != '\'':
			escaped = true
		case open != 0 && r == open:
			open = 0
		case open == 0 && (r == '\'' || r == '"'):
			open = r
		case open == 0 && unicode.IsSpace(r):
			return b.String(), skipGap(text[i:]), nil
		default:
			b.WriteRune(r)
		}
	}
	if open != 0 || escaped {
		return "", "", errors.New("has a quote that is not closed")
	}
	return b.String(), "", nil
}

// quote writes value so that unquote reads it back.
func quote(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }

func startsQuoted(text string) bool {
	return strings.HasPrefix(text, "'") || strings.HasPrefix(text, `"`)
}
