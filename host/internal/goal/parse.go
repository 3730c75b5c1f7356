package goal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Verb is what a /goal line asks for.
type Verb string

// The verbs.
const (
	VerbStatus  Verb = "status"
	VerbSet     Verb = "set"
	VerbEdit    Verb = "edit"
	VerbPause   Verb = "pause"
	VerbResume  Verb = "resume"
	VerbClear   Verb = "clear"
	VerbReport  Verb = "report"
	VerbDiff    Verb = "diff"
	VerbUndo    Verb = "undo"
	VerbCommit  Verb = "commit"
	VerbHistory Verb = "history"
	VerbHelp    Verb = "help"
	// VerbStop is any word that could mean either pause or clear.
	VerbStop Verb = "stop"
)

var verbs = map[string]Verb{
	"status": VerbStatus, "set": VerbSet, "edit": VerbEdit, "pause": VerbPause, "resume": VerbResume, "clear": VerbClear,
	"report": VerbReport, "diff": VerbDiff, "undo": VerbUndo, "history": VerbHistory, "commit": VerbCommit,
	"help": VerbHelp, "--help": VerbHelp, "-h": VerbHelp,
	"stop": VerbStop, "cancel": VerbStop, "off": VerbStop, "reset": VerbStop, "none": VerbStop,
}

func (v Verb) takesText() bool   { return v == VerbSet || v == VerbEdit }
func (v Verb) takesNumber() bool { return v == VerbReport || v == VerbDiff || v == VerbUndo }

// Piped stands in Line.File for the text that was piped in.
const Piped = "-"

// A Line is what follows /goal, parsed.
type Line struct {
	Verb Verb
	// Objective is empty in an edit that changes only options, and until File has been read.
	Objective string
	// File is the Goal file that holds the objective, or Piped.
	File string
	// Attachment is text that was piped in beside the objective.
	Attachment string
	// Checks, Protect and Setup are nil if not given, and empty if given only as "".
	Checks, Protect, Setup []string
	// Fresh asks for the checks to pass again in a new copy of the workspace.
	Fresh bool
	// NoFresh takes that demand off the Goal that is edited.
	NoFresh bool
	Limits  Limits
	Yes     bool
	// Number names a Goal as /goal history lists it. Zero stands for the latest.
	Number int
	// Keyword is the first word of an objective that was not introduced by "set", if alone it would be a command.
	Keyword string
	// Lone marks an objective of one ASCII word and nothing else, which may be a slip such as "staus" or "continue".
	Lone     bool
	Warnings []string
}

// Parse reads what follows /goal.
func Parse(text string) (Line, error) { return parse(text, false) }

// ParsePiped is Parse for a line that came with piped text. If the line lacks its objective, File is Piped.
func ParsePiped(text string) (Line, error) { return parse(text, true) }

func parse(text string, piped bool) (Line, error) {
	text = skipGap(strings.TrimSpace(text))
	if text == "" {
		return Line{Verb: VerbStatus}, nil
	}
	var l Line
	text = l.takeVerb(text)
	text, err := l.takeNumber(text)
	if err != nil {
		return Line{}, err
	}
	rest, err := l.takeOptions(text)
	if err != nil {
		return Line{}, err
	}
	// The number may stand on either side of the options.
	if text, err = l.takeNumber(rest.text); err != nil {
		return Line{}, err
	}
	l.Objective = Fold(text)
	if piped && l.lacksObjective() {
		l.File = Piped
	}
	if l.File != "" && l.Objective != "" {
		return Line{}, fmt.Errorf("the file holds the objective, so --file takes no text after it, but got %.80q; a name with spaces needs quotes", l.Objective)
	}
	if err := l.Validate(); err != nil {
		return Line{}, err
	}
	if !rest.literal {
		if err := cmp.Or(l.checkQuoting(rest), l.checkOrder()); err != nil {
			return Line{}, err
		}
	}
	return l, nil
}

