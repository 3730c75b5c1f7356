package batch

import (
	"context"
	"fmt"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// spendInterval is how often a Goal's spend is shown while nothing else about it changes.
const spendInterval = 30 * time.Second

// watch tells of each running Goal's turns and proposals, until ctx ends.
func (b *Batch) watch(ctx context.Context) {
	items := map[string]*Item{}
	for _, item := range b.Items {
		items[b.Project.Dir(item.Name)] = item
	}
	type report struct {
		stage, usage string
		at           time.Time
	}
	told := map[*Item]report{}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, l := range journal.Running(b.Home, func(workspace string) bool { return items[workspace] != nil }) {
			item := items[l.Workspace]
			now, last := report{stage(l.Goal), l.Goal.Spend(), time.Now()}, told[item]
			if now.stage == last.stage && (now.usage == last.usage || now.at.Sub(last.at) < spendInterval) {
				continue
			}
			told[item] = now
			if now.usage != "" {
				b.Tell(item, now.stage+" · "+now.usage+" tokens")
			} else {
				b.Tell(item, now.stage)
			}
		}
	}
}

func stage(g *goal.Goal) string {
	switch {
	case g.Proposal != nil:
		return "verifying"
	case g.Rejection != "":
		return fmt.Sprintf("turn %d, after a rejection: %s", g.Turns.Used+1, plain.Line(g.Rejection, 100))
	}
	return fmt.Sprintf("turn %d", g.Turns.Used+1)
}

// Status is the outcome in a word or two.
func (o Outcome) Status() string {
	g := o.Session.Goal
	switch {
	case g == nil && o.Err == nil:
		return "not started"
	case g == nil:
		return "failed"
	case g.Status == goal.Complete && o.Err != nil:
		return "not committed"
	case g.Status == goal.Active && o.Session.Held:
		return "running"
	case g.Status == goal.Active:
		return "unfinished"
	}
	return string(g.Status)
}

// Reason says why the item is not verified, if that is known.
func (o Outcome) Reason() string {
	switch g := o.Session.Goal; {
	case o.Err != nil:
		return o.Err.Error()
	case g == nil || g.Status == goal.Complete:
		return ""
	case g.Status == goal.Active && !o.Session.Held:
		return "its process ended before the Goal did; running the batch again resumes it"
	case g.Obstacle != "":
		return g.Obstacle
	default:
		return g.Reason
	}
}

// Findings are what the host saw that a reviewer should know.
func (o Outcome) Findings() []string {
	if o.Session.Goal == nil {
		return nil
	}
	return o.Session.Goal.Findings
}

// Summary is the outcome on one line.
func (o Outcome) Summary() string {
	if reason := o.Reason(); reason != "" {
		return o.Status() + ": " + plain.Line(reason, 300)
	}
	return o.Status()
}
