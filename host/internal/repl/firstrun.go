package repl

import (
	"context"

	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/settings"
)

// firstRun asks what has not been decided yet, and returns the settings that follow from the answers.
func (r *repl) firstRun(ctx context.Context, o session.Options) (*settings.Settings, error) {
	s := o.Settings
	if s.TrustDecided() {
		return s, nil
	}
	answer, err := r.await(ctx, choice(func(v *render.View) { v.Trust(s.Project) }, yes, no))
	if err != nil {
		return nil, err
	}
	if answer == no {
		return s, s.Distrust()
	}
	if err := s.Trust(); err != nil {
		return nil, err
	}
	return o.Reload()
}
