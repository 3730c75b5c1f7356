// Package repl is the interactive front end: it passes keys to a session and its events to the screen.
// It decides nothing about Goals, tools or permissions.
//
// One goroutine does all of it. At rest liner edits the draft, and nothing else may draw; whenever there
// is something to show, the draft is taken back first.
package repl

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/repl/tty"
	"github.com/qed/qed/host/internal/session"
)

const (
	// frameTime gathers a burst of events or keys into one write.
	frameTime = 10 * time.Millisecond
	// graceTime lets a quick command finish with no spinner, and the keys typed after it reach liner.
	graceTime = 40 * time.Millisecond
	// recapEntries is how much of a restored transcript is shown.
	recapEntries = 20
)

type repl struct {
	term *tty.Terminal
	view render.View
	// session and events are nil during the questions of a first run.
	session event.Session
	events  <-chan event.Event
	signals chan os.Signal
	options Options
	// home is where the sessions are stored, and detaching means that the user has left by /detach.
	home      string
	detaching bool

	// prompt is nil unless liner has the draft.
	prompt        *editor.Prompt
	promptColumns int
	draft         editor.Draft
	folds         editor.Folds
	// menu is nil unless completions are on offer. While they are, liner does not have the draft.
	menu *menu
	// history is folded lines, oldest first. Outside liner, recalled counts back to the one in the draft.
	history  []string
	recalled int
	saved    *editor.History
	// previous is the code of the key before this one.
	previous tty.Code
	// submitted holds the inputs from this REPL that may yet be handed back, and lastInput is the newest.
	submitted map[event.InputID]bool
	lastInput event.InputID
	// returned is the start of the draft that has been handed back since the last key.
	returned string
	// early is what was entered before there was a session.
	early []string

	dialog *dialog
	// choosing means that the user has asked to be asked for a model or a session.
	choosing bool
	// unechoed holds the inputs that the REPL made up, and the user did not type.
	unechoed map[event.InputID]bool

	// since is when the work began, or zero at rest.
	since time.Time
	// Each of these is nil unless it is being waited for.
	frame, spin, grace <-chan time.Time

	// ended is io.EOF when the user has left.
	ended error
}

// Run opens a session and talks to the user until they leave or ctx is done. A running Goal is paused first.
func Run(ctx context.Context, o session.Options, options Options) error {
	return converse(ctx, func(r *repl) error {
		r.options = options
		return r.open(ctx, o)
	})
}

func converse(ctx context.Context, begin func(*repl) error) error {
	r, err := start()
	if err != nil {
		return err
	}
	defer r.stop()
	r.end(begin(r))
	for r.ended == nil {
		r.step(ctx)
	}
	r.close(ctx)
	if errors.Is(r.ended, io.EOF) {
		return nil
	}
	return r.ended
}

func start() (r *repl, err error) {
	r = &repl{signals: make(chan os.Signal, 2), submitted: map[event.InputID]bool{}}
	if r.term, err = tty.Open(event.MaxPrompt); err != nil {
		return nil, err
	}
	signal.Notify(r.signals, syscall.SIGWINCH, syscall.SIGINT)
	r.measure()
	return r, nil
}

func (r *repl) stop() {
	r.leavePrompt()
	r.term.Release()
	signal.Stop(r.signals)
}

func (r *repl) open(ctx context.Context, o session.Options) (err error) {
	if o.Settings, err = r.firstRun(ctx, o); err != nil {
		return err
	}
	s, err := openOwn(o)
	if err != nil {
		return err
	}
	r.home = o.Settings.Home
	r.loadHistory(o.Settings)
	r.use(s)
	if r.options.Pick {
		r.choosing = true
		r.sendUnechoed("/qed:resume")
	}
	return nil
}

// use makes s the session that the user talks to.
func (r *repl) use(s event.Session) {
	r.session, r.events = s, s.Events()
	r.lastInput, r.unechoed = 0, map[event.InputID]bool{}
	clear(r.submitted)
	info := s.Info()
	r.view.Greet(info)
	r.expectWork()
	r.choosing = info.Model == ""
	if r.choosing {
		r.sendUnechoed("/model")
	}
	s.Wake()
	for _, text := range r.early {
		r.submit(text)
	}
	r.early = nil
}

// close shows the session's last events, so that the transcript ends with how things were left.
func (r *repl) close(ctx context.Context) {
	r.leavePrompt()
	if r.own() == nil && r.events != nil {
		r.dismissAs("not answered")
	}
	r.dismiss()
	if r.detaching {
		r.detach(ctx)
	}
	reason := "You left qed."
	if ctx.Err() != nil {
		reason = "qed was stopped by a signal."
	}
	r.leave(reason)
	if unsent := r.folds.Unfold(r.draft.String()); unsent != "" {
		r.view.Note("Not sent: " + unsent)
	}
	finished, _ := r.view.Take()
	r.term.Paint(finished, render.Live{})
}

