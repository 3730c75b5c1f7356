package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/tool"
)

// storedTextBytes bounds what the transcript keeps of an output, which may be a patch of many megabytes.
const storedTextBytes = 64 << 10

// A transcript keeps no content in memory: a reader who wants the past gets it from the journal.
type transcript struct {
	// entries are the records that a front end would show. A point is an index into them.
	entries []journal.Place
	// saysInputs is false until the first Shown record. Before that, as in format 1, User records stand for inputs.
	saysInputs bool
	// What is shown stays unstored until this process is storing work too. A glance, or an input that is refused,
	// therefore neither makes a session nor changes one.
	storing   bool
	unstored  event.List
	underWay  event.Transcript
	readers   map[*event.Reader]bool
	replaying sync.WaitGroup
	closed    bool
	// A failed model call is tried again at retryAt. That may be hours away, so a reader who comes late is told too.
	retryAt     time.Time
	retryReason string
}

// Show tells the readers of e, and stores it if it belongs in the transcript and no other record stands for it.
func (l *Ledger) Show(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if kept := toKeep(e); kept != nil && !l.readOnly && !l.closed {
		l.unstored = append(l.unstored, kept)
		if said, ok := e.(event.Said); ok && said.Queued {
			l.storing = true
		}
		if l.storing {
			_ = l.storeUnstored() // The user is shown it all the same, and the next record meets the same fault.
		}
	}
	l.tell(e)
}

// ShowNow tells the readers of e, which describes the present and so has no place in the transcript.
func (l *Ledger) ShowNow(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tell(e)
}

func toKeep(shown event.Event) event.Event {
	switch e := shown.(type) {
	case event.Said:
		// One that waits is kept whole, so that a crash does not lose it.
		if !e.Queued {
			e.Text = plain.Cut(e.Text, storedTextBytes)
		}
		return e
	case event.Output:
		if e.Format == event.Patch && len(e.Text) > storedTextBytes {
			// With its middle left out, a patch would show one file's lines under another's name.
			const note = "\n[The rest of the patch is not stored.]\n"
			e.Text = plain.Head(e.Text, storedTextBytes-len(note)) + note
		}
		e.Text = plain.Cut(e.Text, storedTextBytes)
		return e
	case event.Returned, event.Notice, event.Failed:
		return e
	}
	return nil
}

func (l *Ledger) storeUnstored() error {
	if l.unstored == nil {
		return nil
	}
	err := l.write(&journal.Record{Kind: journal.Shown, Events: plain.JSON(l.unstored)})
	if err == nil {
		l.unstored = nil
	}
	return err
}

// Print shows the answer to a command.
func (l *Ledger) Print(format string, args ...any) {
	l.Show(event.Output{Text: fmt.Sprintf(format, args...), Format: event.Plain})
}

// Notify shows remarks and warnings.
func (l *Ledger) Notify(texts ...string) {
	for _, text := range texts {
		l.Show(event.Notice{Text: text})
	}
}

// Fail shows err, unless it is nil or only says that the work was cancelled. The input may be zero.
func (l *Ledger) Fail(input event.InputID, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		l.Show(event.Failed{Input: input, Text: err.Error(), Refused: refusal.Is(err), About: refusal.TopicOf(err)})
	}
}

func (t *transcript) tell(e event.Event) {
	t.underWay.Apply(e)
	switch e := e.(type) {
	case event.Waiting:
		t.retryAt, t.retryReason = time.Now().Add(e.Delay), e.Reason
	case event.Text, event.Step, event.Idle:
		t.retryAt = time.Time{}
	}
	for reader := range t.readers {
		reader.Send(e)
	}
}

func (t *transcript) index(r *journal.Record) {
	t.saysInputs = t.saysInputs || r.Kind == journal.Shown
	isInput := r.Kind == journal.User && !r.NotInConversation && !t.saysInputs
	isAnswer := r.Kind == journal.Assistant && r.Text != ""
	if isInput || isAnswer || r.Kind == journal.Shown || r.Kind == journal.Result || r.Carded {
		t.entries = append(t.entries, r.Place)
	}
}

