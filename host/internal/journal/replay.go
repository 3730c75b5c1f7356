package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/qed/qed/host/internal/goal"
)

// replay reads the whole file. A last line without its line feed is a write that never finished, so nothing
// was done on its word: it is skipped, and cut off by the next append. Any other bad line is damage.
func (j *Journal) replay(visit func(*Record)) error {
	in := bufio.NewReaderSize(j.file, 1<<16)
	for n := 1; ; n++ {
		line, err := in.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return fmt.Errorf("%s holds no session", j.path)
		case errors.Is(err, io.EOF):
			j.torn = len(line) > 0
			return nil
		case err != nil:
			return err
		case n == 1:
			if j.Header, err = parseHeader(line); err != nil {
				return fmt.Errorf("%s:1: %w", j.path, err)
			}
		default:
			r := &Record{Place: Place{j.size, len(line)}}
			if err := r.parse(line); err != nil {
				return fmt.Errorf("%s:%d: the session is damaged (%w). The file is untouched: mend or remove that line, or start a new session", j.path, n, err)
			}
			visit(r)
		}
		j.size += int64(len(line))
	}
}

func parseHeader(line []byte) (h Header, err error) {
	if err := json.Unmarshal(line, &h); err != nil || h.Version < 1 {
		return h, errors.New("the session is damaged (this line is not a header). The file is untouched")
	}
	if h.Version > Version {
		return h, fmt.Errorf("the session has format %d and this qed reads up to %d: upgrade qed", h.Version, Version)
	}
	return h, nil
}

func (r *Record) parse(line []byte) error {
	if err := json.Unmarshal(line, r); err != nil {
		return err
	}
	whole := false
	switch r.Kind {
	case User, Prompt, Reset:
		whole = true
	case GoalState:
		whole = r.Goal == nil || r.Goal.Valid()
	case Assistant:
		whole = r.Answer != nil
	case Result:
		whole = r.Outcome != nil
	case Usage:
		whole = r.Bill != nil
	case Verdict:
		whole = r.Judgement != nil
	case Checkpoint:
		whole = r.Fold != nil
	}
	if !whole {
		return fmt.Errorf("not a valid %q record", r.Kind)
	}
	return nil
}

// After returns the Goal as it stands once r has followed g.
func (r *Record) After(g *goal.Goal) *goal.Goal {
	switch {
	case r.Kind == GoalState:
		return r.Goal
	case r.Bill != nil:
		return g.Charged(r.Bill.Event())
	}
	return g
}
