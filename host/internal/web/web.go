// Package web is the Web Shell: it passes a browser's requests to a session, and the session's events to every open tab.
// It decides nothing about Goals, tools or permissions.
//
// All that a page shows is kept here, so a tab has nothing to lose. Every text in it has been through plain.Safe.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/session"
)

const (
	headerTime = 10 * time.Second
	// partingTime is how long tabs get to hear how things were left.
	partingTime = 2 * time.Second
)

var errQuit = errors.New("the user has left")

type server struct {
	session *session.Session
	door    door
	board   *board
	tabs    atomic.Int32
	stop    context.CancelCauseFunc
}

// Run serves a session until ctx is done or the user quits. A running Goal is paused first.
// The address, with its token, goes to stdout and nowhere else.
func Run(ctx context.Context, o session.Options, listener *net.TCPListener, stdout, stderr io.Writer) (err error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{door: newDoor(listener.Addr().(*net.TCPAddr).Port), board: newBoard(), stop: stop}
	o.Secret = s.door.token
	o.Replay = maxEntries
	o.Person = person.Abilities{CanPermit: true, CanAsk: true, CanApprove: true, Attended: func() bool { return s.tabs.Load() > 0 }}
	if s.session, err = session.Open(o); err != nil {
		return err
	}
	s.board.describe(s.session.Info())
	httpServer := &http.Server{Handler: s.door.guard(s.routes()), ReadHeaderTimeout: headerTime, ErrorLog: log.New(stderr, "qed: ", 0)}
	var relaying, serving sync.WaitGroup
	relaying.Go(s.relay)
	serving.Go(func() { stop(httpServer.Serve(listener)) })
	if _, err := fmt.Fprintln(stdout, s.door.address()); err != nil {
		stop(err)
	} else {
		fmt.Fprintln(stderr, "Open that address in a browser. Ctrl-C stops qed, and pauses a running Goal.")
		s.session.Wake()
	}

	<-running.Done()
	reason := "qed was stopped by a signal."
	if ctx.Err() == nil {
		reason = "You left qed."
		if err = context.Cause(running); errors.Is(err, errQuit) {
			err = nil
		} else {
			reason = "The Web Shell failed."
		}
	}
	s.session.Interrupt(goal.Interrupted, reason)
	s.session.Close()
	relaying.Wait()
	if g := s.session.Goal(); g != nil && g.Status != goal.Complete {
		fmt.Fprintln(stderr, "To come back to this Goal: qed serve --resume", s.session.Info().ID)
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if httpServer.Shutdown(parting) != nil {
		httpServer.Close()
	}
	serving.Wait()
	return err
}

// relay never waits for a tab, so the Goal runs the same with none, or with one that has stopped reading.
func (s *server) relay() {
	for e := range s.session.Events() {
		switch e.(type) {
		case event.Output, event.Idle:
			// A command may have changed the model, the mode or the trust.
			s.board.describe(s.session.Info())
		}
		s.board.change(func() { s.board.show(e) })
	}
	s.board.change(func() { s.board.closed = true })
}
