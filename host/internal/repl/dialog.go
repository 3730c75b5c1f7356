package repl

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/repl/tty"
	"github.com/qed/qed/host/internal/session"
)

// armTime is the silence after which a dialog takes keys. Before it they belong to the draft, so that
// a sentence being typed can approve nothing.
const armTime = 600 * time.Millisecond

// settleTime is the silence after a choice's letter that shows it was not the start of a word.
const settleTime = 300 * time.Millisecond

const (
	yes    = "yes"
	no     = "no"
	always = "always"
)

type dialog struct {
	draw func(*render.View)
	// choices are chosen by their first letters. Without any the answer is typed, to question.
	choices  []string
	question session.Question
	// prearmed is for a question that follows an answer: the user is not typing anything else.
	prearmed  bool
	abandoned <-chan struct{}
	// answer has room for the one answer, which is empty if the user declined.
	answer chan string

	// typed is the answer so far. With choices it is the start of one, until a key shows it to be part of the draft.
	typed editor.Draft
	// settled fires when that has stood alone for long enough.
	settled <-chan time.Time
	// silence is nil once it has lasted.
	silence <-chan time.Time
}

func (d *dialog) armed() bool { return d.silence == nil }

func choice(draw func(*render.View), choices ...string) *dialog {
	return &dialog{draw: draw, choices: choices, answer: make(chan string, 1)}
}

func question(q session.Question, n, total int) *dialog {
	d := choice(func(v *render.View) { v.Question(q, n, total) })
	d.question, d.prearmed = q, n > 1
	return d
}

// labels turns the numbers of options into their labels. Anything else is the user's own words.
func labels(q session.Question, typed string) string {
	var chosen []string
	for _, field := range strings.FieldsFunc(typed, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > len(q.Options) {
			return typed
		}
		chosen = append(chosen, q.Options[n-1].Label)
	}
	if len(chosen) == 0 || len(chosen) > 1 && !q.MultiSelect {
		return typed
	}
	return strings.Join(chosen, ", ")
}

// pose asks from one of the session's goroutines.
func (r *repl) pose(ctx context.Context, d *dialog) (string, error) {
	d.abandoned = ctx.Done()
	for dialogs := r.dialogs; ; {
		select {
		case dialogs <- d:
			dialogs = nil
		case answer := <-d.answer:
			return answer, ctx.Err()
		case <-ctx.Done():
			return "", ctx.Err()
		case <-r.gone:
			return "", context.Canceled
		}
	}
}

// await asks from the REPL's own goroutine.
func (r *repl) await(ctx context.Context, d *dialog) (string, error) {
	for r.present(d); r.ended == nil; r.step(ctx) {
		if r.dialog != d {
			return <-d.answer, nil
		}
	}
	return "", r.ended
}

func (r *repl) permit(ctx context.Context, p session.Permission) (session.Consent, error) {
	choices := []string{yes, no}
	if len(p.Always) > 0 {
		choices = []string{yes, always, no}
	}
	answer, err := r.pose(ctx, choice(func(v *render.View) { v.Permission(p) }, choices...))
	switch {
	case err == nil && answer == yes:
		return session.AllowOnce, nil
	case err == nil && answer == always:
		return session.AllowAlways, nil
	}
	return session.Refuse, err
}

func (r *repl) approve(ctx context.Context, card goal.Card) (bool, error) {
	answer, err := r.pose(ctx, choice(func(v *render.View) { v.Proposal(card) }, yes, no))
	return err == nil && answer == yes, err
}

func (r *repl) ask(ctx context.Context, questions []session.Question) (answers []string, err error) {
	for i, q := range questions {
		answer, err := r.pose(ctx, question(q, i+1, len(questions)))
		if err != nil || answer == "" {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

func (r *repl) present(d *dialog) {
	r.leavePrompt()
	r.dismiss()
	r.dialog, r.grace, r.menu = d, nil, nil
	d.draw(&r.view)
	if d.prearmed || r.choosing && len(d.choices) == 0 && r.draft.String() == "" {
		r.view.Hush()
	} else {
		// The silence counts from when the question is on the screen, which on a slow line is much later.
		d.silence = make(chan time.Time)
		r.paint()
		d.silence = time.After(armTime)
	}
	r.paint()
}

// dismiss closes any dialog without an answer.
func (r *repl) dismiss() {
	if r.dialog == nil {
		return
	}
	r.draft.Before += r.dialog.typed.String()
	r.view.Answered("cancelled")
	r.dialog, r.menu = nil, nil
}

func (r *repl) reply(answer string) {
	if answer == "" {
		r.view.Answered("declined")
	} else {
		r.view.Answered(answer)
	}
	r.dialog.answer <- answer
	r.dialog, r.menu = nil, nil
}

// answers reports whether the dialog took the key.
func (r *repl) answers(key tty.Key) bool {
	d := r.dialog
	if d.armed() && len(d.choices) == 0 {
		return r.types(key)
	}
	begun := d.typed.Before
	d.settled = nil
	if key.Code == tty.Enter && begun != "" {
		r.reply(d.choiceOf(begun))
		return true
	}
	if chosen := d.choiceOf(begun + key.Text); d.armed() && !key.Paste && key.Text != "" && chosen != "" {
		d.typed.Before += key.Text
		// A stored rule, or a letter that may go on with the draft, is too much to risk on a hesitation.
		if begun == "" && chosen != always && r.draft.String() == "" {
			d.settled = time.After(settleTime)
		}
		return true
	}
	r.draft.Before += begun
	d.typed, d.silence = editor.Draft{}, time.After(armTime)
	return false
}

func (d *dialog) choiceOf(start string) string {
	for _, choice := range d.choices {
		if strings.HasPrefix(choice, strings.ToLower(start)) {
			return choice
		}
	}
	return ""
}

func (r *repl) types(key tty.Key) bool {
	d := r.dialog
	if r.completes(&d.typed, key, d.options) {
		return true
	}
	switch key.Code {
	case tty.CtrlC:
		return false
	case tty.Esc:
		r.reply("")
	case tty.Enter:
		switch text := strings.TrimSpace(r.folds.Unfold(d.typed.String())); {
		case isCommand(text, "/goal", "/quit", "/exit"):
			d.typed = editor.Draft{}
			r.submit(text)
		case text != "":
			r.reply(labels(d.question, text))
		}
	default:
		r.edit(&d.typed, key)
		if len(d.question.Options) > render.Listed {
			r.menu = d.options(d.typed.Before)
		}
	}
	return true
}
