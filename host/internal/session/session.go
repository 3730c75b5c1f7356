// Package session decides what runs when. One goroutine takes each input and each result in turn, has goal.Step
// decide through the ledger, and starts or cancels the job that this calls for. The work itself is done by the
// packages below, none of which can reach a Session. The session never knows which front ends it has.
package session

import (
	"context"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/notify"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/workdir"
)

// Options say which session to open, and with what.
type Options struct {
	project.Options
	// Resume names a stored session. Without it a new one begins.
	Resume string
	// ReadOnly opens a session that another process may be writing. See [command.ReadsOnly].
	ReadOnly bool
	// Replay is how many of a restored transcript's last entries the session's Events open with.
	Replay int
	Person person.Abilities
	// Notices are shown first.
	Notices []string
	// Secret, like the providers' keys, is kept out of the journal and of what commands print.
	Secret string
	// Listen, if not nil, lets front ends in other processes reach the session. Its failure is only a notice,
	// unless MustListen is set.
	Listen     func(*Session) (Listener, error)
	MustListen bool
}

// A Listener lets other front ends in. It stops admitting while the session is still held, and is closed after it.
type Listener interface {
	StopAdmitting()
	Close()
}

// A Session is an [event.Session] in this process.
type Session struct {
	parts  job.Parts
	events <-chan event.Event
	// requests are run by the session's goroutine, which closes ended when it has run the last one.
	requests chan func()
	ended    chan struct{}
	notifier *notify.Notifier
	listener Listener
	released sync.Once

	// The rest belongs to that goroutine.
	lastInput event.InputID
	// inbox holds the inputs that have not been looked at, and reading is the command that holds them up, or nil.
	inbox   []input
	reading *reading
	// queue holds the tasks that wait for a job. The Goal's state counts them as Queued.
	queue []task
	// newest is the newest job, until it has ended.
	newest *running
	// stopHooks are the runs of on_stop that have not ended.
	stopHooks []*running
	// lastExited is closed once all that has been launched has exited.
	lastExited chan struct{}
	memory     job.Memory
	// attachment is piped input and images for the next automatic turn.
	attachment event.Input
	// backgroundMentioned is how many background commands the user was last told of.
	backgroundMentioned int
	closing, suspended  bool
}

// Open starts a session or restores one. Nothing runs until Submit or Wake.
func Open(o Options) (*Session, error) {
	p, notices, err := project.Open(o.Options)
	if err != nil {
		return nil, err
	}
	c := p.Config()
	l, err := ledger.Open(ledger.Options{Home: c.Home, Workspace: c.Workspace, Resume: o.Resume, ReadOnly: o.ReadOnly})
	if err != nil {
		return nil, err
	}
	l.Hide(append(c.Keys(), o.Secret)...)
	p.Pool.OnKey(func(key string) { l.Hide(key) })
	dir := workdir.Open(p, c.Workspace, l.State, l.Mask)
	if !o.ReadOnly {
		if err = p.LeaseWorktree(); err == nil {
			err = dir.Supports(c.Mode)
		}
		if err != nil {
			l.Fail(0, p.ReleaseWorktree())
			l.Close()
			return nil, err
		}
		l.ReturnQueued()
	}

	notifier := &notify.Notifier{Project: p, SessionID: l.ID(), Workspace: dir.Path, Warn: l.Notify, Mask: l.Mask}
	show := func(e event.Event) {
		l.Show(e)
		// A dialog that no job waits for answers a command, whose user is still there.
		if _, asking := e.(event.Dialog); asking && l.State().Ticket.Kind != "" {
			notifier.Waiting(l.Goal())
		}
	}
	s := &Session{
		notifier:  notifier,
		parts:     job.Parts{Project: p, Dir: dir, Ledger: l, Person: person.New(o.Person, show)},
		events:    l.Follow(context.Background(), ledger.Last(o.Replay)),
		requests:  make(chan func()),
		ended:     make(chan struct{}),
		lastInput: l.View().LastInput,
	}
	l.Notify(o.Notices...)
	l.Notify(notices...)
	if !o.ReadOnly {
		if err := hosttool.OpenPins(s.parts); err != nil {
			s.release()
			return nil, err
		}
		p.StartServers(func(text string) { l.Notify(l.Mask(text)) })
	}
	go s.loop()
	if err := s.listen(o); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) listen(o Options) error {
	if o.Listen == nil || o.ReadOnly {
		return nil
	}
	listener, err := o.Listen(s)
	switch {
	case err == nil:
		s.listener = listener
	case o.MustListen:
		s.Close()
		return err
	default:
		s.parts.Ledger.Notify(plain.Sentence(err))
	}
	return nil
}