// leave lets go of the session. One in this process is closed, and its Goal paused. One in another runs on.
func (r *repl) leave(reason string) {
	s := r.session
	if s == nil {
		return
	}
	if r.own() != nil {
		s.Interrupt(goal.Interrupted, reason)
	}
	lost := r.events == nil
	r.drain(s.Close, r.show)
	switch g := s.Goal(); {
	case g == nil || g.Status == goal.Complete || lost:
	case r.own() != nil:
		r.view.Note("To come back to this Goal: qed --resume " + s.Info().ID)
	case g.Status == goal.Active:
		r.view.Note(runsOn(s.Info().ID))
	default:
		r.view.Note("To come back to this Goal: qed attach " + s.Info().ID)
	}
	r.session, r.events = nil, nil
}

// drain passes the session's last events to show, while closeSession runs.
func (r *repl) drain(closeSession func(), show func(event.Event)) {
	var closing sync.WaitGroup
	closing.Go(closeSession)
	for e := range r.session.Events() {
		show(e)
	}
	closing.Wait()
	r.view.Show(event.Idle{}, time.Now())
}

// step waits for one thing to happen, and deals with it.
func (r *repl) step(ctx context.Context) {
	if r.prompt == nil && r.menu == nil && r.atRest() {
		r.enterPrompt()
	}
	keys := r.term.Keys()
	if r.grace != nil {
		keys = nil
	}
	var promptDone <-chan struct{}
	var silence, settled <-chan time.Time
	if r.prompt != nil {
		promptDone = r.prompt.Done()
	}
	if r.dialog != nil {
		silence, settled = r.dialog.silence, r.dialog.settled
	}
	select {
	case <-r.frame:
		r.paint()
		return
	case <-r.spin:
		r.paint()
		return
	case <-ctx.Done():
		r.end(io.EOF)
	case key, open := <-keys:
		if open {
			r.press(ctx, key)
		} else {
			r.end(io.EOF)
		}
	case e, open := <-r.events:
		r.leavePrompt()
		switch to, isSwitch := e.(event.Switch); {
		case !open:
			r.lose()
		case isSwitch && (r.submitted[to.Input] || r.unechoed[to.Input]):
			r.switchTo(to)
		default:
			r.show(e)
		}
	case sig := <-r.signals:
		r.signalled(sig)
	case <-promptDone:
		r.leavePrompt()
	case <-silence:
		r.dialog.silence = nil
	case <-settled:
		r.reply(r.dialog.choiceOf(r.dialog.typed.Before))
	case <-r.grace:
		r.grace = nil
	}
	if r.frame == nil && r.prompt == nil {
		r.frame = time.After(frameTime)
	}
}

func (r *repl) end(err error) {
	if r.ended == nil {
		r.ended = err
	}
}

func (r *repl) signalled(sig os.Signal) {
	r.leavePrompt()
	r.measure()
	if sig == syscall.SIGINT {
		r.interrupt("Ctrl-C")
	}
}

func (r *repl) show(shown event.Event) {
	switch e := shown.(type) {
	case event.Earlier:
		r.view.Recap(e)
		return
	case event.Dialog:
		r.pose(e)
	case event.DialogClosed:
		r.dismiss()
	case event.Idle:
		// One that was sent just ahead of a Submit is out of date.
		if e.Through < r.lastInput {
			return
		}
		r.since, r.grace, r.choosing = time.Time{}, nil, false
		clear(r.submitted)
	case event.Returned:
		r.giveBack(e)
	case event.Said:
		if r.unechoed[e.Input] {
			return
		}
		r.working()
	case event.Text, event.ToolStarted:
		r.working()
	case event.GoalChanged:
		if e.Activity != event.Resting {
			r.working()
		}
	}
	r.view.Show(shown, time.Now())
}

func (r *repl) atRest() bool { return r.since.IsZero() && r.dialog == nil }

func (r *repl) working() {
	if r.since.IsZero() {
		r.since = time.Now()
	}
}

func (r *repl) expectWork() {
	if r.atRest() {
		r.grace = time.After(graceTime)
	}
	r.working()
}

func (r *repl) measure() {
	columns, _, _ := r.term.Size()
	r.view.Resize(columns)
}

func (r *repl) paint() {
	r.frame, r.spin = nil, nil
	r.measure() // the signal of a resize may still be on its way
	if r.grace != nil {
		return
	}
	state := render.State{Now: time.Now(), Since: r.since, Draft: render.Field(r.draft)}
	if r.session != nil {
		state.Goal = r.session.Goal()
		if r.since.IsZero() {
			state.Info = r.session.Info()
		}
	}
	if r.menu != nil {
		state.Menu = r.menu.Menu
	}
	if d := r.dialog; d != nil {
		state.Dialog = &render.Dialog{Choices: d.choices, Answer: render.Field(d.typed), Armed: d.armed()}
	}
	finished, bell := r.view.Take()
	r.term.Paint(finished, r.view.Live(state))
	if bell {
		r.term.Alert(r.view.Alert())
	}
	if !r.since.IsZero() {
		r.spin = time.After(render.Spin)
	}
}
