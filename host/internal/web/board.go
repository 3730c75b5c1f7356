package web

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

// Past either limit the oldest entries go. The journal still has them.
const (
	maxEntries = 2000
	maxBytes   = 8 << 20
)

// A board is all that a page shows: finished entries, which never change, and what is under way now.
// Tabs read it at their own pace, so nothing queues for one that is slow.
type board struct {
	mu sync.Mutex
	// changed is closed, and replaced, by every change.
	changed chan struct{}
	entries []json.RawMessage
	// first is the number of entries[0], and so the count of those that have gone.
	first, size int
	transcript  event.Transcript
	info        event.Info
	// dialog is the transcript's, as the page shows it.
	dialog *dialog
	// answer is what the model is writing. Unlike the transcript's it keeps its start, so the text stays in its place.
	answer strings.Builder
	// terms are those of the Goal, as the transcript last showed them in full.
	terms   terms
	outputs []checkOutput
	// fates are those of the latest inputs, and command is the latest command.
	fates    map[event.InputID]fate
	command  event.InputID
	switched *switchTo
	closed   bool
}

// present is what is under way.
type present struct {
	Session   string         `json:"session"`
	Workspace string         `json:"workspace"`
	Model     string         `json:"model"`
	Mode      string         `json:"mode"`
	Trusted   bool           `json:"trusted"`
	Goal      *goalView      `json:"goal"`
	Activity  event.Activity `json:"activity"`
	// Held means that the Goal is active but that nothing runs, as after a crash.
	Held   bool   `json:"held"`
	Busy   bool   `json:"busy"`
	Answer string `json:"answer"`
	// Nodes are the Answer as Markdown.
	Nodes   []node   `json:"nodes,omitempty"`
	Thought string   `json:"thought"`
	Running []call   `json:"running,omitempty"`
	Queued  []string `json:"queued,omitempty"`
	// Dialog is the id of the one that waits, or empty.
	Dialog string `json:"dialog"`
	Closed bool   `json:"closed"`
	// Reopenable means that the session's process has ended, and that the server goes on.
	Reopenable bool `json:"reopenable"`
	// Switch is the latest input that asked for another session. The tab that sent it goes there.
	Switch *switchTo `json:"switch,omitempty"`
}

type switchTo struct {
	Input event.InputID `json:"input"`
	// Session is empty for a new one.
	Session string `json:"session"`
}

// A frame brings a tab up to date.
type frame struct {
	// First is the number of the oldest entry kept, and From that of Entries[0].
	First   int               `json:"first"`
	From    int               `json:"from"`
	Entries []json.RawMessage `json:"entries,omitempty"`
	Now     present           `json:"now"`
	// Dialog comes once, since it may be large.
	Dialog *dialog `json:"dialog,omitempty"`
	// Sessions come when they have changed, to a tab that asked for the list.
	Sessions []listing `json:"sessions,omitempty"`
}

func newBoard() *board { return &board{changed: make(chan struct{}), fates: map[event.InputID]fate{}} }

func (b *board) change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
	close(b.changed)
	b.changed = make(chan struct{})
}

// add needs b.mu.
func (b *board) add(e entry) {
	encoded := plain.JSON(e)
	b.entries, b.size = append(b.entries, encoded), b.size+len(encoded)
	for len(b.entries) > maxEntries || b.size > maxBytes && len(b.entries) > 1 {
		b.size -= len(b.entries[0])
		b.entries[0] = nil
		b.entries, b.first = b.entries[1:], b.first+1
	}
}

// after returns the frame that follows last, and a channel that is closed when there is another.
func (b *board) after(last frame) (frame, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := frame{First: b.first, From: max(last.From+len(last.Entries), b.first), Now: b.present()}
	f.Entries = slices.Clone(b.entries[f.From-b.first:])
	if b.dialog != nil {
		f.Now.Dialog = b.dialog.ID
		if f.Now.Dialog != last.Now.Dialog {
			f.Dialog = b.dialog
		}
	}
	return f, b.changed
}

// present needs b.mu.
func (b *board) present() present {
	t := b.transcript
	now := present{
		Workspace: plain.Safe(b.info.Workspace), Model: plain.Safe(b.info.Model), Mode: string(b.info.Mode), Trusted: b.info.Trusted,
		Activity: t.Activity, Busy: t.Busy, Answer: plain.Safe(b.answer.String()), Thought: plain.Safe(t.Thought), Closed: b.closed,
		Session: b.info.ID, Switch: b.switched, Held: t.Status == goal.Active && t.Activity == event.Resting,
	}
	for _, running := range t.Running {
		now.Running = append(now.Running, started(running))
	}
	for _, queued := range t.Queued {
		now.Queued = append(now.Queued, excerpt(queued.Text))
	}
	return now
}

// complete adds what takes too long to be done under the board's lock.
func (p *present) complete(g *goal.Goal) {
	p.Goal = viewOf(g)
	p.Held = p.Held && g != nil && g.Status == goal.Active
	if p.Answer != "" {
		p.Nodes = markdown(p.Answer)
	}
}

func (b *board) describe(info event.Info) { b.change(func() { b.info = info }) }
