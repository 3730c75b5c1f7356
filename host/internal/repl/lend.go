package repl

import (
	"context"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/repl/editor"
)

// lend gives the terminal to another program. The session's events wait.
func (r *repl) lend(use func()) {
	r.leavePrompt()
	r.menu = nil
	r.paint()
	r.end(r.term.Lend(use))
	// A Ctrl-C meanwhile was meant for that program, and so may the next few keys be.
	for len(r.signals) > 0 {
		<-r.signals
	}
	if d := r.dialog; d != nil && len(d.choices) > 0 {
		d.silence = time.After(armTime)
	}
}

// compose opens what is being typed in the user's editor.
func (r *repl) compose(ctx context.Context) {
	d := &r.draft
	if r.dialog != nil && r.dialog.armed() && len(r.dialog.choices) == 0 {
		d = &r.dialog.typed
	}
	r.lend(func() {
		text, err := editor.Compose(ctx, r.folds.Unfold(d.String()), event.MaxPrompt)
		if err != nil {
			r.view.Note("The draft is unchanged: " + err.Error())
			return
		}
		*d = editor.Draft{Before: r.folds.Own(text)}
	})
}
