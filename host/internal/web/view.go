package web

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/background"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/remote"
)

// lingerTime keeps a session attached while a tab reloads, or moves to a session that has just been started.
const lingerTime = 10 * time.Second

var hello = remote.Hello{Person: true, Replay: maxEntries}

// A view is a session and the board that shows it. The session is the server's own, or one in another process.
type view struct {
	session event.Session
	board   *board
	tabs    atomic.Int32
	// users counts the requests that use an attached session, and leaving runs while there are none.
	// Both need the server's mutex.
	users   int
	leaving *time.Timer
}

// relay never waits for a tab, so the Goal runs the same with none, or with one that has stopped reading.
func (v *view) relay() {
	for e := range v.session.Events() {
		switch e.(type) {
		case event.Output, event.Taken, event.Idle:
			// A command may have changed the model, the mode or the trust.
			v.board.describe(v.session.Info())
		}
		v.board.change(func() { v.board.show(e) })
	}
	v.board.change(func() { v.board.closed = true })
}

// viewFor returns the session that a request names, or else the server's own. The caller must release it.
func (s *server) viewFor(r *http.Request) (*view, error) {
	id := r.URL.Query().Get("session")
	if id == "" {
		return s.own, nil
	}
	if v := s.borrow(id); v != nil {
		return v, nil
	}
	id, err := journal.Find(s.settings.Home, id)
	if err != nil {
		return nil, missing{err}
	}
	if v := s.borrow(id); v != nil {
		return v, nil
	}
	// A stopped session keeps its own model and mode, so that opening one grants it nothing new.
	client, err := background.Connect(r.Context(), id, s.launch(nil))
	if err != nil {
		return nil, conflict{err}
	}
	return s.attach(client)
}

// start runs a new session in the background, with the model and the mode of the one that the user is looking at.
func (s *server) start(like *view, args ...string) (*view, error) {
	info := like.session.Info()
	choices := background.Choices{Model: info.Model, Mode: string(info.Mode), Effort: info.Effort}
	client, err := background.Start(s.launch(append(choices.Args(), args...)))
	if err != nil {
		return nil, err
	}
	return s.attach(client)
}

// newSession starts a session for the tab to go to. If it stays empty, it ends when the tab leaves.
func (s *server) newSession(like *view, _ *http.Request) (any, error) {
	started, err := s.start(like)
	if err != nil {
		return nil, conflict{err}
	}
	defer s.release(started)
	return decision{Session: started.session.Info().ID}, nil
}

func (s *server) launch(args []string) background.Launch {
	if s.trust {
		args = append(args, "--trust")
	}
	return background.Launch{Home: s.settings.Home, Dir: s.settings.Workspace, Args: args, Hello: hello}
}

// borrow returns nil unless the session is the server's own or is attached.
func (s *server) borrow(id string) *view {
	if id == s.own.session.Info().ID {
		return s.own
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.attached[id]
	if v != nil {
		v.users++
	}
	return v
}

// attach takes a client over, and returns its view as borrowed.
func (s *server) attach(client *remote.Client) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := client.Info().ID
	if s.attached == nil {
		client.Leave()
		return nil, conflict{errors.New("qed is stopping")}
	}
	// Two tabs may have opened the session at once.
	if v := s.attached[id]; v != nil {
		client.Leave()
		v.users++
		return v, nil
	}
	v := &view{session: client, board: newBoard(), users: 1}
	v.board.describe(client.Info())
	s.attached[id] = v
	s.relaying.Go(func() {
		v.relay()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.detach(v)
	})
	return v, nil
}

func (s *server) release(v *view) {
	if v == s.own {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v.users--
	if v.leaving != nil {
		v.leaving.Stop()
	}
	v.leaving = time.AfterFunc(lingerTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if v.users == 0 {
			s.detach(v)
		}
	})
}

// detach leaves the session running. It needs s.mu.
func (s *server) detach(v *view) {
	if id := v.session.Info().ID; s.attached[id] == v {
		delete(s.attached, id)
	}
	v.session.Close()
}

func (s *server) stopping() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attached == nil
}

// detachAll also refuses every session that would be attached after it.
func (s *server) detachAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.attached {
		s.detach(v)
	}
	s.attached = nil
}
