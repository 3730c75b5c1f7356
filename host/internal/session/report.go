package session

import (
	"context"

	"github.com/qed/qed/host/internal/receipt"
)

// reportChangesBytes is room for about fifty files, the most telling first.
const reportChangesBytes = 6000

// Report returns the Goal's receipt as Markdown, in any status. With no Goal, the receipt says that.
func (s *Session) Report(ctx context.Context) (string, error) {
	s.mu.Lock()
	f, b := receipt.Facts{Goal: s.state.At(now()), Evidence: s.evidence, Workspace: s.config.Load().Workspace}, s.baseline
	s.mu.Unlock()
	if f.Goal == nil {
		return receipt.Render(f)
	}

	snapshot, err := b.open()
	if err == nil {
		f.Now, err = snapshot.State(ctx)
	}
	if err == nil {
		f.Changes.Changes, err = snapshot.Changes(ctx, reportChangesBytes)
	}
	if err != nil {
		f.Changes.Unknown = err.Error()
	}
	look := inspection{s: s, job: &job{goal: f.Goal, baseline: b}}
	_, f.Uncompared = look.Violations(ctx)
	f.Violations = look.last.Violations
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return receipt.Render(f)
}

func (s *Session) showReport(ctx context.Context) error {
	text, err := s.Report(ctx)
	if err == nil {
		s.events.emit(Output{Text: text, Format: Markdown})
	}
	return err
}
