package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

const (
	allow  = "allow"
	always = "always"
	reject = "reject"
)

// A dialog waits on the board, whether or not a tab is open. What is to be approved is never shortened.
type dialog struct {
	// ID keeps a late answer from settling the next dialog.
	ID        string             `json:"id"`
	Title     string             `json:"title"`
	Subject   string             `json:"subject,omitempty"`
	Diff      string             `json:"diff,omitempty"`
	Card      *card              `json:"card,omitempty"`
	Questions []session.Question `json:"questions,omitempty"`
	Choices   []string           `json:"choices"`

	answered chan answer
}

type answer struct {
	ID, Choice string
	Answers    []string
}

func (b *board) pose(ctx context.Context, d *dialog) (answer, error) {
	d.ID, d.answered = rand.Text(), make(chan answer, 1)
	b.change(func() { b.dialog = d })
	defer b.change(func() { b.dialog = nil })
	select {
	case a := <-d.answered:
		return a, ctx.Err()
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

// answer takes the first sound answer from any tab.
func (b *board) answer(a answer) (err error) {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	b.change(func() {
		switch d := b.dialog; {
		case d == nil || d.ID != a.ID:
			err = conflict{errors.New("that has been answered or withdrawn already")}
		case !slices.Contains(d.Choices, a.Choice):
			err = fmt.Errorf("the choice must be one of %s", strings.Join(d.Choices, ", "))
		case a.Choice == allow && (len(a.Answers) != len(d.Questions) || slices.ContainsFunc(a.Answers, blank)):
			err = errors.New("each question needs an answer")
		default:
			d.answered <- a
			b.dialog = nil
		}
	})
	return err
}

func (b *board) permit(ctx context.Context, p session.Permission) (session.Consent, error) {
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
	d := &dialog{Title: plain.Safe(title), Subject: plain.Safe(subject), Diff: plain.Safe(p.Diff), Card: cardOf(notes, ""), Choices: []string{allow, reject}}
	if len(p.Always) > 0 {
		d.Choices = []string{allow, always, reject}
	}
	a, err := b.pose(ctx, d)
	if err != nil {
		return session.Refuse, err
	}
	return map[string]session.Consent{allow: session.AllowOnce, always: session.AllowAlways, reject: session.Refuse}[a.Choice], nil
}

func (b *board) approve(ctx context.Context, c goal.Card) (bool, error) {
	a, err := b.pose(ctx, &dialog{Title: "Set this Goal?", Card: cardOf(c, ""), Choices: []string{allow, reject}})
	return err == nil && a.Choice == allow, err
}

func (b *board) ask(ctx context.Context, questions []session.Question) ([]string, error) {
	d := &dialog{Title: "Your answer is needed", Choices: []string{allow, reject}}
	for _, q := range questions {
		safe := session.Question{Question: plain.Safe(q.Question), Header: plain.Safe(q.Header), MultiSelect: q.MultiSelect}
		for _, o := range q.Options {
			safe.Options = append(safe.Options, session.Option{Label: plain.Safe(o.Label), Description: plain.Safe(o.Description)})
		}
		d.Questions = append(d.Questions, safe)
	}
	a, err := b.pose(ctx, d)
	if err != nil || a.Choice != allow {
		return nil, err
	}
	return a.Answers, nil
}
