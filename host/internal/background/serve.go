package background

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/session"
)

// QuotaWait is how long a background session waits for a quota whose server says when it resets.
const QuotaWait = 24 * time.Hour

// Options describe the process of a background session.
type Options struct {
	// Trust says whether --trust was given.
	Trust bool
	// MaxWallTime is 0 for no limit.
	MaxWallTime time.Duration
	// Receipt, if not nil, is given the Goal's receipt when the process ends.
	Receipt func(markdown string) error
}

// Serve is the process of a background session. It returns once the session has nothing to do and nobody is
// connected, or ctx is done. A running Goal is paused first.
func Serve(ctx context.Context, with session.Options, o Options) error {
	home := with.Settings.Home
	var listening atomic.Pointer[remote.Server]
	// A dialog waits for somebody to attach. The model is offered questions only while somebody is.
	with.Person = person.Abilities{CanPermit: true, CanAsk: true, CanApprove: true, Attended: func() bool {
		_, people := listening.Load().Clients()
		return people > 0
	}}
	with.Listen = func(s *session.Session) (session.Listener, error) {
		server, err := remote.Listen(home, s)
		listening.Store(server)
		return server, err
	}
	with.MustListen = true
	s, err := session.Open(with)
	if err != nil {
		return err
	}
	p := &process{Options: o, home: home, session: s, server: listening.Load()}
	fmt.Println(readyMark + s.Info().ID)
	err = letGoOfOutput()
	if err == nil {
		p.run(ctx)
	}

	var draining sync.WaitGroup
	draining.Go(func() {
		// The clients have readers of their own, so nobody needs these.
		for range s.Events() {
		}
	})
	defer draining.Wait()
	defer s.Close()
	if o.Receipt == nil {
		return err
	}
	receipt, lost := s.Report(context.WithoutCancel(ctx))
	return errors.Join(err, lost, o.Receipt(receipt))
}

// letGoOfOutput comes before the starter stops reading, after which a write would fail.
func letGoOfOutput() error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return errors.Join(unix.Dup2(int(null.Fd()), unix.Stdout), unix.Dup2(int(null.Fd()), unix.Stderr))
}

type process struct {
	Options
	home    string
	session *session.Session
	server  *remote.Server
	stored  Choices
}

func (p *process) run(ctx context.Context) {
	// The starter closes the input once it has connected. The read cannot be cancelled, and ends with the process.
	starting := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // Any end of the input means the same.
		close(starting)
	}()
	var outOfTime <-chan time.Time
	if p.MaxWallTime > 0 {
		outOfTime = time.After(p.MaxWallTime)
	}
	defer p.storeChoices() // The loop may end before it has read the last events.
	attended := false
	for signalled, starter := ctx.Done(), starting; ; {
		// The clients are counted first: with none, nobody can start work after the session was found idle.
		clients, people := p.server.Clients()
		if attended && people == 0 {
			p.session.DeclineCommandQuestions()
		}
		attended = people > 0
		unwanted := starter == nil && clients == 0
		if (unwanted || signalled == nil) && !p.session.Now().Busy {
			return
		}
		select {
		case e := <-p.session.Events():
			if _, streaming := e.(event.Text); !streaming {
				p.storeChoices()
			}
		case <-starter:
			starter = nil
		case <-p.server.Left():
		case <-outOfTime:
			p.session.Interrupt(goal.SessionLimit, fmt.Sprintf("Stopped at --max-wall-time %s.", p.MaxWallTime))
		case <-signalled:
			signalled = nil
			p.session.Interrupt(goal.Interrupted, "qed was stopped by a signal.")
		}
	}
}

// storeChoices is called often, since any command may have changed the model or the mode.
func (p *process) storeChoices() {
	info := p.session.Info()
	now := Choices{Model: info.Model, Mode: string(info.Mode), Effort: info.Effort, Trust: p.Trust}
	// A session that has stored nothing cannot be started again.
	if now != p.stored && journal.Held(p.home, info.ID) && now.store(p.home, info.ID) == nil {
		p.stored = now
	}
}
