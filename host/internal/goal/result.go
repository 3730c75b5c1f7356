package goal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

const (
	maxIdleTurns   = 3
	maxRejections  = 5
	maxRepeats     = 10
	maxUnconvinced = 10
	maxStalls      = 3

	maxFailureChars   = 500
	maxLastWordsBytes = 4000
)

func (e Proposed) apply(s *State) error {
	if e.Ticket != s.Ticket || e.Ticket.Goal == "" || !e.Ticket.IsTurn() {
		return ErrStale
	}
	if status := e.Proposal.Status; status != Complete && status != Blocked {
		return fmt.Errorf("status must be %q or %q, not %q", Complete, Blocked, status)
	}
	s.Goal.Proposal = &e.Proposal
	return nil
}

func (e TurnEnded) apply(s *State) error {
	if err := s.finish(e.Ticket, e.Ticket.IsTurn()); err != nil || e.Ticket.Goal == "" || e.NoTurn {
		return err
	}
	g := s.Goal
	g.Checked = false
	if e.Failure != nil && e.Ticket.Kind != WindDown {
		g.pause(e.Failure.Kind, e.Failure.Reason)
		return nil
	}
	if e.Failure == nil {
		g.Turns.Used++
	}
	g.WoundDown = g.WoundDown || e.Ticket.Kind == WindDown
	g.Reworded, g.BaselineReport = false, ""
	s.checkpointDue = e.CheckpointDue
	g.Streaks.count(e, g.Proposal != nil)

	switch {
	case e.Stop != nil && e.Stop.Kind == Looping:
		g.giveUp(Looping, e.Stop.Reason)
	case e.Stop != nil:
		g.pause(e.Stop.Kind, e.Stop.Reason)
	case g.Proposal != nil:
	case g.Streaks.Idle >= maxIdleTurns:
		g.giveUp(NoProgress, fmt.Sprintf("%d turns in a row ran no tool and made no proposal.", g.Streaks.Idle))
	case g.Streaks.Repeats >= maxRepeats:
		g.giveUp(Looping, fmt.Sprintf("%d turns in a row only repeated earlier calls, and no file changed.", g.Streaks.Repeats))
	}
	if g.Status != Active || g.WoundDown {
		g.LastWords = plain.Cut(strings.TrimSpace(e.Said), maxLastWordsBytes)
	}
	return nil
}

func (s *Streaks) count(e TurnEnded, proposed bool) {
	if e.Ticket.Kind == UserTurn {
		*s = Streaks{}
		return
	}
	s.Idle++
	if e.Progress || proposed {
		s.Idle = 0
	}
	switch {
	case e.Changed:
		s.Repeats, s.Rejections = 0, 0
	case e.Repeated:
		s.Repeats++
	case e.Progress:
		s.Repeats = 0
	}
}

// giveUp pauses a Goal that is going nowhere, unless a spent window is about to stop it for its own reason.
func (g *Goal) giveUp(kind PauseKind, reason string) {
	if limit, _ := g.Spent(); limit == "" {
		g.pause(kind, reason)
	}
}

func (e Judged) apply(s *State) error {
	if err := s.finish(e.Ticket, e.Ticket.Kind == Verify); err != nil {
		return err
	}
	g := s.Goal
	g.Results, g.Findings = e.Results, e.Findings
	g.Checked = slices.ContainsFunc(e.Results, func(r CheckResult) bool { return r.After != nil })
	switch e.Decision {
	case Accept:
		// This is the only way to Complete.
		g.enter(g.Proposal.Status, e.Reason)
		if g.Status == Blocked {
			g.Obstacle = g.Proposal.Reason
		}
		g.Proposal, g.Rejection, g.LastWords = nil, "", ""
	case Reject:
		g.Proposal, g.Rejection = nil, e.Reason
		g.countRejection(e.ByVerifier)
	default:
		g.pause(VerifierFailed, e.Reason)
		g.BlamedHooks = e.BlamedHooks
	}
	return nil
}

func (g *Goal) countRejection(byVerifier bool) {
	g.Streaks.Rejections++ // A change to a file resets this.
	if byVerifier {
		g.Streaks.Unconvinced++
	}
	switch {
	case g.Streaks.Rejections >= maxRejections:
		g.giveUp(Looping, fmt.Sprintf("%d proposals in a row were rejected, and no file changed.", g.Streaks.Rejections))
	case g.Streaks.Unconvinced >= maxUnconvinced:
		g.giveUp(Looping, fmt.Sprintf("The verifier rejected %d proposals in a row.", g.Streaks.Unconvinced))
	}
}

var stallAdvice = map[Fault]string{
	Capacity:      "the claims are at capacity and the evidence still does not fit. Narrow the objective.",
	UnusableReply: "the checkpoint model gave an unusable reply. Narrowing the objective will not help; set goals.checkpointModel to a model that returns the structure.",
	NoAnswer:      "the checkpoint model gave no answer",
}

func (e Checkpointed) apply(s *State) error {
	if err := s.finish(e.Ticket, e.Ticket.Kind == Checkpoint); err != nil {
		return err
	}
	g := s.Goal
	g.CheckpointFailure = plain.Line(e.Detail, maxFailureChars)
	switch {
	case e.Fault == "":
		g.Stalls, g.CheckpointFailure = 0, ""
	case e.Fault == TooLarge:
		g.limit(CheckpointRequest, "A checkpoint request is too large to send even with one record. Shorten the objective, or set goals.checkpointModel to a model with a larger context.")
	case e.Fault == Unreadable:
		g.limit(EvidenceCatalog, "The evidence could not be read: "+g.CheckpointFailure)
		g.CheckpointFailure = ""
	case e.Overflowed:
		g.Stalls++
		if g.Stalls >= maxStalls {
			reason := fmt.Sprintf("%d checkpoints in a row stalled: %s", g.Stalls, stallAdvice[e.Fault])
			if e.Fault == NoAnswer {
				reason += " (" + g.CheckpointFailure + ")."
			}
			g.limit(EvidenceCatalog, reason)
		}
	}
	return nil
}
