package repl

import (
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/session"
)

// Options are what the REPL needs beside its first session.
type Options struct {
	// TrustGiven says whether the user gave --trust, which a detached session must be given too.
	TrustGiven bool
	// Pick begins with the question of which session to resume.
	Pick bool
	// Rewire returns the options of another session, with the model and the mode of the one that the user has left.
	Rewire func(to event.Switch, left event.Info) (session.Options, error)
}

func openOwn(o session.Options) (*session.Session, error) {
	o.Person = person.Abilities{CanPermit: true, CanAsk: true, CanApprove: true}
	o.Replay = recapEntries
	return session.Open(o)
}

// switchTo leaves the session for another. It must leave first, since a worktree has one session at a time.
// So if the other cannot be opened, it opens this one again.
func (r *repl) switchTo(to event.Switch) {
	left := r.session.Info()
	back := event.Switch{Session: left.ID, Workspace: left.Workspace, Held: r.own() == nil}
	r.leavePrompt()
	r.dismiss()
	r.leave("You went to another session.")
	if journal.Describe(r.home, left.ID).Workspace == "" {
		back.Session = "" // It has stored nothing.
	}
	err := r.enterSession(to, left)
	if err != nil {
		r.view.Note(plain.Sentence(err))
		err = r.enterSession(back, left)
	}
	r.end(err)
}

func (r *repl) enterSession(to event.Switch, left event.Info) error {
	if to.Held {
		client, err := remote.Dial(r.home, to.Session, remote.Hello{Person: true, Replay: recapEntries})
		if err == nil {
			r.use(client)
		}
		return err
	}
	o, err := r.options.Rewire(to, left)
	if err != nil {
		return err
	}
	s, err := openOwn(o)
	if err == nil {
		r.use(s)
	}
	return err
}

// send submits text to the session.
func (r *repl) send(text string) event.InputID {
	r.expectWork()
	r.lastInput = r.session.Submit(event.Input{Text: text, CanSwitch: r.options.Rewire != nil})
	return r.lastInput
}

// sendUnechoed submits a command that the REPL has made up, and the user did not type.
func (r *repl) sendUnechoed(command string) {
	r.leavePrompt()
	r.unechoed[r.send(command)] = true
}
