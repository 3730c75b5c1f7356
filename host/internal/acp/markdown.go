package acp

import (
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

// Editors read every text as Markdown, so whatever is not must be quoted.

func rendered(o event.Output) string {
	switch {
	case o.Card != nil:
		return cardText(*o.Card)
	case o.Format == event.Markdown:
		return plain.Safe(o.Text)
	case o.Format == event.Patch:
		return fenced("diff", o.Text)
	}
	return fenced("", plain.Safe(o.Text))
}

// cardText is a list, since a code block would not wrap a long objective.
func cardText(c goal.Card) string {
	var b strings.Builder
	b.WriteString("**" + escaped(c.Heading) + "**\n")
	for _, r := range c.Rows {
		b.WriteString("\n- " + r.Label + ":")
		switch value := plain.Safe(strings.TrimRight(r.Value, "\n")); {
		case strings.Contains(value, "\n"):
			b.WriteString(strings.ReplaceAll("\n"+fenced("", value), "\n", "\n  "))
		case r.Label == "Check" || r.Label == "Protect":
			ticks := ticksAround(value, 1)
			b.WriteString(" " + ticks + " " + value + " " + ticks)
		default:
			b.WriteString(" " + escaped(value))
		}
	}
	return b.String()
}

func escaped(line string) string {
	var b strings.Builder
	for _, r := range plain.Safe(line) {
		if strings.ContainsRune("\\`*_[]<&~$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func fenced(language, text string) string {
	ticks := ticksAround(text, 3)
	return ticks + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + ticks
}

// ticksAround returns more backticks than text has in a row.
func ticksAround(text string, least int) string {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
