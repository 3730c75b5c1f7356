package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/qed/qed/host/internal/goal"
)

// replay reads the whole file. A torn last line is skipped, and cut off by the next append. Any other bad line is damage.
func (j *Journal) replay(visit func(*Record)) error {
	in := bufio.NewReaderSize(j.file, 1<<16)
	for n := 1; ; n++ {
		line, torn, err := nextLine(in)
		switch {
		case err != nil:
			return err
		case torn && n == 1:
			return fmt.Errorf("%s holds no session: qed stopped before anything was recorded. Start a new one", j.path)
		case torn:
			j.torn = len(line) > 0
			return nil
		case n == 1:
			if j.Header, err = parseHeader(line); err != nil {
				return fmt.Errorf("%s:1: %w", j.path, err)
			}
		case len(bytes.TrimSpace(line)) > 0:
			r := &Record{Place: Place{j.size, len(line)}}
			if err := r.parse(line); err != nil {
				return fmt.Errorf("%s:%d: the session is damaged (%w). The file is untouched: mend or remove that line, or start a new session", j.path, n, err)
			}
			visit(r)
		}
		j.size += int64(len(line))
		if j.unended = line[len(line)-1] != '\n'; j.unended {
			return nil
		}
	}
}

// nextLine reports a line as torn if it is the last, which may be empty, and its write never finished. A killed
// process leaves it short; a power cut may also leave zeros, which no record holds, where a block was not stored.
// A line that lacks only its line feed is whole, as an editor may have saved it so.
func nextLine(in *bufio.Reader) (line []byte, torn bool, err error) {
	line, err = in.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		return line, !json.Valid(line), nil
	}
	if err == nil && bytes.IndexByte(line, 0) >= 0 {
		_, more := in.Peek(1)
		torn = errors.Is(more, io.EOF)
	}
	return line, torn, err
}

func parseHeader(line []byte) (h Header, err error) {
	if err := json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &h); err != nil || h.Version < 1 {
		return h, errors.New("the session is damaged (this line is not a header). The file is untouched: mend it or move it away, or name another session with --resume")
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
	case User, Prompt, Reset, Shown, Setting, Note:
		whole = true
	case GoalState:
		whole = r.Goal == nil && !r.Carded || r.Goal != nil && r.Goal.Valid()
	case Assistant:
		whole = r.Answer != nil
	case Result:
		whole = r.Outcome != nil
	case Skill:
		whole = r.Skill != nil
	case Snapshot:
		whole = r.Snapshot != nil || r.Text != ""
	case Rewind:
		whole = r.Turns > 0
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
