package repl

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/repl/tty"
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
	edit   = "edit"
)

type dialog struct {
	draw func(*render.View)
	// choices are chosen by their first letters. Without any the answer is typed, to question.
	choices  []string
	question event.Question
	// prearmed is for a question that follows an answer: the user is not typing anything else.
	prearmed bool
	// answered gets the one answer, which is empty if the user declined.
	answered func(answer string)

	// typed is the answer so far. With choices it is the start of one, until a key shows it to be part of the draft.
	typed editor.Draft
	// settled fires when that has stood alone for long enough.
	settled <-chan time.Time
	// silence is nil once it has lasted.
	silence <-chan time.Time
}

func (d *dialog) armed() bool { return d.silence == nil }

// choice is a dialog that is answered by one of choices.
func choice(draw func(*render.View), choices ...string) *dialog {
	return &dialog{draw: draw, choices: choices}
}

// labels turns the numbers of options into their labels. Anything else is the user's own words.
func labels(q event.Question, typed string) string {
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

// await asks a question of the REPL's own, before there is a session.
func (r *repl) await(ctx context.Context, d *dialog) (answer string, _ error) {
	d.answered = func(given string) { answer = given }
	r.present(d)
	for r.ended == nil && r.dialog == d {
		r.step(ctx)
	}
	return answer, r.ended
}

// pose presents a dialog of the session's.
func (r *repl) pose(e event.Dialog) {
	if r.ended != nil {
		return
	}
	var d *dialog
	switch p := e.Permission; {
	case p != nil:
		d = choice(func(v *render.View) { v.Permission(*p) }, yes, no)
		if len(p.Always) > 0 {
			d.choices = []string{yes, always, no}
		}
	case e.Proposal != nil:
		d = choice(func(v *render.View) { v.Proposal(*e.Proposal) }, yes, no)
		if e.Line != nil {
			d.choices = []string{yes, edit, no}
		}
	default:
		r.askNext(e, nil)
		return
	}
	consents := map[string]event.Consent{yes: event.AllowOnce, always: event.AllowAlways, edit: event.Edit}
	d.answered = func(answer string) {
		if answer == edit {
			r.offerToEdit(e.Line.String())
		}
		r.answer(event.Answer{Dialog: e.ID, Consent: consents[answer]})
	}
	r.present(d)
}

// offerToEdit makes a command the draft. What the user had typed would become a part of it, so that is shown instead.
func (r *repl) offerToEdit(command string) {
	if typed := r.folds.Unfold(r.draft.String()); strings.TrimSpace(typed) != "" {
		r.view.Note("Not sent: " + typed)
	}
	r.draft = editor.Draft{Before: r.folds.Open(command)}
}

// askNext presents the first of e's questions that has no answer yet.
func (r *repl) askNext(e event.Dialog, answers []string) {
	n := len(answers)
	if n == len(e.Questions) {
		r.answer(event.Answer{Dialog: e.ID, Answers: answers})
		return
	}
	d := &dialog{question: e.Questions[n], prearmed: n > 0}
	d.draw = func(v *render.View) { v.Question(d.question, n+1, len(e.Questions)) }
	d.answered = func(answer string) {
		if answer == "" {
			r.answer(event.Answer{Dialog: e.ID})
		} else {
			r.askNext(e, append(answers, answer))
		}
	}
	r.present(d)
}

func (r *repl) answer(a event.Answer) {
	if err := r.session.Answer(a); err != nil {
		r.view.Note(plain.Sentence(err))
	}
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
func (r *repl) dismiss() { r.dismissAs("cancelled") }

func (r *repl) dismissAs(outcome string) {
	if r.dialog == nil {
		return
	}
	r.draft.Before += r.dialog.typed.String()
	r.view.Answered(outcome)
	r.dialog, r.menu = nil, nil
}

func (r *repl) reply(answer string) {
	r.view.Answered(cmp.Or(answer, "declined"))
	answered := r.dialog.answered
	r.dialog, r.menu = nil, nil
	answered(answer)
}

// answers reports whether the dialog took the key.
func (r *repl) answers(key tty.Key) bool {
	d := r.dialog
	if d.armed() && len(d.choices) == 0 {
		return r.typeAnswer(key)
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

// namesCommand tells a command from an answer in the user's own words, which may start with a path.
func (r *repl) namesCommand(text string) bool {
	names := []string{"/quit", "/exit"}
	if r.session != nil && strings.HasPrefix(text, "/") {
		for _, c := range r.session.Commands() {
			names = append(names, "/"+c.Name)
		}
	}
	return isCommand(text, names...)
}

// typeAnswer gives a key to a dialog whose answer is typed, and reports whether that took it.
func (r *repl) typeAnswer(key tty.Key) bool {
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
		case r.namesCommand(text):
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
