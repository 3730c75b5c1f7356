// Package ledger is a session's journal and the views of it: the Goal, the conversation, the evidence and the
// transcript. One lock makes writing a record, updating the views and telling the readers a single step.
// It starts no work and asks nobody.
package ledger

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/plugins/provider"
)

// Options say which journal to open.
type Options struct {
	Home, Workspace string
	// Resume names a stored session. Without it a new one begins.
	Resume string
	// ReadOnly opens a session that another process may be writing.
	ReadOnly bool
}

// A View is what the journal comes to at one moment. It may be read while the ledger goes on.
type View struct {
	State    goal.State
	Evidence evidence.Index
	// Baseline is the latest Goal's, or nil.
	Baseline *baseline.Baseline
	Skills   Skills
	// earlier are the Goals that have been replaced or cleared, the oldest first.
	earlier []Entry
	// Setting is the line of a Goal that is being set, or was when the last process ended.
	Setting *goal.Line
	// GoalChanges counts the stored changes of the Goal.
	GoalChanges int
	// GoalInHistory means that the model may think a Goal unfinished, having heard nothing of its end.
	GoalInHistory bool
	// LastInput is the newest input of the process that wrote the journal before this one.
	LastInput event.InputID
	// Usage, Cost and Turns count from when the ledger was opened.
	Usage provider.Usage
	Cost  goal.Cost
	Turns int
}

// A Ledger is safe for concurrent use. Its lock is never held while waiting for a model, a command or a person.
type Ledger struct {
	readOnly bool

	mu      sync.Mutex
	journal *journal.Journal
	view    View
	history agent.History
	files   *tool.Conversation
	turns   turns
	transcript
	// unsettled is the end of the last command, until files are sure to be stamped later than that.
	unsettled time.Time
	// unstoredPins wait for the first record, since a glance must leave no session behind.
	unstoredPins []byte
}

// Open begins a journal, or replays a stored one.
func Open(o Options) (*Ledger, error) {
	l := &Ledger{files: &tool.Conversation{}, readOnly: o.ReadOnly}
	l.readers = map[*event.Reader]bool{}
	var err error
	if o.Resume != "" {
		err = l.replay(o)
	} else {
		l.journal = journal.New(o.Home, o.Workspace)
	}
	if errors.Is(err, journal.ErrNotFound) || errors.Is(err, journal.ErrBusy) {
		err = refusal.Of(err)
	}
	if err != nil {
		return nil, err
	}
	l.view.Evidence.Read = l.journal.Read
	return l, nil
}

func (l *Ledger) replay(o Options) error {
	id, err := journal.Find(o.Home, o.Resume)
	if err != nil {
		return err
	}
	// Only a reader gets past checkWorkspace with such a session.
	removed := o.ReadOnly && worktree.IsRemoved(o.Home, journal.WorkspaceOf(o.Home, id))
	l.journal, err = journal.Open(o.Home, id, o.ReadOnly, func(r *journal.Record) {
		l.apply(r)
		l.view.State.Goal = r.After(l.view.State.Goal)
		l.restoreInputs(r)
		l.files.Saw(r.Seen)
		switch {
		case r.Baseline == nil:
		case removed:
			l.view.Baseline = baseline.OfRemovedWorktree()
		default:
			l.view.Baseline = baseline.Read(o.Home, o.Workspace, r.Baseline)
		}
	})
	if err != nil {
		return err
	}
	l.view.State = goal.Restored(l.view.State.Goal)
	if err = l.checkWorkspace(o); err == nil {
		err = l.restoreHistory()
	}
	if err != nil {
		return errors.Join(err, l.journal.Close())
	}
	return nil
}

// checkWorkspace refuses a stored session that cannot go on in o's workspace.
func (l *Ledger) checkWorkspace(o Options) error {
	was := l.journal.Workspace
	if was == o.Workspace {
		return nil
	}
	if !o.ReadOnly && worktree.IsRemoved(o.Home, was) {
		name := worktree.Locate(o.Home, was).Worktree.Name
		return refusal.New("the worktree of session %s has been removed; --worktree %s makes it again", l.ID(), name)
	}
	// A session follows its project if that has moved, but its checks must never run in another one.
	if _, err := os.Stat(was); err == nil {
		return refusal.New("session %s belongs to %s; resume it from there", l.ID(), was)
	}
	return nil
}

// ID names the session.
func (l *Ledger) ID() string { return l.journal.ID }

// Hide keeps secrets out of the file, and of what Mask returns, from now on.
func (l *Ledger) Hide(secrets ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, secret := range secrets {
		l.journal.Hide(secret)
	}
}