// restoreInputs finds the newest input of a stored session, and those that were still queued when it ended.
func (l *Ledger) restoreInputs(r *journal.Record) {
	if r.Kind != journal.Shown {
		return
	}
	for _, e := range eventsOf(r) {
		l.underWay.Apply(e)
		if said, ok := e.(event.Said); ok {
			l.view.LastInput = max(l.view.LastInput, said.Input)
		}
	}
}

// UnderWay returns what is going on.
func (l *Ledger) UnderWay() event.Transcript {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.underWay
}

// ReturnQueued hands back the inputs that were waiting when the last process died.
func (l *Ledger) ReturnQueued() {
	for _, said := range l.UnderWay().Queued {
		l.Show(event.Returned{Input: said.Input, Text: said.Text})
	}
}

// Last is the point from which Follow replays the last n entries.
func Last(n int) int {
	if n == 0 {
		return math.MaxInt
	}
	return -n
}

// Follow returns the events from a point of the transcript on, until ctx is done or the ledger is closed.
// A point below zero counts back from the present. First comes Earlier, then what is under way, then the news.
func (l *Ledger) Follow(ctx context.Context, from int) <-chan event.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		none := make(chan event.Event)
		close(none)
		return none
	}
	to := len(l.entries)
	if from < 0 {
		from += to
	}
	from = min(max(from, 0), to)
	places, unstored := l.entries[from:to], slices.Clone(l.unstored)
	l.replaying.Add(1)
	reader, events := event.NewReader(ctx, func() event.Event {
		defer l.replaying.Done()
		return event.Earlier{Events: withoutQueued(append(l.readEntries(places), unstored...)), From: from, To: to}
	})
	if state := l.view.State; state.Running() {
		reader.Send(event.GoalChanged{Goal: state.Goal, Activity: activity(state)})
	}
	if left := time.Until(l.retryAt); left > 0 {
		reader.Send(event.Waiting{Reason: l.retryReason, Delay: left})
	}
	reader.Send(l.underWay.UnderWay()...)
	l.readers[reader] = true
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.readers, reader)
	})
	return events
}

func (l *Ledger) readEntries(places []journal.Place) (events event.List) {
	for _, place := range places {
		r, err := l.journal.Read(place)
		if err != nil {
			return append(events, event.Failed{Text: "The rest of the transcript cannot be read: " + err.Error()})
		}
		events = append(events, eventsOf(r)...)
	}
	return events
}

// withoutQueued leaves out the queueing of inputs. One that still waits is under way, and any other has a later entry.
func withoutQueued(events event.List) event.List {
	return slices.DeleteFunc(events, func(e event.Event) bool {
		said, _ := e.(event.Said)
		returned, _ := e.(event.Returned)
		return said.Queued || returned.PassedOn
	})
}

// eventsOf returns the events that told of an entry when it was new.
func eventsOf(r *journal.Record) (events event.List) {
	switch r.Kind {
	case journal.Shown:
		_ = json.Unmarshal(r.Events, &events) // What is only for display is not worth refusing a session for.
	case journal.User:
		events = append(events, event.Said{Text: r.Text})
	case journal.Assistant:
		events = append(events, event.Text{Text: r.Text}, event.Step{Text: r.Text})
	case journal.GoalState:
		events = append(events, event.GoalChanged{Goal: r.Goal, Activity: event.Resting, Card: new(r.Goal.Card())})
	case journal.Result:
		o := r.Outcome
		call := event.ToolStarted{ID: o.CallID, Name: o.Tool, Title: cmp.Or(o.Title, o.Command), Args: o.Args, Kind: permit.Kind(o.Kind), By: o.By}
		result := tool.Result{Output: cmp.Or(o.Shown, r.Text), ExitCode: o.ExitCode, IsError: o.IsError, Diff: o.Diff, TimedOut: o.TimedOut}
		events = append(events, call, event.ToolEnded{
			ToolStarted: call, Result: result, Content: agent.Content(r), Evidence: evidence.IDOf(r), Denied: o.Denied, Took: o.Took,
		})
	}
	return events
}
