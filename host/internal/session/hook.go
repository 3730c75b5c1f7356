package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/lua"
)

// runHooks returns the first refusal of a skill that was enabled when the Goal was set.
func (s *Session) runHooks(ctx context.Context, j *job, p *goal.Proposal) (string, error) {
	// One reading of the files, so that what runs is what was compared.
	skills := s.skills()
	if err := j.baseline.compareHooks(skills, j.goal); err != nil {
		return "", err
	}
	for _, id := range j.goal.Hooks {
		skill, err := skills.Hook(id)
		if err != nil {
			return "", err
		}
		reason, err := skill.OnComplete(ctx, &skillHost{s: s, job: j, skill: skill}, plain.JSON(p))
		if err != nil {
			// A resume would take a change made while it ran for the user's repair.
			return "", cmp.Or(j.baseline.compareHooks(s.skills(), j.goal), err)
		}
		if reason != "" {
			return fmt.Sprintf("The skill %s refused: %s", skill.Name, plain.Cut(reason, maxProposalBytes)), nil
		}
	}
	return "", nil
}

// compareHooks names each of g's hooks whose file is not the one that was pinned.
func (b *baseline) compareHooks(skills *lua.Catalog, g *goal.Goal) error {
	var changed []string
	sums := skills.Sums(g.Hooks)
	for _, id := range g.Hooks {
		if sum, found := sums[id]; found && (b == nil || sum != b.Hooks[id]) {
			changed = append(changed, id+": the skill has changed since the Goal was set")
		}
	}
	if changed == nil {
		return nil
	}
	return fmt.Errorf("%s. Read the file first: /goal resume accepts it as it now is", strings.Join(changed, "; "))
}

// repin returns the baseline that a resume of g brings, or nil, and the hooks whose changes it accepts.
// Those are only the ones that the pause blames, as "PATH:", since the user has been told to look at no other.
func (s *Session) repin(g *goal.Goal) (_ *baseline, accepted []string) {
	if g == nil || g.PauseKind != goal.VerifierFailed || len(g.Hooks) == 0 {
		return nil, nil
	}
	b, pins, sums := *cmp.Or(s.baselineNow(), &baseline{}), map[string]string{}, s.skills().Sums(g.Hooks)
	maps.Copy(pins, b.Hooks)
	for _, id := range g.Hooks {
		if sum, found := sums[id]; found && sum != pins[id] && strings.Contains(g.Reason, id+":") {
			pins[id], accepted = sum, append(accepted, id)
		}
	}
	if accepted == nil {
		return nil, nil
	}
	b.Hooks = pins
	return &b, accepted
}
