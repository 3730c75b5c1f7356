package goal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// This file catches the lines that parse, but would leave a Goal with less proof than its writer meant.

// checkQuoting covers "--check make test fix the bug", whose check is only "make".
func (l *Line) checkQuoting(rest remainder) error {
	if rest.bare == "" || l.Objective == "" {
		return nil
	}
	next, others := cutWord(l.Objective)
	quoted := rest.bare + " " + quote(plain.Line(rest.word+" "+next, 80))
	if l.Verb == VerbEdit && others == "" {
		return fmt.Errorf("this would make %.80q the whole objective, so nothing has changed. A command with spaces needs quotes: /goal edit %s", next, quoted)
	}
	l.Warnings = append(l.Warnings, fmt.Sprintf("%s took only the word %.80q as its command. One with spaces needs quotes, as in %s.", rest.bare, rest.word, quoted))
	return nil
}

// checkOrder refuses options that stand after the objective, and warns of a word that only might be one.
func (l *Line) checkOrder() error {
	if at := misplaced(l.Objective); at >= 0 {
		return fmt.Errorf("options go before the objective, so nothing has changed. Type this instead:\n  %s\nIf they are part of the objective, put -- before it",
			plain.Line(l.reordered(at).String(), 2000))
	}
	for _, o := range options {
		if !o.lineOnly && slices.ContainsFunc(strings.Fields(l.Objective), o.begins) {
			l.Warnings = append(l.Warnings, o.Name+" inside the objective is read as text and sets nothing. Options go before the text, and a value with spaces needs quotes.")
		}
	}
	return nil
}

// begins reports whether text starts with the option's name, as a word or before an equals sign.
func (o Option) begins(text string) bool {
	after, found := strings.CutPrefix(text, o.Name)
	return found && (after == "" || strings.ContainsRune("= \t", rune(after[0])))
}

// misplaced returns the offset in objective of the first option that is plainly meant for /goal, or -1.
func misplaced(objective string) int {
	// Each try may read the rest of the text, so their number is bounded.
	tries := 20
	for at := 0; tries > 0; {
		i := strings.Index(objective[at:], " --")
		if i < 0 {
			break
		}
		at += i + 1
		known := slices.IndexFunc(options, func(o Option) bool { return !o.lineOnly && o.begins(objective[at:]) })
		if known < 0 {
			continue
		}
		tries--
		isInCode := strings.Count(objective[:at], "`")%2 == 1
		if !isInCode && options[known].isMeant(objective[at:]) {
			return at
		}
	}
	return -1
}

// runners begin the commands that people use as checks. After the --check of a formatter comes a path or prose instead.
var runners = strings.Fields("bash bun bundle cargo ctest deno dotnet go gradle just make mvn node npm npx pnpm pytest python python3 sh tox uv yarn")

func looksLikeCommand(word string) bool {
	return slices.Contains(runners, word) || strings.HasSuffix(word, ".sh") || word == "./gradlew"
}

// isMeant tells a use of the option, with which text begins, from a mention such as "cargo fmt --check must pass".
func (o Option) isMeant(text string) bool {
	rest, err := (&Line{Verb: VerbSet}).takeOptions(text)
	endsTheLine := err == nil && rest.text == ""
	if o.Flag != nil {
		// Many programs have such a flag, so it counts only if more of ours follows.
		return endsTheLine && text != o.Name
	}
	if !o.isCommand {
		return endsTheLine
	}
	typed := o.valueIn(text)
	value, _, _ := unquote(typed)
	if startsQuoted(typed) {
		return endsTheLine || strings.Contains(value, " ")
	}
	return looksLikeCommand(value)
}

// valueIn returns what follows the option's name in text.
func (o Option) valueIn(text string) string { return strings.TrimLeft(text[len(o.Name):], "= \t") }

// reordered returns l with the options that begin at the given offset of its objective moved to the front.
func (l Line) reordered(at int) Line {
	before, after := l.Objective[:at], l.Objective[at:]
	for _, o := range options {
		if o.isCommand && o.begins(after) && !startsQuoted(o.valueIn(after)) {
			// The command runs up to the next of our options.
			command := o.valueIn(after)
			others := ""
			if next := misplaced(command); next >= 0 {
				command, others = command[:next], command[next:]
			}
			after = o.Name + " " + quote(strings.TrimSpace(command)) + " " + others
			break
		}
	}
	// What cannot be read stays in the text, where the user will see it.
	rest, _ := l.takeOptions(after)
	l.Objective = strings.TrimSpace(before + rest.text)
	return l
}
