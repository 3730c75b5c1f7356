package goal

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Verb is what a /goal line asks for.
type Verb string

// The verbs.
const (
	VerbStatus Verb = "status"
	VerbSet    Verb = "set"
	VerbEdit   Verb = "edit"
	VerbPause  Verb = "pause"
	VerbResume Verb = "resume"
	VerbClear  Verb = "clear"
	VerbReport Verb = "report"
	VerbDiff   Verb = "diff"
	VerbUndo   Verb = "undo"
	VerbHelp   Verb = "help"
	// VerbStop is any word that could mean either pause or clear.
	VerbStop Verb = "stop"
)

var verbs = map[string]Verb{
	"status": VerbStatus, "set": VerbSet, "edit": VerbEdit, "pause": VerbPause, "resume": VerbResume, "clear": VerbClear,
	"report": VerbReport, "diff": VerbDiff, "undo": VerbUndo, "help": VerbHelp, "--help": VerbHelp, "-h": VerbHelp,
	"stop": VerbStop, "cancel": VerbStop, "off": VerbStop, "reset": VerbStop, "none": VerbStop,
}

// A Line is what follows /goal, parsed.
type Line struct {
	Verb      Verb
	Objective string
	// Checks, Protect and Setup are nil if not given, and empty if given only as "".
	Checks, Protect, Setup []string
	// Fresh asks for the checks to pass again in a new copy of the workspace. A set-up command implies it.
	Fresh bool
	// NoFresh takes that demand, and the set-up commands, off the Goal that is edited.
	NoFresh bool
	Limits  Limits
	Yes     bool
	// Keyword is the first word of an objective that was not introduced by "set", if alone it would be a command.
	Keyword string
	// Lone marks an objective of one ASCII word and nothing else, which may be a slip such as "staus" or "continue".
	Lone     bool
	Warnings []string
}

type option struct {
	name  string
	verbs []Verb
	// An option that takes a value has set, and one that takes none has flag.
	set  func(l *Line, value string) error
	flag func(l *Line) *bool
}

var (
	setOrEdit   = []Verb{VerbSet, VerbEdit}
	setOrResume = []Verb{VerbSet, VerbResume}
)

var options = []option{
	{name: "--check", verbs: setOrEdit, set: func(l *Line, v string) error { return add(&l.Checks, v) }},
	{name: "--protect", verbs: setOrEdit, set: func(l *Line, v string) error { return add(&l.Protect, v) }},
	{name: "--setup", verbs: setOrEdit, set: func(l *Line, v string) error { return add(&l.Setup, v) }},
	{name: "--fresh", verbs: setOrEdit, flag: func(l *Line) *bool { return &l.Fresh }},
	{name: "--no-fresh", verbs: []Verb{VerbEdit}, flag: func(l *Line) *bool { return &l.NoFresh }},
	{name: "--max-turns", verbs: setOrResume, set: func(l *Line, v string) error { return size(&l.Limits.Turns, v, 10_000) }},
	{name: "--max-minutes", verbs: setOrResume, set: func(l *Line, v string) error { return size(&l.Limits.Minutes, v, 10_080) }},
	{name: "--token-budget", verbs: setOrResume, set: func(l *Line, v string) error { return size(&l.Limits.Tokens, v, 300_000_000) }},
	{name: "--yes", verbs: []Verb{VerbUndo}, flag: func(l *Line) *bool { return &l.Yes }},
}

// maxValues keeps the card readable, and bounds the work of matching every glob against every file.
const maxValues = 1000

func add(list *[]string, value string) error {
	if *list == nil {
		*list = []string{}
	}
	if strings.TrimSpace(value) != "" && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
	if len(*list) > maxValues {
		return fmt.Errorf("may be given at most %d times; let one script or one glob stand for many", maxValues)
	}
	return nil
}

func size(into *int64, value string, most int64) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n != -1 && (n < 1 || n > most) {
		return fmt.Errorf("takes a whole number from 1 to %d, or -1 for no limit, not %.80q", most, value)
	}
	*into = n
	return nil
}

// Parse reads what follows /goal.
func Parse(text string) (Line, error) {
	text = skipGap(strings.TrimSpace(text))
	if text == "" {
		return Line{Verb: VerbStatus}, nil
	}
	l := Line{Verb: VerbSet}
	first, rest := cutWord(text)
	if verb, ok := verbs[strings.ToLower(first)]; ok {
		if verb == VerbSet || verb == VerbEdit || rest == "" || isOption(rest) {
			l.Verb, text = verb, rest
		} else {
			l.Keyword = strings.ToLower(first)
		}
	}
	l.Lone = l.Verb == VerbSet && rest == "" && !strings.ContainsFunc(first, func(r rune) bool { return r > unicode.MaxASCII })
	text, err := l.takeOptions(text)
	if err != nil {
		return Line{}, err
	}
	l.Objective = Fold(text)
	l.Fresh = l.Fresh || len(l.Setup) > 0
	if err := l.validate(); err != nil {
		return Line{}, err
	}
	return l, nil
}

