package web

import (
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

// A goalView is the Goal as the strip and the Goals dialog show it.
type goalView struct {
	ID       string      `json:"id"`
	Revision int         `json:"revision"`
	Status   goal.Status `json:"status"`
	Reason   string      `json:"reason"`
	Usage    string      `json:"usage"`
	// Stalled is for the strip, in any status. Card has the checkpoint line, if the status allows one.
	Stalled   string   `json:"stalled"`
	Card      *card    `json:"card"`
	Objective string   `json:"objective"`
	Checks    []string `json:"checks"`
	Protect   []string `json:"protect"`
	Setup     []string `json:"setup"`
	Fresh     bool     `json:"fresh"`
}

func viewOf(g *goal.Goal) *goalView {
	if g == nil {
		return nil
	}
	return &goalView{
		ID: g.ID, Revision: g.Revision, Status: g.Status, Reason: plain.Safe(g.Reason),
		Usage: g.Usage(), Stalled: g.Stalled(), Card: cardOf(g.Card(), g.Status),
		Objective: plain.Safe(g.Objective), Checks: safeAll(g.Checks), Protect: safeAll(g.Protect), Setup: safeAll(g.Setup), Fresh: g.Fresh,
	}
}

func safeAll(texts []string) []string {
	safe := []string{}
	for _, text := range texts {
		safe = append(safe, plain.Safe(text))
	}
	return safe
}

type card struct {
	Heading string      `json:"heading"`
	Status  goal.Status `json:"status"`
	Rows    [][2]string `json:"rows,omitempty"`
}

func cardOf(c goal.Card, status goal.Status) *card {
	shown := &card{Heading: plain.Safe(c.Heading), Status: status}
	for _, row := range c.Rows {
		shown.Rows = append(shown.Rows, [2]string{row.Label, plain.Safe(strings.TrimRight(row.Value, "\n"))})
	}
	return shown
}

// terms name the wording of a Goal that the transcript has shown in full, and its last rejection.
type terms struct {
	id        string
	revision  int
	rejection string
}

// news returns the card of a change. The first one for a wording has the Goal's terms, and later ones have only why it
// stands as it does. The strip and the Goals dialog have the rest, which here would outlive its truth.
func (t *terms) news(c goal.Card, g *goal.Goal) goal.Card {
	known := t.id == g.ID && t.revision == g.Revision
	why := []string{"Finding", "Obstacle", "Reason", "Last words"}
	if g.Status == goal.Active || g.Rejection != t.rejection {
		why = append(why, "Rejected")
	}
	*t = terms{g.ID, g.Revision, g.Rejection}
	c.Rows = slices.DeleteFunc(slices.Clone(c.Rows), func(r goal.Row) bool {
		if known {
			return !slices.Contains(why, r.Label)
		}
		return r.Label == goal.LabelCheckpoint || r.Label == "Next"
	})
	return c
}
