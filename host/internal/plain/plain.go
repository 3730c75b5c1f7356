// Package plain bounds and defuses text that came from a user, a model or a tool.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe spells out every character that a terminal would obey, except line feeds and tabs.
func Safe(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, obeyed) {
		return s
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case !obeyed(r):
			b.WriteRune(r)
		case r < 0x80:
			b.WriteString("^" + string(r^0x40))
		default:
			fmt.Fprintf(&b, "<U+%04X>", r)
		}
	}
	return b.String()
}

// Direction overrides count, since they can make a command read differently from how it runs.
func obeyed(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// Line folds s into one safe line of at most limit characters.
func Line(s string, limit int) string {
	s = Safe(strings.Join(strings.Fields(s), " "))
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(Head(s, limit*utf8.UTFMax))[:limit-1]) + "…"
}

// Head returns at most the first n bytes of s, in whole characters.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, in whole characters.
func Tail(s string, n int) string {
	i := max(len(s)-n, 0)
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i++
	}
	return s[i:]
}

// Cut shortens s to at most limit bytes by leaving out its middle. The end keeps the larger share,
// because that is where a command reports its result.
func Cut(s string, limit int) string {
	const marker = "\n[… %d bytes left out …]\n"
	if len(s) <= limit {
		return s
	}
	room := limit - len(fmt.Sprintf(marker, len(s)))
	if room <= 0 {
		return Tail(s, limit)
	}
	head, tail := Head(s, room/3), Tail(s, room-room/3)
	return head + fmt.Sprintf(marker, len(s)-len(head)-len(tail)) + tail
}