func (l *Line) validate() error {
	switch wants := l.Verb == VerbSet || l.Verb == VerbEdit; {
	case wants && l.Objective == "":
		return fmt.Errorf("the objective is missing: /goal %s [options] TEXT", l.Verb)
	case !wants && l.Objective != "":
		return fmt.Errorf("/goal %s takes no text, but got %.80q; to set an objective that starts with that word, use /goal set", l.Verb, l.Objective)
	case l.Verb == VerbSet && (emptied(l.Checks) || emptied(l.Protect) || emptied(l.Setup)):
		// Most likely a script's variable was unset, and the Goal would go unchecked.
		return errors.New("--check, --protect and --setup must not be empty")
	case l.Verb == VerbSet && l.Fresh && len(l.Checks) == 0:
		return errNothingToRepeat
	case l.Fresh && l.NoFresh:
		return errors.New("--no-fresh contradicts --fresh and --setup")
	}
	for _, o := range options {
		if o.set != nil && o.occursIn(l.Objective) {
			l.Warnings = append(l.Warnings, o.name+" inside the objective is read as text and sets nothing. Options go before the text, and a value with spaces needs quotes.")
		}
	}
	return nil
}

// emptied reports whether a list option was given, but only as "".
func emptied(list []string) bool { return list != nil && len(list) == 0 }

func (o option) occursIn(text string) bool {
	if !strings.Contains(text, o.name) {
		return false
	}
	for word := range strings.FieldsSeq(text) {
		if name, _, _ := strings.Cut(word, "="); name == o.name {
			return true
		}
	}
	return false
}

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

func (l *Line) takeOptions(text string) (string, error) {
	for isOption(text) {
		word, rest := cutWord(text)
		if word == "--" {
			return rest, nil
		}
		name, _, joined := strings.Cut(word, "=")
		o, err := l.option(name)
		switch {
		case err != nil:
			return "", err
		case o.set == nil && joined:
			return "", fmt.Errorf("%s takes no value", name)
		case o.set == nil:
			*o.flag(l), text = true, rest
			continue
		case joined:
			rest = text[len(name)+1:]
		case rest == "" || strings.HasPrefix(rest, "--"):
			return "", fmt.Errorf("%s needs a value", name)
		}
		value, rest, err := unquote(rest)
		if err == nil {
			err = o.set(l, value)
		}
		if err != nil {
			return "", fmt.Errorf("%s %w", name, err)
		}
		text = rest
	}
	return text, nil
}

func (l *Line) option(name string) (option, error) {
	var valid []string
	for _, o := range options {
		if slices.Contains(o.verbs, l.Verb) {
			if o.name == name {
				return o, nil
			}
			valid = append(valid, o.name)
		}
	}
	if valid == nil {
		return option{}, fmt.Errorf("unknown option %.80s: /goal %s takes none", name, l.Verb)
	}
	return option{}, fmt.Errorf("unknown option %.80s: /goal %s takes %s. Put -- before text that starts with a dash", name, l.Verb, strings.Join(valid, ", "))
}

// unquote reads one word as a shell would, but expands nothing: a check's $VAR and a glob's * belong to them.
func unquote(text string) (word, rest string, err error) {
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune("‘’“”", first) {
		return "", "", errors.New("has a typographic quote; use ' or \"")
	}
	var b strings.Builder
	var quote rune
	escaped := false
	for i, r := range text {
		switch {
		case escaped && isBreak(r):
			// The line is continued. After a CR, its LF is still to come.
			escaped = strings.HasPrefix(text[i:], "\r\n")
		case escaped:
			if quote != 0 && !strings.ContainsRune("\"\\$`", r) {
				b.WriteByte('\\')
			}
			b.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote == 0 && unicode.IsSpace(r):
			return b.String(), skipGap(text[i:]), nil
		default:
			b.WriteRune(r)
		}
	}
	if quote != 0 || escaped {
		return "", "", errors.New("has a quote that is not closed")
	}
	return b.String(), "", nil
}

// String is a /goal line that does what l does.
func (l Line) String() string {
	words := []string{"/goal", string(l.Verb)}
	quoted := func(name string, values []string) {
		if l.Verb == VerbEdit && emptied(values) {
			values = []string{""}
		}
		for _, v := range values {
			words = append(words, name, "'"+strings.ReplaceAll(v, "'", `'\''`)+"'")
		}
	}
	limit := func(name string, size int64) {
		if size != 0 {
			words = append(words, name, strconv.FormatInt(size, 10))
		}
	}
	limit("--max-turns", l.Limits.Turns)
	limit("--max-minutes", l.Limits.Minutes)
	limit("--token-budget", l.Limits.Tokens)
	quoted("--check", l.Checks)
	quoted("--protect", l.Protect)
	if l.Fresh {
		words = append(words, "--fresh")
	}
	if l.NoFresh {
		words = append(words, "--no-fresh")
	}
	quoted("--setup", l.Setup)
	if isOption(l.Objective) {
		words = append(words, "--")
	}
	return strings.TrimSpace(strings.Join(append(words, l.Objective), " "))
}

// Set is the event that sets the Goal which l describes. Every option of the line reaches the Goal through it.
func (l Line) Set(id string, hooks []string, settings Limits) Set {
	return Set{
		ID: id, Objective: l.Objective, Hooks: hooks,
		Checks: l.Checks, Protect: l.Protect, Setup: l.Setup, Fresh: l.Fresh,
		Options: l.Limits, Settings: settings,
	}
}

// Edit is the event that makes the edit which l describes.
func (l Line) Edit() Edit {
	return Edit{Objective: l.Objective, Checks: l.Checks, Protect: l.Protect, Setup: l.Setup, Fresh: l.Fresh, NoFresh: l.NoFresh}
}
