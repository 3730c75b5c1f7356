package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/repl/tty"
)

// enterPrompt hands the draft to liner. In a terminal where liner cannot edit, the painter keeps it.
func (r *repl) enterPrompt() {
	columns, _, known := r.term.Size()
	if !known || !editor.Fits(columns) {
		return
	}
	r.promptColumns = columns
	o := editor.Options{Prompt: render.Prompt, Draft: r.draft, History: r.history}
	r.draft, r.recalled = editor.Draft{}, 0
	r.paint()
	var err error
	if r.prompt, err = editor.Start(o); err == nil {
		return
	}
	r.draft = o.Draft
	if !errors.Is(err, editor.ErrTooNarrow) {
		r.end(fmt.Errorf("cannot start the line editor: %w", err))
	}
}

func (r *repl) leavePrompt() {
	if r.prompt == nil {
		return
	}
	draft, err := r.prompt.Stop()
	r.prompt, r.draft = nil, draft
	r.term.Rewrapped(render.Line{render.Normal.Of(render.Prompt + draft.Before)}, r.promptColumns)
	r.end(err)
}

func (r *repl) press(ctx context.Context, key tty.Key) {
	chord := r.previous == tty.CtrlX && key.Code == tty.End
	r.previous, r.returned = key.Code, ""
	switch {
	case key.Code == tty.CtrlZ:
		r.lend(tty.Suspend)
	case key.Code == tty.CtrlL:
		r.leavePrompt()
		r.term.Clear()
	case key.Code == tty.CtrlG, chord:
		r.compose(ctx)
	case r.dialog != nil && r.answers(key):
	case r.dialog == nil && r.session != nil && r.completes(&r.draft, key, r.completions):
	case key.Code == tty.BackTab && r.session != nil:
		r.sendUnechoed("/approval-mode next")
	case key.Code == tty.Enter:
		r.enter()
	case key.Code == tty.CtrlC && r.atRest():
		r.leavePrompt()
		if r.draft.String() == "" {
			r.view.Note("Ctrl-D or /quit leaves qed.")
		}
		r.takeDraft()
	case key.Code == tty.CtrlC:
		r.interrupt("Ctrl-C")
	case key.Code == tty.Esc && !r.atRest():
		r.interrupt("Esc")
	case key.Code == tty.CtrlD && r.prompt == nil && r.draft.String() == "":
		r.end(io.EOF)
	case r.prompt == nil && (key.Code == tty.Up || key.Code == tty.Down):
		r.recall(key.Code)
	default:
		r.edit(&r.draft, key)
	}
}

// edit applies a key to d, or to liner if that has the draft.
func (r *repl) edit(d *editor.Draft, key tty.Key) {
	switch {
	case key.TooLong:
		r.leavePrompt()
		r.view.Note(fmt.Sprintf("That paste is over the limit of %d MiB. Put it in a file and name that instead.", event.MaxPrompt>>20))
	case key.Code == tty.Tab:
	case key.Code != "" && r.prompt != nil:
		r.prompt.Edit(key.Code)
	case key.Code != "":
		d.Edit(key.Code)
	case r.prompt != nil:
		r.prompt.Insert(r.folds.Fold(key.Text))
	default:
		d.Before += r.folds.Fold(key.Text)
	}
}

// takeDraft empties the draft into the history, and returns its text.
func (r *repl) takeDraft() string {
	line := r.draft.String()
	r.draft, r.recalled = editor.Draft{}, 0
	text := strings.TrimSpace(r.folds.Unfold(line))
	if text != "" {
		r.history = append(r.history, line)
	}
	return text
}

func (r *repl) enter() {
	r.leavePrompt()
	private := strings.HasPrefix(r.draft.String(), " ")
	if text := r.takeDraft(); text != "" && r.ended == nil {
		r.submit(text)
		if !private && r.ended == nil {
			r.save(text)
		}
	}
}

func isCommand(text string, names ...string) bool {
	word, _, _ := strings.Cut(text, " ")
	return slices.Contains(names, strings.ToLower(word))
}

func (r *repl) submit(text string) {
	switch {
	case isCommand(text, "/quit", "/exit"):
		r.end(io.EOF)
	case r.session == nil:
		r.early = append(r.early, text)
	case r.meansDetach(text):
		r.askToDetach()
	default:
		r.choosing = r.atRest() && isCommand(text, "/model", "/resume", "/qed:resume")
		r.submitted[r.send(text)] = true
	}
}

func (r *repl) interrupt(key string) {
	if r.session == nil {
		r.end(io.EOF)
		return
	}
	if g := r.session.Goal(); !r.atRest() && (g == nil || g.Status != goal.Active) {
		r.view.Interrupted()
	}
	r.session.Interrupt(goal.Interrupted, "You pressed "+key+".")
}

// giveBack puts a message of this REPL's that will not run into the draft: after those that were handed back
// before it, and ahead of what has been typed since.
func (r *repl) giveBack(e event.Returned) {
	if !r.submitted[e.Input] {
		r.view.Note("Not sent: " + e.Text)
		return
	}
	typed, found := strings.CutPrefix(r.draft.Before, r.returned)
	if !found {
		r.returned = ""
	}
	lineBreak := r.folds.Fold("\n")
	if r.returned != "" {
		r.returned += lineBreak
	} else if r.draft.String() != "" {
		typed = lineBreak + typed
	}
	r.returned += r.folds.Own(e.Text)
	r.draft.Before = r.returned + typed
}
