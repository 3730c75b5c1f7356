// Package web is the Web Shell: it passes a browser's requests to a session, and the session's events to every open tab.
// It serves one session of its own, and attaches to the project's others. It decides nothing about Goals, tools or
// permissions.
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
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/settings"
)

const (
	headerTime = 10 * time.Second
	// partingTime is how long tabs get to hear how things were left.
	partingTime = 2 * time.Second
)

var errQuit = errors.New("the user has left")

// Options say what to serve.
type Options struct {
	Session session.Options
	// Trust says whether --trust was given. It then holds for the sessions that are started from the page too.
	Trust bool
}

type server struct {
	settings *settings.Settings
	trust    bool
	door     door
	own      *view
	list     *list
	// mask hides the keys in a text that is to be stored.
	mask     func(string) string
	stop     context.CancelCauseFunc
	relaying sync.WaitGroup
	// storing keeps a draft that is slow to reach the disk from replacing a later one.
	storing sync.Mutex

	mu sync.Mutex
	// attached holds the sessions of other processes by their id. It is nil once the server is stopping.
	attached   map[string]*view
	deliveries []*delivery
}

// Run serves a session until ctx is done or the user quits. Its Goal is paused first, and other sessions run on.
// The address, with its token, goes to stdout and nowhere else.
func Run(ctx context.Context, o Options, listener *net.TCPListener, stdout, stderr io.Writer) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s, err := open(o, newDoor(listener.Addr().(*net.TCPAddr).Port), stop)
	if err != nil {
		return err
	}
	own := s.own.session
	httpServer := &http.Server{Handler: s.door.guard(s.routes()), ReadHeaderTimeout: headerTime, ErrorLog: log.New(stderr, "qed: ", 0)}
	var serving sync.WaitGroup
	s.relaying.Go(s.own.relay)
	serving.Go(func() { s.list.watch(running) })
	serving.Go(func() { stop(httpServer.Serve(listener)) })
	if _, err := fmt.Fprintln(stdout, s.door.address()); err != nil {
		stop(err)
	} else {
		fmt.Fprintln(stderr, "Open that address in a browser. Ctrl-C stops qed, and pauses a running Goal.")
		own.Wake()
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
	own.Interrupt(goal.Interrupted, reason)
	own.Close()
	s.detachAll()
	s.relaying.Wait()
	if g := own.Goal(); g != nil && g.Status != goal.Complete {
		fmt.Fprintln(stderr, "To come back to this Goal: qed serve --resume", own.Info().ID)
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if httpServer.Shutdown(parting) != nil {
		httpServer.Close()
	}
	serving.Wait()
	return err
}

func open(o Options, d door, stop context.CancelCauseFunc) (*server, error) {
	own := &view{board: newBoard()}
	with := o.Session
	with.Secret, with.Replay = d.token, maxEntries
	with.Person = person.Abilities{CanPermit: true, CanAsk: true, CanApprove: true, Attended: func() bool { return own.tabs.Load() > 0 }}
	opened, err := session.Open(with)
	if err != nil {
		return nil, err
	}
	own.session = opened
	own.board.describe(opened.Info())
	return &server{
		settings: with.Settings, trust: o.Trust, door: d, own: own, stop: stop, attached: map[string]*view{},
		list: newList(with.Settings, opened.Info().ID), mask: opened.Mask,
	}, nil
}
