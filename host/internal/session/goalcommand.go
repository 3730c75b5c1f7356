package session

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
)

//go:embed goal_help.md
var goalHelp string

const longObjectiveChars = 1200

func (s *Session) goalCommand(ctx context.Context, args string, in Input) error {
	line, err := goal.Parse(args)
	if err != nil {
		return refusal{err}
	}
	switch line.Verb {
	case goal.VerbStatus:
		if g := s.Goal(); g != nil {
			s.showCard(g.Card())
		} else {
			s.print("No Goal is set. Set one with /goal TEXT; -c opens the latest session.")
		}
		return nil
	case goal.VerbHelp:
		s.print("%s", strings.TrimSpace(goalHelp))
		return nil
	case goal.VerbReport:
		return s.showReport(ctx)
	case goal.VerbDiff:
		return s.showDiff(ctx)
	case goal.VerbUndo:
		return s.undoCommand(ctx, in, line.Yes)
	case goal.VerbStop:
		return refuse("pause or clear? /goal pause stops the Goal and keeps it; /goal clear removes it. Nothing has changed")
	case goal.VerbPause:
		return s.changeGoal(ctx, goal.Pause{Kind: goal.ByUser, Reason: "You paused it."}, change{})
	case goal.VerbClear:
		if err = s.changeGoal(ctx, goal.Clear{}, change{}); err == nil {
			s.print("The Goal is cleared.")
		}
		return err
	case goal.VerbResume:
		return s.resumeGoal(ctx, change{attachment: in.Attachment}, line)
	}
	return s.setGoal(ctx, change{attachment: in.Attachment}, line)
}

func (s *Session) resumeGoal(ctx context.Context, with change, line goal.Line) error {
	c, index := s.config.Load(), s.evidenceNow()
	if err := c.needTrust(); err != nil {
		return err
	}
	var accepted []string
	with.baseline, accepted = s.repin(s.Goal())
	for _, id := range accepted {
		s.notify("Accepting the changed skill " + id + " as it now is.")
	}
	return s.changeGoal(ctx, goal.Resume{Options: line.Limits, Settings: c.limits(), Evidence: index.Last()}, with)
}

// A change is what goes with a command to the Goal.
type change struct {
	baseline *baseline
	// attachment goes with the next automatic turn.
	attachment string
	// onlyAfter, if not nil, is what s.goalChanges must still be.
	onlyAfter *int
}

// changeGoal applies a command unless it has been interrupted.
func (s *Session) changeGoal(ctx context.Context, e goal.Event, with change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if with.onlyAfter != nil && *with.onlyAfter != s.goalChanges {
		return errors.New("the Goal has changed in the meantime")
	}
	if _, pausing := e.(goal.Pause); pausing && s.state.Running() {
		s.withdraw()
	}
	err := s.stepWith(e, with.baseline)
	if err == nil {
		s.attachment = attached(with.attachment)
	}
	return err
}

func (s *Session) setGoal(ctx context.Context, with change, line goal.Line) (err error) {
	c := s.config.Load()
	if err := s.admitGoal(line, s.Goal()); err != nil {
		return err
	}
	s.notify(line.Warnings...)
	for _, check := range line.Checks {
		if err := permit.SyntaxError(check); err != nil {
			s.notify(fmt.Sprintf("The check `%s` does not look like valid bash (%v), so it may never pass. /goal edit --check replaces it.", plain.Line(check, 80), err))
		}
	}
	if line.Verb == goal.VerbEdit {
		if line.Protect != nil {
			if with.baseline, err = s.protecting(ctx, *cmp.Or(s.baselineNow(), &baseline{}), line.Protect); err != nil {
				return err
			}
		}
		return s.changeGoal(ctx, goal.Edit{Objective: line.Objective, Checks: line.Checks, Protect: line.Protect}, with)
	}
	if with.baseline, err = s.takeBaseline(ctx, line.Protect); err != nil {
		return err
	}
	replaced, skills := s.baselineNow(), s.skills()
	with.baseline.Hooks = skills.Sums(skills.Hooks())
	err = s.changeGoal(ctx, goal.Set{
		ID: strings.ToLower(rand.Text()[:12]), Objective: line.Objective, Checks: line.Checks, Protect: line.Protect,
		Hooks: skills.Hooks(), Options: line.Limits, Settings: c.limits(),
	}, with)
	if err != nil {
		replaced = with.baseline
	}
	if snapshot, missing := replaced.open(); missing == nil {
		_ = snapshot.Discard() // One that stays is reclaimed when it has been idle for long enough.
	}
	return err
}

// admitGoal refuses a line that sets or edits a Goal, if it must be refused.
func (s *Session) admitGoal(line goal.Line, present *goal.Goal) error {
	c := s.config.Load()
	if line.Keyword != "" && present.Unfinished() == nil {
		command := line.Keyword
		if alone, _ := goal.Parse(command); alone.Verb == goal.VerbStop {
			command = "pause (or /goal clear)"
		}
		return refuse("this line can be read in two ways, so nothing has changed. Type the one you mean:\n  /goal %s\n  /goal set %s",
			command, plain.Line(line.Objective, longObjectiveChars))
	}
	if line.Lone && present.Unfinished() == nil {
		return refuse("%[1]q is no command of /goal, so nothing has changed; /goal help lists them. To make it the objective of a new Goal:\n  /goal set %[1]s",
			plain.Line(line.Objective, 80))
	}
	if err := present.Unfinished(); err != nil && line.Verb == goal.VerbEdit {
		return refusal{err}
	}
	if err := c.needTrust(); err != nil {
		return err
	}
	most := evidence.RequestBytes(min(c.llm.Room(c.model), c.llm.Room(c.verifier()))) / 4
	if size := len(line.Objective) + len(strings.Join(line.Checks, "")); size >= most {
		return refuse("the objective is %d bytes and must be under %d, a quarter of a request; put the detail in a file and name that", size, most)
	}
	for _, command := range line.Checks {
		if s.journal.Mask(command) != command {
			return refuse("a check holds a provider's key, which a session never stores; name its variable instead")
		}
		if err := c.admitCheck(command); err != nil {
			return err
		}
	}
	return nil
}

// addTerms tells a user who has just set or edited g what they have signed up for.
func (c *config) addTerms(card *goal.Card, g *goal.Goal, canAsk bool) {
	card.Add("Skill", g.Hooks...)
	card.Add("Limits", cmp.Or(g.Windows(), "none"))
	gated, way := "", "--approval-mode sandbox or --yolo lets it work alone."
	switch c.policy.Mode {
	case permit.Default:
		gated = "edits and commands"
	case permit.AutoEdit:
		gated = "commands"
	}
	if gated != "" && len(g.Checks) > 0 {
		gated += " other than the checks"
	}
	switch mode := string(c.policy.Mode); {
	case c.policy.Mode == permit.Plan:
		card.Add("Approval", mode+": it can only read; edits and commands will be denied.")
	case gated == "":
		card.Add("Approval", mode)
	case canAsk:
		card.Add("Approval", mode+": it will stop and ask before "+gated+". /approval-mode sandbox or yolo lets it work alone.")
	default:
		card.Add("Approval", mode+": "+gated+" will be denied, as nobody is here to ask. "+way)
	}
	if len(g.Checks) == 0 {
		card.Add("Note", "There is no --check, so completion rests on the verifier model alone.")
	}
	if utf8.RuneCountInString(g.Objective) > longObjectiveChars {
		card.Add("Note", "The objective is over 1,200 characters, and is re-sent every turn.")
	}
}
