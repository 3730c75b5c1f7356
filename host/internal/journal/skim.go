package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
)

// Decoding every record of every session takes seconds. A listing needs few of them, and each line that qed writes
// begins with its kind, so skimming decodes only those few, and reads no further back than the last Goal.
const (
	linePrefix = `{"kind":"`
	firstTail  = 16 << 10
)

var tails = sync.Pool{New: func() any { return new([]byte) }}

// errUnusual means that a line is not as qed writes them, so only a full reading can tell what it is.
var errUnusual = errors.New("an unusual line")

// fill adds what the session's records say.
func (l *Listing) fill(home string) {
	l.Held = Held(home, l.ID)
	bare := *l
	if l.Workspace != "" && l.skim(pathOf(home, l.ID)) == nil {
		return
	}
	*l = bare
	j, err := Open(home, l.ID, true, l.note)
	if err == nil {
		err = j.Close()
	}
	if err != nil {
		// Nobody can say that it holds no Goal, and an older one must not be taken for the latest.
		l.Title, l.HadGoal, l.Unreadable = err.Error(), true, true
	} else if l.Goal != nil {
		l.Title = l.Goal.Objective
	}
}

func (l *Listing) note(r *Record) {
	l.Goal = r.After(l.Goal)
	switch r.Kind {
	case Setting:
		l.HadGoal, l.Setting = true, ""
		if r.Line != nil {
			l.Setting = r.Line.Objective
			l.Title = cmp.Or(l.Title, l.Setting)
		}
	case GoalState:
		l.HadGoal, l.Setting = true, ""
		if r.Goal != nil {
			l.Title = cmp.Or(l.Title, r.Goal.Objective)
		}
	case User:
		l.Messages++
		l.Title = cmp.Or(l.Title, r.Text)
	case Prompt:
		l.Title = cmp.Or(l.Title, r.Text)
	case Result:
		// A skill's own command says less than what was typed to run the skill.
		if r.Outcome.Command != "" && (r.Outcome.By != "skill" || l.typed == "") {
			l.Title = cmp.Or(l.Title, "!"+r.Outcome.Command)
		}
		l.Title = cmp.Or(l.Title, l.typed)
	case Usage:
		l.Title = cmp.Or(l.Title, l.typed)
	case Shown:
		var events []struct{ Said struct{ Text string } }
		_ = json.Unmarshal(r.Events, &events) // A title is not worth refusing a session for.
		for _, e := range events {
			l.typed = cmp.Or(e.Said.Text, l.typed)
		}
	}
}

func (l *Listing) skim(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	buffer := tails.Get().(*[]byte)
	defer tails.Put(buffer)
	for length := int64(firstTail); ; length *= 16 {
		length = min(length, info.Size())
		*buffer = slices.Grow((*buffer)[:0], int(length))[:length]
		if _, err := f.ReadAt(*buffer, info.Size()-length); err != nil {
			return err
		}
		// What comes before the first line feed is the header, or the end of a record that began earlier.
		_, records, _ := bytes.Cut(*buffer, []byte("\n"))
		if err := l.skimGoal(records); err != nil || l.Goal != nil {
			return err
		}
		if length == info.Size() {
			return l.skimConversation(records)
		}
	}
}

// kindOf returns "" for a line that does not begin with its kind.
func kindOf(line []byte) Kind {
	rest, ok := bytes.CutPrefix(line, []byte(linePrefix))
	if !ok {
		return ""
	}
	kind, _, _ := bytes.Cut(rest, []byte(`"`))
	return Kind(kind)
}

// noteLine passes over a last line that is still being written.
func (l *Listing) noteLine(line []byte) error {
	var r Record
	err := r.parse(line)
	if err == nil {
		l.note(&r)
	} else if !bytes.HasSuffix(line, []byte("\n")) {
		return nil
	}
	return err
}

// skimGoal reads the last Goal in records, and what follows it that bears on a Goal.
func (l *Listing) skimGoal(records []byte) error {
	fromGoal, rest := records, records
	for line := range bytes.Lines(records) {
		switch kind := kindOf(line); {
		case kind == "":
			return errUnusual
		case kind == GoalState && (bytes.HasSuffix(line, []byte("\n")) || json.Valid(line)):
			fromGoal = rest
		}
		rest = rest[len(line):]
	}
	for line := range bytes.Lines(fromGoal) {
		if kind := kindOf(line); kind == GoalState || kind == Setting || l.Goal != nil && bytes.Contains(line, []byte(l.Goal.ID)) {
			if err := l.noteLine(line); err != nil {
				return err
			}
		}
	}
	if l.Goal != nil {
		l.Title = l.Goal.Objective
	}
	return nil
}

// skimConversation reads the title of a session that has no Goal.
func (l *Listing) skimConversation(records []byte) error {
	var start Listing
	for line := range bytes.Lines(records) {
		switch {
		case start.Title == "":
			if err := start.noteLine(line); err != nil {
				return err
			}
		case kindOf(line) == User:
			start.Messages++
		}
	}
	l.Title, l.Messages = start.Title, start.Messages
	return nil
}
