package ledger

import (
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// NoteSetting records that the Goal of line is about to be set or, if line is nil, that it will not be.
func (l *Ledger) NoteSetting(line *goal.Line) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(&journal.Record{Kind: journal.Setting, Line: line})
}

// NotifyOfSetting tells of a Goal that an earlier process began to set, and reports whether there is one.
func (l *Ledger) NotifyOfSetting() bool {
	line := l.View().Setting
	if line != nil {
		l.Notify("A newer Goal was being set, and has not begun: " + plain.Line(line.Objective, 120) + "\n/goal resume sets it.")
	}
	return line != nil
}