// takeVerb returns what follows the verb, which is all of text if that begins with none.
func (l *Line) takeVerb(text string) string {
	l.Verb = VerbSet
	first, rest := cutWord(text)
	verb, isVerb := verbs[strings.ToLower(first)]
	if !isVerb {
		isASCII := !strings.ContainsFunc(first, func(r rune) bool { return r > unicode.MaxASCII })
		l.Lone = rest == "" && isASCII && !isOption(first)
		return text
	}
	others := rest
	if word, after := cutWord(rest); verb.takesNumber() && isDigits(word) {
		others = after
	}
	if verb.takesText() || others == "" || isOption(others) {
		l.Verb = verb
		return rest
	}
	l.Keyword = strings.ToLower(first)
	return text
}

func (l *Line) takeNumber(text string) (string, error) {
	word, rest := cutWord(text)
	if !l.Verb.takesNumber() || l.Number != 0 || !isDigits(word) {
		return text, nil
	}
	number, err := strconv.Atoi(word)
	if err != nil || number == 0 {
		return "", fmt.Errorf("no Goal has the number %.20s; /goal history lists them", word)
	}
	l.Number = number
	return rest, nil
}

func isDigits(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// lacksObjective is false for an edit that has options, since those can be edited alone.
func (l *Line) lacksObjective() bool {
	hasOptions := l.Checks != nil || l.Protect != nil || l.Setup != nil || l.Fresh || l.NoFresh
	return l.Objective == "" && l.File == "" && (l.Verb == VerbSet || l.Verb == VerbEdit && !hasOptions)
}

// Validate refuses a line whose parts do not go together. One whose File is still to be read must be validated again.
func (l *Line) Validate() error {
	switch {
	case l.lacksObjective():
		return fmt.Errorf("the objective is missing: /goal %s [options] TEXT", l.Verb)
	case !l.Verb.takesText() && l.Objective != "":
		return fmt.Errorf("/goal %s takes no text, but got %.80q; to set an objective that starts with that word, use /goal set", l.Verb, l.Objective)
	case l.Verb == VerbSet && slices.ContainsFunc([][]string{l.Checks, l.Protect, l.Setup}, emptied):
		// Most likely a script's variable was unset, and the Goal would go unchecked.
		return errors.New("--check, --protect and --setup must not be empty")
	case l.Verb == VerbSet && l.Fresh && len(l.Checks) == 0 && l.Objective != "":
		return errNothingToRepeat
	case l.Fresh && l.NoFresh:
		return errors.New("--no-fresh contradicts --fresh")
	}
	return nil
}

// emptied reports whether a list option was given, but only as "".
func emptied(list []string) bool { return list != nil && len(list) == 0 }

// String is a /goal line that does what l does, except that it puts the objective on one line and has no Attachment.
func (l Line) String() string {
	words := []string{"/goal", string(l.Verb)}
	if l.Number != 0 {
		words = append(words, strconv.Itoa(l.Number))
	}
	words = append(words, l.optionWords()...)
	if l.Objective == "" && l.File != "" {
		words = append(words, "--file", quote(l.File))
	}
	if isOption(l.Objective) || misplaced(l.Objective) >= 0 {
		words = append(words, "--")
	}
	return strings.TrimSpace(strings.Join(append(words, l.Objective), " "))
}

// Set is the event that sets the Goal which l describes. Every option of the line reaches the Goal through it.
func (l Line) Set(id string, hooks []string, settings Limits) Set {
	return Set{
		ID: id, Objective: l.Objective, File: l.File, Attachment: l.Attachment, Hooks: hooks,
		Checks: l.Checks, Protect: l.Protect, Setup: l.Setup, Fresh: l.Fresh,
		Options: l.Limits, Settings: settings,
	}
}

// Edit is the event that makes the edit which l describes.
func (l Line) Edit() Edit {
	return Edit{
		Objective: l.Objective, File: l.File, Attachment: l.Attachment,
		Checks: l.Checks, Protect: l.Protect, Setup: l.Setup, Fresh: l.Fresh, NoFresh: l.NoFresh,
	}
}
