package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/refusal"
)

// remembered is how many of the latest inputs are known by their id.
const remembered = 1000

// A posting is what the page sends: a message or a command as it was typed, or the Goals dialog's form.
type posting struct {
	// ID is the page's own. A posting that comes again with it gets the same decision, and is not submitted again.
	ID     string
	Text   string
	Images []event.Image
	Goal   *form
}

// A decision is what the session made of an input. It has no Error if the input was carried out, started or queued.
type decision struct {
	Error string `json:"error,omitempty"`
	// About is the topic of the refusal, if it has one.
	About refusal.Topic `json:"about,omitempty"`
	// Shown means that the transcript has the Error too.
	Shown bool `json:"shown,omitempty"`
	// Returned means that the input was interrupted, and that the transcript shows it as not sent.
	Returned bool `json:"returned,omitempty"`
	// Input is the session's number for what was submitted.
	Input event.InputID `json:"input,omitempty"`
	// Session is the one that the page should go to now, if any.
	Session string `json:"session,omitempty"`
}

func refused(err error) decision {
	return decision{Error: shown(err.Error()), About: refusal.TopicOf(err)}
}

// A delivery is the one submission of a posting.
type delivery struct {
	id       string
	done     chan struct{}
	decision decision
}

// input answers only when the session has decided, so that the page keeps what was typed until then.
func (s *server) input(v *view, r *http.Request) (any, error) {
	var p posting
	if err := s.decode(r, &p); err != nil {
		return nil, err
	}
	if p.ID == "" {
		return nil, errors.New("the input needs an id")
	}
	d, isNew := s.deliveryOf(p.ID)
	if isNew {
		// This outlasts a tab that goes, since the tab may come back for the decision.
		d.decision = s.deliver(v, p)
		close(d.done)
	}
	select {
	case <-d.done:
		return d.decision, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (s *server) deliveryOf(id string) (d *delivery, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.deliveries, func(d *delivery) bool { return d.id == id }); i >= 0 {
		return s.deliveries[i], false
	}
	d = &delivery{id: id, done: make(chan struct{})}
	s.deliveries = append(s.deliveries[max(len(s.deliveries)-remembered, 0):], d)
	return d, true
}

func (s *server) deliver(v *view, p posting) decision {
	switch {
	case p.Goal != nil:
		return s.deliverForm(v, *p.Goal)
	case strings.TrimSpace(p.Text) == "" && len(p.Images) == 0:
		// A page that was reloaded asks in this way after an input of its own, which then can no longer arrive late.
		return decision{Error: "The page was left before it had arrived."}
	case s.quits(p.Text):
		return decision{}
	}
	return v.submit(event.Input{Text: p.Text, Images: p.Images, CanSwitch: true}, fate.inSight)
}

// quits stops the server if text asks for that.
func (s *server) quits(text string) bool {
	asked := strings.EqualFold(strings.TrimSpace(text), "/quit")
	if asked {
		s.stop(errQuit)
	}
	return asked
}

func (s *server) deliverForm(v *view, f form) decision {
	in, err := f.input()
	if err != nil {
		return refused(err)
	}
	name := strings.TrimSpace(f.Worktree)
	if name == "" {
		return v.submit(in, func(f fate) bool { return f.taken })
	}
	started, err := s.start(v, "--worktree="+name)
	if err != nil {
		return refused(refusal.About("--worktree", err))
	}
	defer s.release(started)
	in.Expects = nil
	d := started.submit(in, fate.inSight)
	if d.Error == "" {
		d.Session = started.session.Info().ID
	}
	return d
}

// submit waits until the input's fate is settled, or the session has ended.
func (v *view) submit(in event.Input, settled func(fate) bool) decision {
	id := v.session.Submit(in)
	for {
		f, closed, changed := v.board.fateOf(id)
		switch {
		case settled(f):
			f.Input = id
			return f.decision
		case id == 0 || closed:
			return decision{Error: "The session has ended, so that was not sent."}
		}
		<-changed
	}
}

// A fate is how far an input has come.
type fate struct {
	decision
	// taken means that the session has decided. Before that an input waits if it is queued, or has asked a question.
	taken, waits bool
}

// inSight reports whether the page shows the input by now, so that its sender need not.
func (f fate) inSight() bool { return f.taken || f.waits }

func (b *board) fateOf(id event.InputID) (f fate, closed bool, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fates[id], b.closed, b.changed
}

// follow notes what an event says about an input. It needs b.mu.
func (b *board) follow(news event.Event) {
	note := func(id event.InputID, change func(*fate)) {
		if f := b.fates[id]; id != 0 && !f.taken {
			change(&f)
			b.fates[id] = f
			delete(b.fates, id-remembered)
		}
	}
	switch e := news.(type) {
	case event.Said:
		if e.Command {
			b.command = e.Input
		}
		note(e.Input, func(f *fate) { f.waits = f.waits || e.Queued })
	case event.Dialog:
		note(b.command, func(f *fate) { f.waits = true })
	case event.Failed:
		note(e.Input, func(f *fate) { f.decision = decision{Error: explain(e), About: e.About, Shown: true} })
	case event.Switch:
		b.switched = &switchTo{Input: e.Input, Session: e.Session}
	case event.Returned:
		note(e.Input, func(f *fate) { f.taken, f.Returned = true, true })
	case event.Taken:
		note(e.Input, func(f *fate) {
			f.taken = true
			// The task has its place in the transcript, even if it has failed already.
			if e.Task {
				f.decision = decision{}
			}
		})
	}
}