// loop is the session's goroutine. It outlasts every job and command, since each reports its end to it.
func (s *Session) loop() {
	defer close(s.ended)
	for !s.closing || s.busy() {
		request := <-s.requests
		request()
	}
}

func (s *Session) busy() bool { return s.newest != nil || s.reading != nil || len(s.stopHooks) > 0 }

// do runs request on the session's goroutine and waits for it. Once the session has ended it does nothing.
func (s *Session) do(request func()) {
	done := make(chan struct{})
	select {
	case s.requests <- func() { request(); close(done) }:
		<-done
	case <-s.ended:
	}
}

// Close stops all work, pausing a running Goal, and gives the session up.
func (s *Session) Close() {
	s.do(func() {
		s.closing = true
		s.interrupt(goal.Pause{Kind: goal.Interrupted, Reason: "qed was closed."})
	})
	s.parts.Person.Leave()
	defer time.AfterFunc(closingTime, func() { s.do(s.cancelStopHooks) }).Stop()
	<-s.ended
	s.released.Do(s.release)
}

// Suspend is Close for a Goal that another process will go on with, and which therefore stays active.
func (s *Session) Suspend() {
	s.do(func() {
		s.closing, s.suspended = true, true
		s.withdrawQueue()
		s.parts.Ledger.Fail(0, s.step(goal.Hold{}))
	})
	s.Close()
}

func (s *Session) release() {
	if s.listener != nil {
		s.listener.StopAdmitting()
		defer s.listener.Close()
	}
	s.parts.Project.Hooks.Close()
	s.parts.Project.Servers.Close()
	s.parts.Dir.Close()
	s.parts.Ledger.Fail(0, s.parts.Project.ReleaseWorktree())
	s.notifier.Wait()
	s.parts.Ledger.Close()
}

// Now returns what is under way.
func (s *Session) Now() (now event.Transcript) {
	s.do(func() {
		now = s.parts.Ledger.UnderWay()
		now.Busy = s.busy()
	})
	return now
}

// Events are those of the front end that opened the session.
func (s *Session) Events() <-chan event.Event { return s.events }

// Follow gives one more front end the events, from a point of the transcript on. See [ledger.Ledger.Follow].
func (s *Session) Follow(ctx context.Context, from int) <-chan event.Event {
	return s.parts.Ledger.Follow(ctx, from)
}

// Answer settles the open dialog.
func (s *Session) Answer(a event.Answer) error { return s.parts.Person.Answer(a) }

// Goal returns the Goal as it is now, or nil.
func (s *Session) Goal() *goal.Goal { return s.parts.Ledger.Goal() }

// Info describes the session as it is now.
func (s *Session) Info() event.Info { return command.Info(s.parts) }

// Notify puts a remark in the transcript.
func (s *Session) Notify(text string) { s.parts.Ledger.Notify(text) }

// Mask hides the keys and the secret in a text that is to be stored.
func (s *Session) Mask(text string) string { return s.parts.Ledger.Mask(text) }

// ToolNames names the tools that the user's next turn would have.
func (s *Session) ToolNames() []string { return command.ToolNames(s.parts) }

// Commands lists the slash commands, the skills last.
func (s *Session) Commands() []event.Command { return command.List(s.parts) }

// SetMode changes the approval mode from the next call on.
func (s *Session) SetMode(mode permit.Mode) error { return command.SetMode(s.parts, mode) }

// Report returns the Goal's receipt as Markdown.
func (s *Session) Report(ctx context.Context) (string, error) { return command.Report(ctx, s.parts) }

// Diff returns a patch from the latest Goal's snapshot to the present.
func (s *Session) Diff(ctx context.Context) (string, error) { return command.Diff(ctx, s.parts) }

// AwaitServers waits a little for the MCP servers that are starting, so that ToolNames lists their tools.
func (s *Session) AwaitServers(ctx context.Context) { s.parts.Project.Servers.Await(ctx) }
