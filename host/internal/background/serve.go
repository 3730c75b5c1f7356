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
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/receipt"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/session"
)

// QuotaWait is how long a background session waits for a quota whose server says when it resets.
const QuotaWait = 24 * time.Hour

// Options describe the process of a background session.
type Options struct {
	// Trust says whether --trust was given.
	Trust bool
	// MaxWallTime limits each stretch of work. It is 0 for no limit.
	MaxWallTime time.Duration
	// Report is the absolute path of --report, or empty. WriteReport puts a receipt there.
	Report      string
	WriteReport func(markdown string) error
}

// Serve is the process of a background session. It returns once the session has nothing to do and nobody is
// connected, or ctx is done. A running Goal is paused first.
func Serve(ctx context.Context, with session.Options, o Options) error {
	p := &process{Options: o, home: with.Settings.Home}
	// A dialog waits for somebody to attach. The model is offered questions only while somebody is.
	with.Person = person.Abilities{CanPermit: true, CanAsk: true, CanApprove: true, Attended: p.attended}
	with.Listen = func(s *session.Session) (session.Listener, error) {
		server, err := remote.Listen(p.home, source{s, p})
		p.server.Store(server)
		return server, err
	}
	with.MustListen = true
	s, err := session.Open(with)
	if err != nil {
		return err
	}
	defer p.close()
	p.session = s
	id := s.Info().ID
	if before := storedChoices(p.home, id); before.Report == o.Report {
		p.reported = before.Reported
	}
	// The choices are stored before any input is taken, so that no crash leaves a Goal without them.
	p.storeChoices()
	fmt.Println(readyMark + id)
	if err := letGoOfOutput(); err != nil {
		return err
	}
	p.run(ctx)
	p.report(ctx)
	p.storeChoices()
	return nil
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
	server  atomic.Pointer[remote.Server]
	// reported becomes Choices.Reported, and stored is what the file of choices holds.
	reported string
	stored   Choices
	// unreported is the state of the Goal whose receipt could not be written, so that this is said once.
	unreported string
}

// attended reports whether a person is connected. It may be called at any time.
func (p *process) attended() bool {
	server := p.server.Load()
	if server == nil {
		return false
	}
	_, people := server.Clients()
	return people > 0
}

// A source is the session as other processes see it.
type source struct {
	*session.Session
	process *process
}

// Now counts a session that no person keeps open as busy until its process has ended. Whoever waits for it can then
// rely on its receipt being written, its user told and its worktree free.
func (s source) Now() event.Transcript {
	now := s.Session.Now()
	now.Busy = now.Busy || !s.process.attended()
	return now
}

func (p *process) run(ctx context.Context) {
	// The starter closes the input once it has connected. The read cannot be cancelled, and ends with the process.
	starting := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // Any end of the input means the same.
		close(starting)
	}()
	server, attended := p.server.Load(), false
	var outOfTime <-chan time.Time
	for signalled, starter := ctx.Done(), starting; ; {
		// The clients are counted first: with none, nobody can start work after the session was found idle.
		clients, people := server.Clients()
		if attended && people == 0 {
			p.session.DeclineCommandQuestions()
		}
		attended = people > 0
		unwanted := starter == nil && clients == 0
		if (unwanted || signalled == nil) && !p.session.Now().Busy {
			return
		}
		if p.MaxWallTime > 0 && outOfTime == nil && p.session.Now().Busy {
			outOfTime = time.After(p.MaxWallTime)
		}
		select {
		case e := <-p.session.Events():
			if _, idle := e.(event.Idle); idle {
				outOfTime = nil
				p.report(ctx)
			}
			if _, streaming := e.(event.Text); !streaming {
				p.storeChoices()
			}
		case <-starter:
			starter = nil
		case <-server.Left():
		case <-outOfTime:
			p.session.Interrupt(goal.SessionLimit, fmt.Sprintf("Stopped at --max-wall-time %s.", p.MaxWallTime))
		case <-signalled:
			signalled = nil
			p.session.Interrupt(goal.Interrupted, "qed was stopped by a signal.")
		}
	}
}

// report writes the receipt, unless the Goal is as it was at the last one: a look at an old session must not bring
// back a file that the user has removed. A failure is left in the transcript, and the next call tries again.
func (p *process) report(ctx context.Context) {
	state := "no Goal"
	if g := p.session.Goal(); g != nil {
		state = fmt.Sprintf("%s %d %s %d", g.ID, g.Revision, g.Status, g.Time.Used)
	}
	if p.Report == "" || state == p.reported {
		return
	}
	text, lost := p.session.Report(context.WithoutCancel(ctx))
	if lost != nil {
		text = receipt.Missing(lost.Error())
	}
	switch err := p.WriteReport(text); {
	case err != nil && state != p.unreported:
		p.unreported = state
		p.session.Notify(plain.Sentence(err))
	case err == nil && lost == nil:
		p.reported = state
	}
}

// storeChoices is called often, since any command may have changed the model or the mode.
func (p *process) storeChoices() {
	info := p.session.Info()
	now := Choices{
		Model: info.Model, Mode: string(info.Mode), Effort: info.Effort,
		Trust: p.Trust, MaxWallTime: p.MaxWallTime, Report: p.Report, Reported: p.reported,
	}
	if now != p.stored && now.store(p.home, info.ID) == nil {
		p.stored = now
	}
}

func (p *process) close() {
	// A session that has stored nothing cannot be started again.
	if id := p.session.Info().ID; !journal.Held(p.home, id) {
		_ = os.Remove(choicesPath(p.home, id)) // A file that stays is never read.
	}
	var draining sync.WaitGroup
	draining.Go(func() {
		// The clients have readers of their own, so nobody needs these.
		for range p.session.Events() {
		}
	})
	p.session.Close()
	draining.Wait()
}
