// Package person asks the user questions, one dialog at a time, through whichever front ends are reading.
// It does not know what the questions are for.
package person

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
)

// Abilities are the kinds of dialog that the front ends can show. With none, nobody is ever asked.
type Abilities struct {
	CanPermit, CanAsk, CanApprove bool
	// Attended, if not nil, reports whether anybody is there now.
	Attended func() bool
}

var (
	// ErrUnanswered means that the user declined to answer.
	ErrUnanswered = errors.New("the user did not answer")
	// ErrUnattended means that it turned out that nobody could be asked.
	ErrUnattended = errors.New("the user could not be asked")
)

// A Person is safe for concurrent use.
type Person struct {
	Abilities
	show func(event.Event)
	// turn is held for as long as a dialog is open.
	turn chan struct{}
	// gone is done once the user has left.
	gone  context.Context
	leave context.CancelFunc

	mu       sync.Mutex
	open     string
	answered chan event.Answer
}

// New returns a person whose dialogs are passed to show.
func New(abilities Abilities, show func(event.Event)) *Person {
	p := &Person{Abilities: abilities, show: show, turn: make(chan struct{}, 1)}
	p.gone, p.leave = context.WithCancel(context.Background())
	return p
}

// Leave withdraws the open dialog and every later one, since nobody will answer them.
func (p *Person) Leave() { p.leave() }

// Present reports whether anybody is there now.
func (p *Person) Present() bool { return p.Attended == nil || p.Attended() }

// Permit asks whether a call may run.
func (p *Person) Permit(ctx context.Context, permission event.Permission) (event.Consent, error) {
	answer, err := p.pose(ctx, event.Dialog{Permission: &permission})
	return answer.Consent, err
}

// Approve asks whether to set a Goal.
func (p *Person) Approve(ctx context.Context, card goal.Card) (bool, error) {
	answer, err := p.pose(ctx, event.Dialog{Proposal: &card})
	return answer.Consent == event.AllowOnce, err
}

// Propose is Approve for a Goal that the user did not write. They may also choose to edit the line that would set it.
func (p *Person) Propose(ctx context.Context, card goal.Card, line goal.Line) (event.Consent, error) {
	answer, err := p.pose(ctx, event.Dialog{Proposal: &card, Line: &line})
	return answer.Consent, err
}

// Ask returns one answer for each question.
func (p *Person) Ask(ctx context.Context, questions ...event.Question) ([]string, error) {
	answer, err := p.pose(ctx, event.Dialog{Questions: questions})
	if err == nil && len(answer.Answers) != len(questions) {
		err = ErrUnanswered
	}
	return answer.Answers, err
}

// Confirm asks a question that has two answers, and reports whether the user gave the second or typed a yes.
func (p *Person) Confirm(ctx context.Context, header, question, no, yes string) (bool, error) {
	answers, err := p.Ask(ctx, event.Question{Header: header, Question: question, Options: []event.Option{{Label: no}, {Label: yes}}})
	if err != nil {
		return false, err
	}
	answer := strings.ToLower(strings.Trim(answers[0], " .!"))
	return answer == strings.ToLower(yes) || answer == "yes" || answer == "y", nil
}

type withdrawnKey struct{}

// Withdrawable returns a context whose dialogs count as declined once withdraw is called. Its other work goes on.
func Withdrawable(ctx context.Context) (_ context.Context, withdraw func()) {
	withdrawn := make(chan struct{})
	return context.WithValue(ctx, withdrawnKey{}, withdrawn), sync.OnceFunc(func() { close(withdrawn) })
}

// pose shows a dialog and waits for its answer. With an error, the answer is a refusal.
func (p *Person) pose(ctx context.Context, d event.Dialog) (event.Answer, error) {
	withdrawn, _ := ctx.Value(withdrawnKey{}).(chan struct{})
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-withdrawn:
		return event.Answer{}, ErrUnanswered
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return event.Answer{}, ctx.Err()
	}
	d.ID = rand.Text()
	answered := make(chan event.Answer, 1)
	p.expect(d.ID, answered)
	p.show(d)
	defer p.show(event.DialogClosed{})
	defer p.expect("", nil)

	select {
	case answer := <-answered:
		if answer.Unattended {
			return event.Answer{}, ErrUnattended
		}
		if ctx.Err() == nil {
			return answer, nil
		}
	case <-withdrawn:
		return event.Answer{}, ErrUnanswered
	case <-p.gone.Done():
		return event.Answer{}, context.Canceled
	case <-ctx.Done():
	}
	return event.Answer{}, ctx.Err()
}

func (p *Person) expect(id string, answered chan event.Answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open, p.answered = id, answered
}

// Answer takes the first answer to the open dialog.
func (p *Person) Answer(answer event.Answer) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answered == nil || p.open != answer.Dialog {
		return errors.New("that has been answered or withdrawn already")
	}
	p.answered <- answer
	p.answered = nil
	return nil
}
