package session

import (
	"context"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/terms"
)

// A Trial says whether a new session would take a Goal. It starts nothing and stores nothing.
type Trial struct {
	parts job.Parts
	Close func()
}

// NewTrial refuses settings under which no Goal could run.
func NewTrial(o Options) (*Trial, error) {
	o.ReadOnly = true
	s, err := Open(o)
	if err != nil {
		return nil, err
	}
	closeAll := func() {
		s.Close()
		// The reader ends only when its events have been taken.
		for range s.Events() {
		}
	}
	c := s.parts.Config()
	if err = c.NeedTrust(); err == nil {
		err = s.parts.Dir.Supports(c.Mode)
	}
	if err != nil {
		closeAll()
		return nil, err
	}
	return &Trial{parts: s.parts, Close: closeAll}, nil
}

// Admit returns the refusal that setting the Goal would meet, if any.
func (t *Trial) Admit(ctx context.Context, line goal.Line) error {
	if err := terms.Admit(t.parts, line, nil); err != nil {
		return err
	}
	_, err := new(baseline.Baseline).Protecting(ctx, t.parts.Config().Home, t.parts.Dir.Path, line.Protect)
	return err
}
