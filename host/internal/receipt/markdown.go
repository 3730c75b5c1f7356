package receipt

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/plain"
)

var (
	// word is a phrase that its writer put in backticks, or else anything up to a space.
	word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(\\(?)`([^`]+)`([.,;:)]*)(?: |$)|[^ ]+") })
	// markup is whatever Markdown or a code host acts on inside a line: mentions, references, addresses and emoji too.
	markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[\\\\`*_~\\[\\]<>&|@#$]|:[^ ]|(?i)www\\.|gh-\\d") })
)

// prose makes s text of at most limit characters, to stand anywhere but at the start of a line.
// A risky word becomes code: a backslash would not stop a mention, and would clutter a terminal.
func prose(s string, limit int) string {
	var words []string
	for _, m := range word().FindAllStringSubmatch(plain.Line(s, limit), -1) {
		switch bare := strings.TrimRight(m[0], ".,;:"); {
		case m[2] != "":
			words = append(words, m[1]+span(m[2])+m[3])
		case bare != "" && markup().MatchString(m[0]):
			words = append(words, span(bare)+m[0][len(bare):])
		default:
			words = append(words, m[0])
		}
	}
	return strings.Join(words, " ")
}

// code shows a command or a name. Line breaks stay visible, since they change what a command means.
func code(s string) string {
	return span(plain.Line(strings.ReplaceAll(strings.TrimSpace(s), "\n", " ⏎ "), codeChars))
}

func span(s string) string {
	ticks := fence(s, 1)
	if s == "" || len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// block is lines as code, inside a list item whose text starts after indent.
func block(indent string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := strings.Join(lines, "\n")
	ticks := fence(text, 3)
	return strings.ReplaceAll("\n"+ticks+"text\n"+text+"\n"+ticks, "\n", "\n"+indent)
}

// fence is a run of backticks that s does not hold.
func fence(s string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	return ticks
}

// list renders items until one does not fit in size bytes. It counts the rest, with the unlisted ones.
func list[T any](items []T, unlisted, size int, render func(T) string) string {
	var lines []string
	for _, item := range items {
		line := "- " + render(item)
		size -= len(line) + len("\n")
		if size < 0 {
			break
		}
		lines = append(lines, line)
	}
	if more := len(items) + unlisted - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(lines, "\n")
}
