package goal

import (
	"errors"
	"fmt"
)

// ErrNone refuses a command that needs a Goal.
var ErrNone = errors.New("there is no Goal; set one with /goal TEXT")

var errComplete = errors.New("the Goal is complete; set a new one with /goal TEXT")

var errNothingToRepeat = errors.New("--fresh needs a --check to run in the new copy")

func (e Set) apply(s *State) error {
	s.Goal = &Goal{ID: e.ID, Revision: 1, Objective: e.Objective, Checks: e.Checks, Protect: e.Protect, Hooks: e.Hooks, Status: Active}
	s.Goal.Fresh, s.Goal.Setup = e.Fresh, e.Setup
	s.Goal.File, s.Goal.Attachment = e.File, e.Attachment
	s.Goal.BaselineDue = e.Baseline && len(e.Checks) > 0
	s.Goal.grant(e.Options, e.Settings, true)
	s.Ticket, s.Held, s.checkpointDue = Ticket{}, false, false
	return nil
}

// IsUnfinished reports whether g is a Goal that can be edited or resumed. It may be nil.
func (g *Goal) IsUnfinished() bool { return g.NeedUnfinished() == nil }

// NeedUnfinished returns an error unless g is a Goal that can be edited or resumed.
func (g *Goal) NeedUnfinished() error {
	switch {
	case g == nil:
		return ErrNone
	case g.Status == Complete:
		return errComplete
	}
	return nil
}

func (e Edit) apply(s *State) error {
	g := s.Goal
	if err := g.NeedUnfinished(); err != nil {
		return err
	}
	g.Revision++
	if e.Objective != "" {
		g.Objective, g.File, g.Reworded = e.Objective, e.File, true
	}
	if e.Attachment != "" {
		g.Attachment, g.Reworded = e.Attachment, true
	}
	g.Proposal, g.Rejection, g.Streaks = nil, "", Streaks{}
	if e.Checks != nil {
		g.Checks = e.Checks
	}
	g.Results, g.Findings, g.Checked = g.LastingResults(), nil, false
	if e.Protect != nil {
		g.Protect = e.Protect
	}
	if e.Setup != nil {
		g.Setup = e.Setup
	}
	if e.Fresh || e.NoFresh {
		g.Fresh = e.Fresh
	}
	if g.Fresh && len(g.Checks) == 0 {
		return fmt.Errorf("%w; --no-fresh takes it off", errNothingToRepeat)
	}
	s.Held = false
	s.dropGoalJob()
	return nil
}

func (e Pause) apply(s *State) error {
	if err := s.Goal.NeedUnfinished(); err != nil {
		return err
	}
	if s.Goal.Status != Active {
		return fmt.Errorf("the Goal is already stopped (%s); /goal resume continues it", s.Goal.Status)
	}
	s.Goal.pause(e.Kind, e.Reason)
	// Work can be done while the Goal is stopped, and a run after that would be no baseline.
	s.Goal.BaselineDue = false
	s.Held = false
	s.dropGoalJob()
	return nil
}

func (e Resume) apply(s *State) error {
	g := s.Goal
	if err := g.NeedUnfinished(); err != nil {
		return err
	}
	if s.Running() {
		return errors.New("the Goal is already running; to change its limits, /goal pause and then resume with them")
	}
	if g.LimitKind == EvidenceCatalog || g.LimitKind == CheckpointRequest {
		g.WindowAfter, g.Stalls, g.CheckpointFailure = e.Evidence, 0, ""
		s.checkpointDue = false
	}
	g.grant(e.Options, e.Settings, false)
	g.enter(Active, "")
	g.Streaks, g.LastWords = Streaks{}, ""
	s.Held = false
	return nil
}

func (Clear) apply(s *State) error {
	if s.Goal == nil {
		return ErrNone
	}
	s.Goal, s.Held = nil, false
	s.dropGoalJob()
	return nil
}

// dropGoalJob leaves alone a chat turn that began while the Goal was stopped.
func (s *State) dropGoalJob() {
	if s.Ticket.Goal != "" {
		s.Ticket = Ticket{}
	}
}

func (Wake) apply(s *State) error {
	s.Held = false
	return nil
}

func (Hold) apply(s *State) error {
	if !s.Running() {
		return errors.New("the Goal is not running")
	}
	s.Held = true
	s.Ticket = Ticket{}
	return nil
}

func (e Input) apply(s *State) error {
	s.Queued++
	s.Held = s.Held && !e.Wake
	return nil
}

func (Withdraw) apply(s *State) error {
	s.Queued = 0
	return nil
}

func (e Billed) apply(s *State) error {
	s.Goal = s.Goal.Charged(e)
	return nil
}
