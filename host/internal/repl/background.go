package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/background"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/settings"
)

// AttachEntries is how much of the transcript a REPL shows when it attaches.
const AttachEntries = 200

// Attach talks to the user of a session in another process, which runs on when they leave.
func Attach(ctx context.Context, s event.Session, with *settings.Settings) error {
	return converse(ctx, func(r *repl) error {
		r.loadHistory(with)
		r.use(s)
		return nil
	})
}

// own returns the session if it is in this process, and otherwise nil.
func (r *repl) own() *session.Session {
	s, _ := r.session.(*session.Session)
	return s
}

// meansDetach reports whether text is qed's own /detach, which is listed as /qed:detach when a skill has its name.
func (r *repl) meansDetach(text string) bool {
	const fullName = "qed:detach"
	if strings.EqualFold(text, "/detach") {
		return !slices.ContainsFunc(r.session.Commands(), func(c event.Command) bool { return c.Name == fullName })
	}
	return strings.EqualFold(text, "/"+fullName)
}

// askToDetach is /detach. A session in another process is in the background already.
func (r *repl) askToDetach() {
	if g := r.session.Goal(); r.own() != nil && (g == nil || g.Status != goal.Active) {
		r.view.Note("Only an active Goal can go on in the background. /quit leaves qed.")
		return
	}
	r.detaching = r.own() != nil
	r.end(io.EOF)
}

// detach hands the session to a background process. A process cannot give up its terminal and go on,
// so the step under way is cut short, and the Goal goes on there as it would after a restart.
func (r *repl) detach(ctx context.Context) {
	s := r.own()
	info := s.Info()
	var queued []string
	r.drain(s.Suspend, func(e event.Event) {
		if returned, ok := e.(event.Returned); ok {
			queued = append(queued, returned.Text)
		} else {
			r.show(e)
		}
	})
	r.session, r.events = nil, nil

	choices := background.Choices{Model: info.Model, Mode: string(info.Mode), Effort: info.Effort, Trust: r.options.TrustGiven}
	client, err := background.Connect(ctx, info.ID, background.Launch{Home: r.home, Args: choices.Args(), OnlyArgs: true})
	if err != nil {
		for _, text := range queued {
			r.view.Note("Not sent: " + text)
		}
		r.ended = fmt.Errorf("the Goal is not running, as it could not be detached: %w. `qed --resume %s` resumes it", err, info.ID)
		return
	}
	defer client.Leave()
	for _, text := range queued {
		client.Submit(event.Input{Text: text})
	}
	client.Wake()
	r.view.Note(runsOn(info.ID))
}

func runsOn(id string) string {
	return "The Goal goes on in the background. To come back to it: qed attach " + id
}

// lose ends the REPL of a session whose process has gone.
func (r *repl) lose() {
	id := r.session.Info().ID
	r.events = nil
	r.end(errors.New("the session's process has ended; `qed attach " + id + "` starts it again"))
}