// Mask returns text with the secrets replaced, as the file would have it.
func (l *Ledger) Mask(text string) string {
	l.mu.Lock()
	mask := l.journal.Masker()
	l.mu.Unlock()
	return mask(text)
}

// Files is what the working model has seen of the files. Only clearing the conversation makes it forget.
func (l *Ledger) Files() *tool.Conversation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.files
}

// View returns the views as they are now.
func (l *Ledger) View() View {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.view
}

// History changes only when the running job saves a record, so that job may read it. Others call Messages.
func (l *Ledger) History() *agent.History { return &l.history }

// Messages returns the conversation as the named provider would get it.
func (l *Ledger) Messages(providerName string) []provider.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history.For(providerName)
}

// CountTurn notes that the working model has had a turn.
func (l *Ledger) CountTurn() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.view.Turns++
}

// Save stores a record of work that began under the Goal with the given id, and then shows the event that stands
// for it, if shown is not nil. Work that began before a Goal was set is no evidence for it, even if it ends later.
func (l *Ledger) Save(r *journal.Record, beganUnder string, shown func() event.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := &l.view
	if g := v.State.Goal; r.Proof != "" && g.IsUnfinished() && g.ID == beganUnder {
		r.Evidence = v.Evidence.Last() + 1
	}
	if b := r.Bill; b != nil {
		v.Usage.Input += b.Input
		v.Usage.Output += b.Output
		v.Usage.Cached += b.Cached
		v.Cost = v.Cost.Plus(b.Cost())
		v.State, _, _ = goal.Step(v.State, b.Event(), now()) // A bill is never refused.
	}
	err := l.append(r)
	if shown != nil {
		l.tell(shown())
	}
	return err
}

// append stores a record of work, after those that have been waiting for one. It needs l.mu.
func (l *Ledger) append(r *journal.Record) error {
	if err := l.storeUnstored(); err != nil {
		return err
	}
	if err := l.storePins(); err != nil {
		return err
	}
	if err := l.write(r); err != nil {
		return err
	}
	l.storing = true
	l.noteStamp(r)
	return nil
}

// write stores one record, and takes it into the views.
func (l *Ledger) write(r *journal.Record) error {
	if r.At.IsZero() {
		r.At = now().UTC()
	}
	if err := l.journal.Append(r); err != nil {
		return err
	}
	l.apply(r)
	return nil
}

// isClear tells the Reset of /clear from that of a compaction, which holds a summary.
func isClear(r *journal.Record) bool { return r.Kind == journal.Reset && r.Text == "" }

// apply keeps the views up to date.
func (l *Ledger) apply(r *journal.Record) {
	l.view.keepEarlier(r)
	l.view.Skills.apply(r)
	l.trackTurns(r)
	l.history.Apply(r)
	l.view.Evidence.Apply(r)
	l.index(r)
	switch {
	case isClear(r):
		l.files = &tool.Conversation{}
	case r.Kind == journal.Setting:
		l.view.Setting = r.Line
	case r.Kind == journal.GoalState:
		l.view.Setting = nil
		l.view.GoalInHistory = true
		l.view.GoalChanges++
	case r.Kind == journal.User && r.Evidence == 0:
		l.view.GoalInHistory = false
	}
}

// noteStamp saves most of the waits of AwaitStamps. On recent Linux, looking at the journal's own stamp makes
// the next one exact, and no file is then stamped earlier than that.
func (l *Ledger) noteStamp(r *journal.Record) {
	if r.Evidence != 0 && r.Outcome != nil && r.Outcome.Command != "" {
		l.unsettled = r.At
	}
	if !l.unsettled.IsZero() && l.journal.Stamp().After(l.unsettled) {
		l.unsettled = time.Time{}
	}
}

// AwaitStamps comes before a call that may write. Staleness compares a command's end with the times of files,
// which lag behind the clock, so a file written too soon after a command would seem older than it.
func (l *Ledger) AwaitStamps() {
	l.mu.Lock()
	end := l.unsettled
	l.mu.Unlock()
	workspace.Settle(end)
}

// Sync waits until the records are on disk.
func (l *Ledger) Sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journal.Sync()
}

// Close gives the session up, and ends the events of every reader.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replaying.Wait()
	if err := errors.Join(l.journal.Sync(), l.journal.Close()); err != nil {
		l.tell(event.Failed{Text: err.Error()})
	}
	l.closed = true
	for reader := range l.readers {
		reader.End()
	}
}
