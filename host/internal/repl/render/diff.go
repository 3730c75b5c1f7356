package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

func patchStyle(line string) Style {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return Bold
	case strings.HasPrefix(line, "+"):
		return Green
	case strings.HasPrefix(line, "-"):
		return Red
	case strings.HasPrefix(line, "@@"):
		return Cyan
	}
	return Normal
}

// A change is one line of a hunk.
type change struct {
	// sign is that of a unified diff: '@' starts a hunk, and '\\' is a remark.
	sign byte
	// number counts in the old file for a removed line, and otherwise in the new.
	number int
	text   string
}

// changes reads one file's diff.
func changes(patch string) (lines []change) {
	if i := strings.Index(patch, "\n@@"); i >= 0 && strings.HasPrefix(patch, "--- ") {
		patch = patch[i+1:]
	}
	start := func(field string) int {
		digits, _, _ := strings.Cut(field[1:], ",")
		n, _ := strconv.Atoi(digits)
		return n
	}
	was, now := 1, 1
	for line := range strings.Lines(patch) {
		c := change{sign: line[0], text: strings.TrimSuffix(strings.TrimSuffix(line[1:], "\n"), "\r")}
		switch {
		case c.sign == '+':
			c.number, now = now, now+1
		case c.sign == '-':
			c.number, was = was, was+1
		case c.sign == ' ':
			c.number, was, now = now, was+1, now+1
		case strings.HasPrefix(line, "@@ ") && len(strings.Fields(line)) > 2:
			fields := strings.Fields(line)
			was, now = start(fields[1]), start(fields[2])
		default:
			c = change{sign: '\\', text: strings.TrimSuffix(line, "\n")}
		}
		lines = append(lines, c)
	}
	return lines
}

// tally is the size of a diff, such as "+3 -1".
func tally(patch string) string {
	count := map[byte]int{}
	for _, c := range changes(patch) {
		count[c.sign]++
	}
	return fmt.Sprintf("+%d -%d", count['+'], count['-'])
}

// diff numbers each line, so that what spills over cannot pass for one.
func diff(patch string, width int) (rows []Line) {
	lines, digits := changes(patch), 1
	for _, c := range lines {
		digits = max(digits, len(strconv.Itoa(c.number)))
	}
	is := func(i int, sign byte) bool { return i >= 0 && i < len(lines) && lines[i].sign == sign }
	replaced := func(i int) bool { return is(i, '-') && is(i+1, '+') && !is(i-1, '-') && !is(i+2, '+') }
	for i, c := range lines {
		style := map[byte]Style{'+': Green, '-': Red}[c.sign]
		text := Line{style.Of(c.text)}
		switch {
		case c.sign == '@' && i == 0:
			continue
		case c.sign == '@':
			rows = append(rows, Line{spaces(digits - 1), Dim.Of("⋮")})
			continue
		case c.sign == '\\':
			rows = append(rows, Line{Dim.Of(c.text)}.Chop(width)...)
			continue
		case replaced(i):
			text = contrast(style, c.text, lines[i+1].text)
		case replaced(i - 1):
			text = contrast(style, c.text, lines[i-1].text)
		}
		gutter := Dim.Of(fmt.Sprintf("%*d ", digits, c.number))
		rows = append(rows, hang(gutter, spaces(digits+1), hang(style.Of(string(c.sign)), spaces(1), text.Chop(width-digits-2)))...)
	}
	return rows
}

// contrast marks the words in which line differs from other, if they have any in common.
func contrast(style Style, line, other string) Line {
	a, b := []rune(line), []rune(other)
	head, tail, most := 0, 0, min(len(a), len(b))
	for head < most && a[head] == b[head] {
		head++
	}
	for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	end := len(a) - tail
	inWord := func(i int) bool { return i > 0 && i < len(a) && unicode.IsLetter(a[i-1]) && unicode.IsLetter(a[i]) }
	for inWord(head) {
		head--
	}
	for inWord(end) {
		end++
	}
	if strings.TrimSpace(string(a[:head])+string(a[end:])) == "" {
		return Line{style.Of(line)}
	}
	return Line{style.Of(string(a[:head])), style.And(Reverse).Of(string(a[head:end])), style.Of(string(a[end:]))}
}
