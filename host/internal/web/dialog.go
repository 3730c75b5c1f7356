package web

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
)

const (
	allow  = "allow"
	always = "always"
	reject = "reject"
	edit   = "edit"
)

// A dialog waits on the board, whether or not a tab is open. What is to be approved is never shortened.
type dialog struct {
	// ID keeps a late answer from settling the next dialog.
	ID        string           `json:"id"`
	Title     string           `json:"title"`
	Subject   string           `json:"subject,omitempty"`
	Diff      string           `json:"diff,omitempty"`
	Card      *card            `json:"card,omitempty"`
	Questions []event.Question `json:"questions,omitempty"`
	// Form is a proposed Goal, as the Goals dialog takes it for editing.
	Form    *form    `json:"form,omitempty"`
	Choices []string `json:"choices"`
}

type answer struct {
	ID, Choice string
	Answers    []string
}

// check turns a tab's answer into the session's, if it is sound.
func (b *board) check(a answer) (event.Answer, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	checked := event.Answer{Dialog: a.ID}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch d := b.dialog; {
	case d == nil || d.ID != a.ID:
		// The session refuses it.
	case !slices.Contains(d.Choices, a.Choice):
		return checked, fmt.Errorf("the choice must be one of %s", strings.Join(d.Choices, ", "))
	case a.Choice == edit:
		checked.Consent = event.Edit
	case a.Choice == always:
		checked.Consent = event.AllowAlways
	case a.Choice == allow && (len(a.Answers) != len(d.Questions) || slices.ContainsFunc(a.Answers, blank)):
		return checked, errors.New("each question needs an answer")
	case a.Choice == allow:
		checked.Consent, checked.Answers = event.AllowOnce, a.Answers
	}
	return checked, nil
}

func dialogOf(e event.Dialog) *dialog {
	d := &dialog{ID: e.ID, Choices: []string{allow, reject}}
	switch {
	case e.Permission != nil:
		d.permit(*e.Permission)
	case e.Proposal != nil:
		d.Title, d.Card = "Set this Goal?", cardOf(*e.Proposal, "")
		if e.Line != nil {
			d.Form, d.Choices = formOf(*e.Line), []string{allow, edit, reject}
		}
	default:
		d.ask(e.Questions)
	}
	return d
}

func (d *dialog) permit(p event.Permission) {
	title, subject := "Allow "+p.Call.Name+"?", p.Call.Title
	switch p.Call.Kind {
	case permit.Command:
		title = "Run this command?"
	case permit.Edit:
		title = "Change this file?"
	case permit.Remote:
		subject = string(p.Call.Args)
	}
	var notes goal.Card
	notes.Add("Asked by", p.Call.By)
	notes.Add("Why ask", p.Reason)
	notes.Add("Always allows", p.Always...)
	d.Title, d.Subject, d.Diff, d.Card = plain.Safe(title), plain.Safe(subject), plain.Safe(p.Diff), cardOf(notes, "")
	if len(p.Always) > 0 {
		d.Choices = []string{allow, always, reject}
	}
}

func (d *dialog) ask(questions []event.Question) {
	d.Title = "Your answer is needed"
	for _, q := range questions {
		safe := event.Question{Question: plain.Safe(q.Question), Header: plain.Safe(q.Header), MultiSelect: q.MultiSelect}
		for _, o := range q.Options {
			safe.Options = append(safe.Options, event.Option{Label: plain.Safe(o.Label), Description: plain.Safe(o.Description)})
		}
		d.Questions = append(d.Questions, safe)
	}
}
