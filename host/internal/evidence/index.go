// Package evidence is the view of the journal that proposals are judged on: what can be cited, and what the
// verifier is shown. It keeps no content in memory, and calls no model.
package evidence

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

const (
	maxRecordBytes = 8000
	maxArgsBytes   = 3000
	summaryChars   = 100
	itemOverhead   = 96
)

// An Index lists the present Goal's evidence. It only ever grows or is replaced, so a copy is a snapshot
// that may be read while the original goes on.
type Index struct {
	// Read fetches a record from the journal.
	Read func(journal.Place) (*journal.Record, error)

	goal    string
	last    int
	entries []entry
	fold    journal.Fold

	ruling     *ruling
	rejections []journal.Place
	activity
}

type entry struct {
	number  int
	place   journal.Place
	proof   journal.Proof
	command string
	summary string
	// total is the estimated bytes of this and all earlier entries.
	total int
}

// ID names the evidence record with the given number, or is empty for zero.
func ID(number int) string {
	if number == 0 {
		return ""
	}
	return "e" + strconv.Itoa(number)
}

// Apply takes in the journal's next record.
func (x *Index) Apply(r *journal.Record) {
	x.note(r)
	switch {
	case r.Kind == journal.GoalState && r.Goal == nil:
		*x = Index{Read: x.Read, last: x.last}
	case r.Kind == journal.GoalState && r.Goal.ID != x.goal:
		*x = Index{Read: x.Read, last: x.last, goal: r.Goal.ID}
	case r.Kind == journal.Checkpoint && r.Fold.Goal == x.goal:
		x.fold = *r.Fold
	case r.Kind == journal.Verdict && r.Judgement.Goal == x.goal:
		x.ruling = &ruling{r.Place, len(x.entries), x.fold}
		if r.Judgement.Decision == goal.Reject {
			x.rejections = append(x.rejections, r.Place)
		}
	case r.Evidence > x.last:
		x.last = r.Evidence
		e := entry{number: r.Evidence, place: r.Place, proof: r.Proof}
		summary, size := r.Text, len(r.Text)
		if o := r.Outcome; o != nil {
			e.command = strings.Clone(plain.Head(o.Command, maxArgsBytes))
			summary, size = o.Tool+" "+cmp.Or(o.Command, string(o.Args)), size+len(o.Args)
			if o.ExitCode != nil {
				summary = "exit " + strconv.Itoa(*o.ExitCode) + ": " + summary
			}
		}
		e.summary = strings.Clone(plain.Line(plain.Head(summary, 4*summaryChars), summaryChars))
		e.total = x.totalBefore(len(x.entries)) + min(size, maxRecordBytes) + itemOverhead
		x.entries = append(x.entries, e)
	}
}

func (x *Index) totalBefore(i int) int {
	if i == 0 {
		return 0
	}
	return x.entries[i-1].total
}

// Last is the number of the session's newest evidence record. Numbers are never reused, so an id from an
// earlier Goal cannot be taken for one of this.
func (x *Index) Last() int { return x.last }

// Claims are those of the latest checkpoint.
func (x *Index) Claims() []journal.Claim { return x.fold.Claims }

func (x *Index) search(number int) (int, bool) {
	return slices.BinarySearchFunc(x.entries, number, func(e entry, n int) int { return e.number - n })
}

func (x *Index) find(id string) (int, bool) {
	number, _ := strconv.Atoi(strings.TrimPrefix(id, "e")) // Zero is no record's number.
	if ID(number) != id {
		return 0, false
	}
	return x.search(number)
}

// Citable reports whether id names a record or a claim of this Goal.
func (x *Index) Citable(id string) bool {
	_, found := x.find(id)
	_, inBaseline := x.baselinePlace(id)
	return found || inBaseline || slices.ContainsFunc(x.fold.Claims, func(c journal.Claim) bool { return c.ID == id })
}

// A Brief is a record in one line.
type Brief struct {
	ID      string        `json:"id"`
	Proof   journal.Proof `json:"proofKind"`
	Summary string        `json:"summary"`
}

// Newest lists at most n records, oldest first, and counts the ones before them.
func (x *Index) Newest(n int) (briefs []Brief, earlier int) {
	earlier = max(len(x.entries)-n, 0)
	briefs = []Brief{}
	for _, e := range x.entries[earlier:] {
		briefs = append(briefs, Brief{ID(e.number), e.proof, e.summary})
	}
	return briefs, earlier
}

// An Item is a record as a model reads it.
type Item struct {
	ID       string          `json:"id"`
	Proof    journal.Proof   `json:"proofKind"`
	Tool     string          `json:"tool,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	ExitCode *int            `json:"exitCode,omitempty"`
	IsError  bool            `json:"isError,omitempty"`
	Stale    bool            `json:"stale,omitempty"`
	Pinned   bool            `json:"pinned,omitempty"`
	// InFreshCopy means that the command ran in a copy that held only what a commit would.
	InFreshCopy bool   `json:"inFreshCopy,omitempty"`
	Content     string `json:"content"`

	Number int `json:"-"`
	// Command is the shell line whose result this is, if any, and Ran is when it ended.
	Command string    `json:"-"`
	Ran     time.Time `json:"-"`
}

// Item reads the record with the given id. It returns nil if there is none.
func (x *Index) Item(id string) (*Item, error) {
	if place, found := x.baselinePlace(id); found {
		return x.itemAt(place)
	}
	i, found := x.find(id)
	if !found {
		return nil, nil
	}
	return x.item(i)
}

func (x *Index) item(i int) (*Item, error) { return x.itemAt(x.entries[i].place) }

func (x *Index) itemAt(place journal.Place) (*Item, error) {
	r, err := x.Read(place)
	if err != nil {
		return nil, err
	}
	item := &Item{ID: IDOf(r), Number: r.Evidence, Proof: cmp.Or(r.Proof, journal.ExternalFact)}
	if o := r.Outcome; o != nil {
		item.Tool, item.Args, item.ExitCode, item.IsError, item.Pinned = o.Tool, o.Args, o.ExitCode, o.IsError, o.Pinned
		item.InFreshCopy, item.Command = o.InFreshCopy, o.Command
		if o.Command != "" {
			item.Ran = r.At
		}
	}
	item.Content = plain.Cut(r.Text, maxRecordBytes-len(item.Args))
	return item, nil
}
