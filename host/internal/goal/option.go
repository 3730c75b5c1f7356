package goal

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// An Option is one that a /goal line may have.
type Option struct {
	// Name has its dashes.
	Name string
	// Repeats is true if each use adds to a list.
	Repeats bool
	// Take gives the line one value. It is nil for an option that takes none, which has Flag instead.
	Take func(l *Line, value string) error
	Flag func(l *Line) *bool

	verbs []Verb
	// isCommand marks a value that is a shell command, and so usually has several words.
	isCommand bool
	// lineOnly marks an option that says nothing about the Goal, and so has no place in a Goal file.
	lineOnly bool
}

var (
	setOrEdit   = []Verb{VerbSet, VerbEdit}
	setOrResume = []Verb{VerbSet, VerbResume}
)

// A new option also belongs in optionWords.
var options = []Option{
	{Name: "--check", verbs: setOrEdit, Repeats: true, isCommand: true, Take: func(l *Line, v string) error { return add(&l.Checks, v) }},
	{Name: "--protect", verbs: setOrEdit, Repeats: true, Take: func(l *Line, v string) error { return add(&l.Protect, v) }},
	{Name: "--setup", verbs: setOrEdit, Repeats: true, isCommand: true, Take: func(l *Line, v string) error { return add(&l.Setup, v) }},
	{Name: "--fresh", verbs: setOrEdit, Flag: func(l *Line) *bool { return &l.Fresh }},
	{Name: "--no-fresh", verbs: []Verb{VerbEdit}, lineOnly: true, Flag: func(l *Line) *bool { return &l.NoFresh }},
	{Name: "--max-turns", verbs: setOrResume, Take: func(l *Line, v string) error { return size(&l.Limits.Turns, v, 10_000) }},
	{Name: "--max-minutes", verbs: setOrResume, Take: func(l *Line, v string) error { return size(&l.Limits.Minutes, v, 10_080) }},
	{Name: "--token-budget", verbs: setOrResume, Take: func(l *Line, v string) error { return size(&l.Limits.Tokens, inFull(v), 300_000_000) }},
	{Name: "--max-cost", verbs: setOrResume, Take: func(l *Line, v string) error { return takeDollars(&l.Limits.Cost, v) }},
	{Name: "--file", verbs: setOrEdit, lineOnly: true, Take: takeFile},
	{Name: "--yes", verbs: []Verb{VerbSet, VerbUndo}, lineOnly: true, Flag: func(l *Line) *bool { return &l.Yes }},
}

// optionWords writes the options of l, other than its file.
func (l Line) optionWords() (words []string) {
	limit := func(name string, size int64) {
		if size != 0 {
			words = append(words, name, strconv.FormatInt(size, 10))
		}
	}
	list := func(name string, values []string) {
		if l.Verb == VerbEdit && emptied(values) {
			values = []string{""}
		}
		for _, value := range values {
			words = append(words, name, quote(value))
		}
	}
	flag := func(name string, given bool) {
		if given {
			words = append(words, name)
		}
	}
	limit("--max-turns", l.Limits.Turns)
	limit("--max-minutes", l.Limits.Minutes)
	limit("--token-budget", l.Limits.Tokens)
	if l.Limits.Cost != 0 {
		words = append(words, "--max-cost", dollarsTyped(l.Limits.Cost))
	}
	list("--check", l.Checks)
	list("--protect", l.Protect)
	flag("--fresh", l.Fresh)
	flag("--no-fresh", l.NoFresh)
	list("--setup", l.Setup)
	flag("--yes", l.Yes)
	return words
}

// FileOptions are the options that a Goal file may hold.
func FileOptions() []Option {
	return slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return o.lineOnly })
}

