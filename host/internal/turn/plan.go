package turn

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/permit"
)

const (
	draftSkill  = "goal-draft"
	draftIntent = "Carry out the plan that the conversation ends with."

	keepPlanning = "Keep planning"
	draftGoal    = "Draft a Goal"
)

// planPattern finds the heading that the model is asked for, or the numbered steps that one may write instead.
var planPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^(#+ |\*\*).*\bplan\b|^plan\b.*:|^1[.)] (?s:.*)^2[.)] `)
})

// isPlan tells a plan from the answer to a question, which is as usual in plan mode and must not end in a dialog.
func isPlan(answer string) bool { return planPattern().MatchString(answer) }

// offerGoal follows a turn that the user began. If that ended in a plan, it offers to draft a Goal from it.
func offerGoal(ctx context.Context, j *job.Job, answer string) error {
	c := j.Config()
	if c.Mode != permit.Plan || j.Ticket.Goal != "" || j.MessageWaits.Err() != nil || !isPlan(answer) {
		return nil
	}
	skill, err := c.Skills().Find(draftSkill)
	if err != nil {
		return nil // The user has disabled the skill.
	}
	if !j.Person.CanAsk || !j.Attended() {
		j.Ledger.Notify("To draft a Goal from this plan, leave plan mode and run in this session: /" + draftSkill + " carry out the plan")
		return nil
	}
	working := permit.Mode(c.ApprovalMode)
	if working == permit.Plan {
		working = permit.Default
	}
	// Whatever the user sends instead of an answer is an answer too.
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(j.MessageWaits, cancel)()
	answers, err := j.Person.Ask(asking, event.Question{
		Header:   "Plan",
		Question: "Draft a Goal from this plan? You can also type what to change.",
		Options: []event.Option{
			{Label: keepPlanning},
			{Label: draftGoal, Description: "you see it before anything runs; approving it switches to " + string(working) + " mode"},
		},
	})
	switch {
	case err != nil || answers[0] == keepPlanning:
		return nil
	case answers[0] != draftGoal:
		j.Steps, j.Images = 0, nil
		return Message(event.Input{Text: strings.TrimSpace(answers[0])})(ctx, j)
	}

	// No Goal can be proposed in plan mode. Drafting only reads, and the mode comes back unless a Goal is approved.
	if err := j.Project.SetMode(working); err != nil {
		return err
	}
	_, err = hosttool.RunSkill(ctx, j, skill, draftIntent)
	if j.Approved != nil && err == nil {
		j.Ledger.Notify("The approval mode is " + string(working) + " for this session.")
	} else if j.Config().Mode == working {
		j.Ledger.Fail(0, j.Project.SetMode(permit.Plan))
	}
	return err
}
