package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// A form is what the Goals dialog sends. On edit, whatever is left out stays as it is.
type form struct {
	Verb      goal.Verb `json:"verb"`
	Objective string    `json:"objective"`
	Checks    []string  `json:"checks"`
	Protect   []string  `json:"protect"`
	Setup     []string  `json:"setup"`
	Fresh     *bool     `json:"fresh"`
	Turns     limit     `json:"turns"`
	Minutes   limit     `json:"minutes"`
	Tokens    limit     `json:"tokens"`
	Cost      limit     `json:"cost"`
	// Worktree names the one in which a new session is to have the Goal.
	Worktree string `json:"worktree"`
	// Expects is the Goal that the user was looking at.
	Expects *event.GoalVersion `json:"expects,omitempty"`
}

// A limit is the value of an option as it was typed. It is empty for the default.
type limit string

// UnmarshalJSON also takes a number, of which zero is the default.
func (l *limit) UnmarshalJSON(data []byte) error {
	var number json.Number
	if data[0] == '"' || json.Unmarshal(data, &number) != nil {
		return json.Unmarshal(data, (*string)(l))
	}
	if number != "0" {
		*l = limit(number)
	}
	return nil
}

func limitOf(size float64) limit {
	if size == 0 {
		return ""
	}
	return limit(strconv.FormatFloat(size, 'f', -1, 64))
}

// formOf is the form that would set a proposed Goal.
func formOf(l goal.Line) *form {
	dollars := float64(l.Limits.Cost)
	if dollars > 0 {
		dollars = *goal.Cost{Nanos: l.Limits.Cost}.USD()
	}
	return &form{
		Verb: l.Verb, Objective: plain.Safe(l.Objective), Fresh: &l.Fresh,
		Checks: safeAll(l.Checks), Protect: safeAll(l.Protect), Setup: safeAll(l.Setup),
		Turns: limitOf(float64(l.Limits.Turns)), Minutes: limitOf(float64(l.Limits.Minutes)),
		Tokens: limitOf(float64(l.Limits.Tokens)), Cost: limitOf(dollars),
	}
}

var formVerbs = []goal.Verb{goal.VerbSet, goal.VerbEdit, goal.VerbPause, goal.VerbResume, goal.VerbClear, goal.VerbUndo, goal.VerbCommit}

// input is the command that the user could have typed instead.
func (f form) input() (event.Input, error) {
	if !slices.Contains(formVerbs, f.Verb) {
		return event.Input{}, fmt.Errorf("the verb must be one of %v, not %.80q", formVerbs, f.Verb)
	}
	line := goal.Line{Verb: f.Verb, Objective: goal.Fold(f.Objective), Checks: f.Checks, Protect: f.Protect, Setup: f.Setup}
	if f.Verb == goal.VerbSet {
		if line.Objective == "" {
			return event.Input{}, refusal.About(refusal.Objective, errors.New("the objective is missing"))
		}
		// The form's button has said that it replaces a Goal. Nobody has seen the one that a worktree may have.
		line.Yes = f.Worktree == "" && (f.Expects == nil || f.Expects.ID != "")
	} else if f.Worktree != "" {
		return event.Input{}, errors.New("only a new Goal can be given a worktree")
	}
	if f.Fresh != nil {
		line.Fresh, line.NoFresh = *f.Fresh, !*f.Fresh && f.Verb == goal.VerbEdit
	}
	if line.Fresh && len(line.Checks) == 0 && f.Verb == goal.VerbSet {
		return event.Input{}, refusal.About("--fresh", line.Validate())
	}
	limits := map[string]limit{"--max-turns": f.Turns, "--max-minutes": f.Minutes, "--token-budget": f.Tokens, "--max-cost": f.Cost}
	for _, option := range goal.FileOptions() {
		if value := strings.TrimSpace(string(limits[option.Name])); value != "" {
			if err := option.Take(&line, value); err != nil {
				return event.Input{}, refusal.About(refusal.Topic(option.Name), fmt.Errorf("this %w", err))
			}
		}
	}
	text, err := command.Compose(line)
	return event.Input{Text: text, Expects: f.Expects}, err
}