// Over returns file, which was read from l.File, with the options of l laid over its own.
// Lists are joined, so that a line never takes a check or a protection away from the file.
func (l Line) Over(file Line) (Line, error) {
	file.File, file.Attachment = l.File, l.Attachment
	if l.Verb == VerbEdit && file.Limits != (Limits{}) {
		file.Warnings = append(file.Warnings, "An edit leaves the Goal's limits as they are, whatever the file says; /goal resume takes new ones.")
		file.Limits = Limits{}
	}
	file.Verb = l.Verb
	file.Fresh = file.Fresh && !l.NoFresh
	file.NoFresh = file.NoFresh && !l.Fresh && l.Verb == VerbEdit
	if _, err := file.takeOptions(strings.Join(l.optionWords(), " ")); err != nil {
		return Line{}, err
	}
	return file, file.Validate()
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

// inFull writes out a count that is abbreviated as on the screen, such as 500k or 1.5m. It returns any other text as it is.
func inFull(count string) string {
	for suffix, unit := range map[string]int64{"k": 1e3, "m": 1e6} {
		digits, hasSuffix := strings.CutSuffix(strings.ToLower(count), suffix)
		if n := scaled(digits, unit); hasSuffix && n != nil {
			return n.String()
		}
	}
	return count
}

// scaled multiplies a decimal number such as 1.5 by unit, exactly. It returns nil unless that gives a whole number.
func scaled(decimal string, unit int64) *big.Int {
	const longest = 20
	if len(decimal) > longest || !isDigits(strings.Replace(decimal, ".", "", 1)) {
		return nil
	}
	n, ok := new(big.Rat).SetString(decimal)
	if !ok || !n.Mul(n, big.NewRat(unit, 1)).IsInt() {
		return nil
	}
	return n.Num()
}

func takeFile(l *Line, name string) error {
	switch {
	case l.File != "":
		return errors.New("may be given only once")
	case name == "":
		return errors.New("needs a value")
	}
	l.File = name
	return nil
}

// A remainder is what follows the options.
type remainder struct {
	text string
	// literal is true if -- ended the options, by which the user vouches for the text.
	literal bool
	// bare is the last option if its value was a command of one word without quotes, and word is that value.
	bare, word string
}

func (l *Line) takeOptions(text string) (remainder, error) {
	r := remainder{text: text}
	for isOption(r.text) {
		word, rest := cutWord(r.text)
		if word == "--" {
			return remainder{text: rest, literal: true}, nil
		}
		name, _, joined := strings.Cut(word, "=")
		o, err := l.option(name)
		switch {
		case err != nil && r.bare != "":
			return r, fmt.Errorf("%w. A command with spaces needs quotes, as in %s %.160s", err, r.bare, quote(r.word+" "+word))
		case err != nil:
			return r, err
		case o.Flag != nil && joined:
			return r, fmt.Errorf("%s takes no value", name)
		case o.Flag != nil:
			*o.Flag(l) = true
			r = remainder{text: rest}
			continue
		case joined:
			rest = r.text[len(name)+1:]
		case rest == "" || strings.HasPrefix(rest, "--"):
			return r, fmt.Errorf("%s needs a value", name)
		}
		value, after, err := unquote(rest)
		if err == nil {
			err = o.Take(l, value)
		}
		if err != nil {
			return r, fmt.Errorf("%s %w", name, err)
		}
		r = remainder{text: after}
		if typed, _ := cutWord(rest); o.isCommand && typed == value {
			r.bare, r.word = name, value
		}
	}
	return r, nil
}

func (l *Line) option(name string) (Option, error) {
	var valid []string
	for _, o := range options {
		if slices.Contains(o.verbs, l.Verb) {
			if o.Name == name {
				return o, nil
			}
			valid = append(valid, o.Name)
		}
	}
	if valid == nil {
		return Option{}, fmt.Errorf("unknown option %.60s: /goal %s takes none", name, l.Verb)
	}
	return Option{}, fmt.Errorf("unknown option %.60s: /goal %s takes %s. Put -- before text that starts with a dash", name, l.Verb, strings.Join(valid, ", "))
}
