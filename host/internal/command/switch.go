package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/roster"
)

// The commands in this file choose another session. Only the front end can go there, so they end in a Switch.

func newSession(_ context.Context, r request) (Result, error) {
	if !r.input.CanSwitch {
		return Result{}, refusal.New("/new cannot leave this session from here; `qed` starts a new one, and /clear forgets the conversation")
	}
	return Result{Switch: &event.Switch{Workspace: r.Dir.Path}}, nil
}

func resumeSession(ctx context.Context, r request) (Result, error) {
	if !r.input.CanSwitch {
		return Result{}, refusal.New("/resume cannot leave this session from here; `qed -r ID` opens another, and /goal resume resumes the Goal")
	}
	c := r.Config()
	others, _, err := roster.List(c.Home, roster.OfProject(&c.Settings))
	if err != nil {
		return Result{}, err
	}
	others = slices.DeleteFunc(others, func(e roster.Entry) bool { return e.ID == r.Ledger.ID() })
	if len(others) == 0 {
		r.Ledger.Print("This project has no other session.")
		return Result{}, nil
	}
	wanted := r.args
	if wanted == "" {
		answers, err := r.Person.Ask(ctx, sessionQuestion(others))
		if err != nil {
			r.Ledger.Print("You stay in this session.")
			return Result{}, nil
		}
		wanted = answers[0]
	}
	chosen, err := pickSession(others, wanted)
	if err != nil {
		return Result{}, err
	}
	place, err := roster.Find(ctx, &c.Settings, roster.Request{Resume: chosen.ID})
	if err != nil {
		return Result{}, err
	}
	return Result{Switch: &event.Switch{Session: chosen.ID, Workspace: place.Dir, Held: journal.Held(c.Home, chosen.ID)}}, nil
}

// sessionLabel holds the title, by which a person finds a session, and the end of its id, which tells two apart.
func sessionLabel(e roster.Entry) string {
	return fmt.Sprintf("%s (%s)", plain.Line(e.Title, 50), plain.Tail(e.ID, 4))
}

func sessionQuestion(sessions []roster.Entry) event.Question {
	q := event.Question{Header: "Resume", Question: "Which session? The newest is first."}
	for _, e := range sessions {
		facts := []string{e.Updated.Format("Jan 2 15:04")}
		if e.Goal != nil {
			facts = append(facts, "Goal "+e.GoalStatus())
		}
		if e.State != roster.Stopped {
			facts = append(facts, string(e.State))
		}
		if e.Branch != "" {
			facts = append(facts, e.Branch)
		}
		q.Options = append(q.Options, event.Option{Label: sessionLabel(e), Description: strings.Join(facts, ", ")})
	}
	return q
}

// pickSession takes a label, the start or end of an id, or words of a title, in that order.
func pickSession(sessions []roster.Entry, wanted string) (roster.Entry, error) {
	for _, fits := range []func(roster.Entry) bool{
		func(e roster.Entry) bool { return sessionLabel(e) == wanted },
		func(e roster.Entry) bool { return strings.HasPrefix(e.ID, wanted) || strings.HasSuffix(e.ID, wanted) },
		func(e roster.Entry) bool { return strings.Contains(strings.ToLower(e.Title), strings.ToLower(wanted)) },
	} {
		found := slices.DeleteFunc(slices.Clone(sessions), func(e roster.Entry) bool { return !fits(e) })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return roster.Entry{}, refusal.New("%d sessions fit %.80q; /resume alone lists them", len(found), wanted)
		}
	}
	return roster.Entry{}, refusal.New("no other session of this project fits %.80q; /resume alone lists them", wanted)
}
