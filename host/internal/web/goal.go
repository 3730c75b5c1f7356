package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

// A goalView is the Goal as the strip and the Goals dialog show it.
type goalView struct {
	Status goal.Status `json:"status"`
	Usage  string      `json:"usage"`
	// Stalled is for the strip, in any status. Card has the checkpoint line, if the status allows one.
	Stalled   string   `json:"stalled"`
	Card      *card    `json:"card"`
	Objective string   `json:"objective"`
	Checks    []string `json:"checks"`
	Protect   []string `json:"protect"`
}

func viewOf(g *goal.Goal) *goalView {
	if g == nil {
		return nil
	}
	return &goalView{
		Status: g.Status, Usage: g.Usage(), Stalled: g.Stalled(), Card: cardOf(g.Card(), g.Status),
		Objective: plain.Safe(g.Objective), Checks: safeAll(g.Checks), Protect: safeAll(g.Protect),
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

func cardOf(c goal.Card, status goal.Status, without ...string) *card {
	shown := &card{Heading: plain.Safe(c.Heading), Status: status}
	for _, row := range c.Rows {
		if !slices.Contains(without, row.Label) {
			shown.Rows = append(shown.Rows, [2]string{row.Label, plain.Safe(strings.TrimRight(row.Value, "\n"))})
		}
	}
	return shown
}

// A form is what the Goals dialog sends. On edit, a list that is left out stays as it is.
type form struct {
	Verb                   goal.Verb
	Objective              string
	Checks, Protect        []string
	Turns, Minutes, Tokens int64
}

// line is the command that the user could have typed instead.
func (f form) line() (string, error) {
	if !slices.Contains([]goal.Verb{goal.VerbSet, goal.VerbEdit, goal.VerbPause, goal.VerbResume, goal.VerbClear}, f.Verb) {
		return "", fmt.Errorf("the verb must be set, edit, pause, resume or clear, not %q", f.Verb)
	}
	return command.Compose(goal.Line{
		Verb: f.Verb, Objective: goal.Fold(f.Objective), Checks: f.Checks, Protect: f.Protect,
		Limits: goal.Limits{Turns: f.Turns, Minutes: f.Minutes, Tokens: f.Tokens},
	})
}
