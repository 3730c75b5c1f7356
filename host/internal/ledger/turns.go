package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workspace"
)

// A Turn is one that /rewind can take back.
type Turn struct {
	// Title is the start of the user's message, or says what else began the turn.
	Title string
	// Files is nil if the turn made no call that could change a file.
	Files *Snapshot

	// records counts the conversation's records before the turn.
	records       int
	goalInHistory bool
}

// A Snapshot is the workspace before a turn's first change, or why that could not be kept.
type Snapshot struct {
	stored  json.RawMessage
	missing string
}

// Open does no I/O.
func (s *Snapshot) Open(home, dir string) (*workspace.Snapshot, error) {
	var b workspace.Baseline
	if json.Unmarshal(s.stored, &b) != nil {
		return nil, errors.New(cmp.Or(s.missing, "the record of the snapshot is damaged"))
	}
	return workspace.Open(home, dir, b), nil
}

// turns is the way by which the conversation came to be as it is, less what has been taken back.
// It holds only places in the journal, so that what a compaction has dropped takes no memory.
type turns struct {
	conversation []journal.Place
	begun        []Turn
	// first and latest are of the whole session, whatever has been taken back.
	first, latest *Snapshot
	// rewound means that the history still holds turns that have been taken back.
	rewound bool
}

// Turns lists the turns that can be taken back, the oldest first.
func (l *Ledger) Turns() []Turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.turns.begun)
}

// Snapshots returns the session's first snapshot and its latest. Both are nil until a turn may have changed a file.
func (l *Ledger) Snapshots() (first, latest *Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.turns.first, l.turns.latest
}

// Rewind takes the last n turns out of the conversation. The journal and the transcript keep them.
func (l *Ledger) Rewind(n int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.append(&journal.Record{Kind: journal.Rewind, Turns: n}); err != nil {
		return err
	}
	return l.restoreHistory()
}

// trackTurns comes before the other views take r in, since a Turn holds what they were before it.
func (l *Ledger) trackTurns(r *journal.Record) {
	t := &l.turns
	if r.BeginsTurn {
		t.begun = append(t.begun, Turn{Title: titleOf(r), records: len(t.conversation), goalInHistory: l.view.GoalInHistory})
	}
	// A turn in which a skill changed files before the model was asked is still known by what the user typed.
	if last := len(t.begun) - 1; last >= 0 && r.Kind == journal.User && !r.NotInConversation && t.begun[last].records == len(t.conversation) {
		t.begun[last].Title = titleOf(r)
	}
	switch r.Kind {
	case journal.User, journal.Prompt, journal.Assistant, journal.Result, journal.Note, journal.Reset:
		if !r.NotInConversation {
			t.conversation = append(t.conversation, r.Place)
		}
	case journal.Snapshot:
		t.latest = &Snapshot{r.Snapshot, r.Text}
		t.first = cmp.Or(t.first, t.latest)
		if len(t.begun) > 0 {
			t.begun[len(t.begun)-1].Files = t.latest
		}
	case journal.Rewind:
		if kept := max(len(t.begun)-r.Turns, 0); kept < len(t.begun) {
			l.view.GoalInHistory = t.begun[kept].goalInHistory
			t.conversation = t.conversation[:t.begun[kept].records]
			t.begun, t.rewound = t.begun[:kept], true
		}
	}
}

func titleOf(r *journal.Record) string {
	const chars = 100
	switch r.Kind {
	case journal.User:
		// A part of the message would keep the whole of it in memory.
		return cmp.Or(strings.Clone(plain.Line(plain.Head(r.Text, 8*chars), chars)), "(an image)")
	case journal.Snapshot:
		return "(the calls of a skill)"
	}
	return "(a turn of the Goal)"
}

// restoreHistory completes the history after a replay or a rewind.
func (l *Ledger) restoreHistory() error {
	if l.turns.rewound {
		history, files := agent.History{}, &tool.Conversation{}
		for _, place := range l.turns.conversation {
			r, err := l.journal.Read(place)
			if err != nil {
				return err
			}
			if isClear(r) {
				files = &tool.Conversation{}
			}
			history.Apply(r)
			files.Saw(r.Seen)
		}
		l.history, l.files, l.turns.rewound = history, files, false
	}
	l.history.LoadImages(l.journal.ReadImage)
	return nil
}
