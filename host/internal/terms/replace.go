package terms

import (
	"context"
	"errors"
	"fmt"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// This file keeps a slip of the fingers from replacing a Goal.

func isPersonThere(p job.Parts) bool {
	return (p.Person.CanAsk || p.Person.CanApprove) && p.Person.Present()
}

// admitOver refuses an edit of nothing, and a line that may be a mistyped command.
// A script that has no unfinished Goal to lose is taken at its word.
func admitOver(line goal.Line, present *goal.Goal, personThere bool) error {
	nothingUnfinished := present.NeedUnfinished()
	switch {
	case nothingUnfinished != nil && line.Verb == goal.VerbEdit:
		return refusal.Of(nothingUnfinished)
	case line.Lone && present != nil && (personThere || nothingUnfinished == nil):
		return refusal.New("%[1]q is no command of /goal, so nothing has changed; /goal help lists them. To make it the objective of a new Goal:\n  /goal set %[1]s",
			plain.Line(line.Objective, 80))
	case nothingUnfinished != nil:
	case line.Keyword != "":
		command := line.Keyword
		if alone, _ := goal.Parse(command); alone.Verb == goal.VerbStop {
			command = "pause (or /goal clear)"
		}
		return refusal.New("this line can be read in two ways, so nothing has changed. Type the one you mean:\n  /goal %s\n  /goal set %s",
			command, plain.Line(line.Objective, longObjectiveChars))
	}
	return nil
}

// ConfirmReplacing reports whether a typed line may go ahead. It asks if that would replace an unfinished Goal.
func ConfirmReplacing(ctx context.Context, p job.Parts, line goal.Line) (bool, error) {
	present := p.Ledger.Goal()
	if line.Verb != goal.VerbSet || line.Yes || !present.IsUnfinished() || !isPersonThere(p) {
		return true, nil
	}
	// Nobody is asked about a line that would be refused anyway.
	if err := Admit(p, line, present); err != nil {
		return false, err
	}
	agreed, err := askToReplace(ctx, p, line, present)
	if errors.Is(err, person.ErrUnattended) {
		return true, nil
	}
	if !agreed {
		p.Ledger.Print("The Goal is kept. /goal shows it, and a message without /goal goes to the model.")
	}
	return agreed, nil
}

func askToReplace(ctx context.Context, p job.Parts, line goal.Line, present *goal.Goal) (bool, error) {
	const shown = 200
	old, next := plain.Line(present.Objective, shown), plain.Line(line.Objective, shown)
	if !p.Person.CanAsk {
		card := goal.Card{Heading: "Replace the unfinished Goal?"}
		card.Add("Objective", next)
		card.Add("Replaces", fmt.Sprintf("%s (%s)", old, present.Status))
		return p.Person.Approve(ctx, card)
	}
	return p.Person.Confirm(ctx, "Goal", fmt.Sprintf("Replace the unfinished Goal “%s” with “%s”?", old, next), "Keep it", "Replace it")
}
