package repl

import (
	"os"
	"path/filepath"

	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/tty"
	"github.com/qed/qed/settings"
)

func (r *repl) loadHistory(s *settings.Settings) {
	r.saved = &editor.History{Path: filepath.Join(s.Home, "history.jsonl")}
	for _, p := range s.Providers {
		r.saved.Secrets = append(r.saved.Secrets, os.Getenv(p.APIKeyEnv))
	}
	texts, err := r.saved.Load()
	r.checkHistory(err)
	var lines []string
	for _, text := range texts {
		lines = append(lines, r.folds.Own(text))
	}
	r.history = append(lines, r.history...)
}

func (r *repl) save(text string) {
	if r.saved != nil {
		r.checkHistory(r.saved.Add(text))
	}
}

// checkHistory gives up on the file at the first error, so that the user hears of it once.
func (r *repl) checkHistory(err error) {
	if err != nil {
		r.view.Note("History is not being saved: " + err.Error())
		r.saved = nil
	}
}

// recall is Up and Down outside liner. It never replaces what the user has typed.
func (r *repl) recall(code tty.Code) {
	entry := func(back int) string {
		if back == 0 {
			return ""
		}
		return r.history[len(r.history)-back]
	}
	if r.draft.String() != entry(r.recalled) {
		return
	}
	if code == tty.Up {
		r.recalled = min(r.recalled+1, len(r.history))
	} else {
		r.recalled = max(r.recalled-1, 0)
	}
	r.draft = editor.Draft{Before: entry(r.recalled)}
}
