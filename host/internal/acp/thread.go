package acp

import (
	"cmp"
	"context"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/plugins"
)

// The reasons for pausing a Goal.
const (
	cancelled = "You cancelled it in the editor."
	closed    = "The editor closed the session."
)

// A thread is a session as the client sees it.
type thread struct {
	agent     *agent
	id        sdk.SessionId
	workspace string
	session   *session.Session
	pool      *plugins.Pool
	relaying  sync.WaitGroup
	errands   chan func()

	// These belong to relay, once that runs.
	warnings []string
	mode     permit.Mode
	commands []sdk.AvailableCommand
	state    event.GoalState
	// calls are those that have not ended. A provider may use an id again, so the client gets others.
	calls map[callKey]sdk.ToolCallId
	// stopAsking withdraws the permission request of the open dialog.
	stopAsking context.CancelFunc
	// gap goes before the model's next words, which an editor would otherwise join to its last.
	gap string
	// failure is what broke, unless the model has gone on since.
	failure error

	mu sync.Mutex
	// work is nil unless a prompt is open.
	work *work
	// lastInput is the newest prompt. An Idle that does not cover it was sent before it came.
	lastInput event.InputID
}

// A work lasts from a prompt until the session is idle. Prompts that come meanwhile share it.
type work struct {
	cancelled bool
	done      chan struct{}
	response  sdk.PromptResponse
	err       error
}

func newThread(a *agent, o session.Options) (t *thread, err error) {
	t = &thread{agent: a, pool: o.Pool, errands: make(chan func()), calls: map[callKey]sdk.ToolCallId{}}
	o.Person = person.Abilities{CanPermit: true, CanApprove: !a.cannotAsk.Load(), Attended: func() bool { return !a.cannotAsk.Load() }}
	if t.session, err = session.Open(o); err != nil {
		return nil, err
	}
	info := t.session.Info()
	t.id, t.workspace, t.mode = sdk.SessionId(cmp.Or(o.Resume, info.ID)), info.Workspace, info.Mode
	t.state = event.GoalChanged{Goal: t.session.Goal(), Activity: event.Resting}.State()
	return t, nil
}

// relay passes the session's events to the client until the session is closed. The last work's Idle comes before that.
func (t *thread) relay() {
	t.showCommands()
	for _, warning := range t.warnings {
		t.remark(warning)
	}
	// An editor such as Zed takes up a session only a moment after our answer, and drops what comes before that.
	// Without the list it refuses every slash command, so it gets the list again: soon, and once more if it was busy.
	soon, later := time.After(250*time.Millisecond), time.After(2*time.Second)
	for {
		select {
		case <-soon:
			t.showCommandsAgain()
		case <-later:
			t.showCommandsAgain()
		case errand := <-t.errands:
			errand()
		case e, open := <-t.session.Events():
			if !open {
				return
			}
			t.show(e)
			t.follow(e)
		}
	}
}

// between has relay run f, when it has finished with the events that it has received.
func (t *thread) between(f func()) {
	done := make(chan struct{})
	t.errands <- func() {
		defer close(done)
		f()
	}
	<-done
}

func (t *thread) submit(in event.Input) *work {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.work == nil {
		t.work = &work{done: make(chan struct{})}
	}
	t.lastInput = t.session.Submit(in)
	return t.work
}

// follow ends the open prompts when their time has come.
func (t *thread) follow(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := e.(type) {
	case event.Failed:
		if !e.Refused {
			t.failure = e.Err()
		}
	case event.Step:
		t.failure = nil
	case event.Idle:
		if e.Through >= t.lastInput {
			t.answer()
		}
	}
}

// answer needs t.mu.
func (t *thread) answer() {
	if w := t.work; w != nil {
		w.response = sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn, Meta: t.goalMeta()}
		if w.cancelled {
			w.response.StopReason = sdk.StopReasonCancelled
		} else {
			w.err = t.failure
		}
		close(w.done)
	}
	t.work, t.failure = nil, nil
}

// interrupt returns the work that it is stopping, if there is any.
func (t *thread) interrupt(reason string) *work {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.work != nil {
		t.work.cancelled = true
		t.session.Interrupt(goal.Interrupted, reason)
	}
	return t.work
}

func (t *thread) close() {
	t.interrupt(closed)
	t.session.Close()
	t.relaying.Wait()
	t.pool.Close()
}
