package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/turn"
)

type input struct {
	id event.InputID
	event.Input
	// queued means that it has been shown as waiting behind a command, and has no place in the transcript yet.
	queued bool
}

// A reading is a command that is being carried out, on a goroutine of its own and beside the job.
type reading struct {
	cancel context.CancelFunc
	// withdraw declines its questions.
	withdraw func()
	givesWay bool
}

// A task is an input that needs a job: a message, or a command that must not run beside a turn.
type task struct {
	input
	run job.Task
	// said means that the input already has its place in the transcript.
	said bool
}

// Submit takes input at any time. Inputs are looked at in the order that they came.
func (s *Session) Submit(in event.Input) (id event.InputID) {
	in.Text = strings.TrimSpace(strings.ToValidUTF8(in.Text, "\uFFFD"))
	s.do(func() {
		if s.closing {
			return
		}
		s.lastInput++
		id = s.lastInput
		queued := s.commandAsks() && len(in.Text) <= event.MaxPrompt
		if queued {
			s.parts.Ledger.Show(event.Said{Input: id, Text: in.Text, Queued: true})
		}
		s.inbox = append(s.inbox, input{id: id, Input: in, queued: queued})
		s.readInbox()
	})
	return id
}

// commandAsks reports whether the command that holds up the inbox may be waiting for the user. Others end by themselves.
func (s *Session) commandAsks() bool {
	return s.reading != nil && (s.reading.givesWay || s.parts.Ledger.UnderWay().Dialog != nil)
}

// readInbox goes through the inputs until one is a command, and is called again when that has ended.
func (s *Session) readInbox() {
	for s.reading == nil && len(s.inbox) > 0 {
		in := s.inbox[0]
		s.inbox = s.inbox[1:]
		switch badImage := in.CheckImages(); {
		case badImage != nil:
			s.taken(in, false, badImage)
		case len(in.Text)+len(in.Attachment) > event.MaxPrompt:
			s.taken(in, false, refusal.New("the message is over the limit of 8 MiB; put it in a file and name that instead"))
		case command.Is(in.Text) && !command.StartsWithFolder(s.parts, in.Text):
			s.startCommand(in)
		default:
			s.taken(in, true, s.takeMessage(in))
		}
	}
	// With no job there is nothing to be urgent about, and the next command may need the answer to this one.
	commandWaits := slices.ContainsFunc(s.inbox, func(in input) bool { return command.IsSlash(in.Text) })
	if commandWaits && s.reading.givesWay && s.newest != nil {
		s.reading.cancel()
	}
	s.announceIdle()
}

func (s *Session) taken(in input, isTask bool, err error) {
	s.parts.Ledger.Fail(in.id, err)
	if err != nil && in.queued {
		s.giveBack(in)
	}
	s.parts.Ledger.Show(event.Taken{Input: in.id, Task: isTask && err == nil})
}

func (s *Session) takeMessage(in input) error {
	if in.Text == "" && strings.TrimSpace(in.Attachment) == "" && len(in.Images) == 0 {
		return refusal.New("the message is empty")
	}
	if err := s.parts.Config().NeedModel(); err != nil {
		return err
	}
	return s.enqueue(task{input: in, run: turn.Message(in.Input)}, s.mayWake())
}

func (s *Session) startCommand(in input) {
	isSlash := command.IsSlash(in.Text)
	if isSlash {
		s.parts.Ledger.Show(event.Said{Input: in.id, Text: in.Text, Command: true})
		in.queued = false
	}
	ctx, cancel := context.WithCancel(context.Background())
	ctx, withdraw := person.Withdrawable(ctx)
	s.reading = &reading{cancel: cancel, withdraw: withdraw, givesWay: command.GivesWay(in.Text)}
	go func() {
		defer cancel()
		settingBefore := s.parts.Ledger.View().Setting
		result, err := command.Run(ctx, s.parts, in.Input)
		// A set-up can fail long after the user has left, and no Goal is there to stop.
		if setting := s.parts.Ledger.View().Setting; err != nil && ctx.Err() == nil && setting != nil && setting != settingBefore {
			s.notifier.Stopped(nil, err)
		}
		s.do(func() {
			if err == nil {
				err = s.carryOut(ctx, task{input: in, run: result.Task, said: isSlash}, result)
			}
			s.taken(in, result.Task != nil, err)
			s.reading = nil
			s.readInbox()
		})
	}()
}

// DeclineCommandQuestions is for when the user has left. A command that still asked them would hold up every later
// input, /goal pause included. The questions of a turn stay open.
func (s *Session) DeclineCommandQuestions() {
	s.do(func() {
		if s.reading != nil {
			s.reading.withdraw()
		}
	})
}

// carryOut does what a command wants of the session, unless the command has been interrupted.
func (s *Session) carryOut(ctx context.Context, t task, result command.Result) error {
	if err := s.change(ctx, result.Change); err != nil {
		return err
	}
	switch {
	case result.Switch != nil && ctx.Err() == nil:
		result.Switch.Input = t.id
		s.parts.Ledger.Show(*result.Switch)
	case result.Quit:
		s.interrupt(goal.Pause{Kind: goal.Interrupted, Reason: "You typed /quit."})
	case t.run != nil && ctx.Err() != nil:
		s.giveBack(t.input)
	case t.run != nil:
		return s.enqueue(t, false)
	}
	return nil
}

// enqueue gives t a job as soon as it is its turn. If wake is set, a restored Goal goes on with it.
func (s *Session) enqueue(t task, wake bool) error {
	s.queue = append(s.queue, t)
	err := s.step(goal.Input{Wake: wake})
	if len(s.queue) == 0 {
		return err
	}
	// It runs after what is shown next, so it is said again then.
	s.queue[len(s.queue)-1].said = false
	s.parts.Ledger.Show(event.Said{Input: t.id, Text: t.Text, Queued: true})
	if s.newest != nil {
		s.newest.hurry()
	}
	return err
}

// Wake shows a restored Goal and lets it go on, if it was active or still lacks its commit.
// An Idle event follows when nothing is left to do.
func (s *Session) Wake() {
	commit := command.OverdueCommit(context.Background(), s.parts)
	s.do(func() {
		state := s.parts.Ledger.State()
		// The card would come between an open question and the place for its answer.
		if state.Goal != nil && s.parts.Ledger.UnderWay().Dialog == nil {
			s.parts.Ledger.ShowNow(event.CardOutput(state.Goal.Card()))
		}
		if !s.closing && s.mayWake() && state.Held {
			s.parts.Ledger.Fail(0, s.step(goal.Wake{}))
		}
		if commit != nil && !s.closing && !s.busy() {
			s.parts.Ledger.Fail(0, s.enqueue(task{run: commit, said: true}, false))
		}
		s.announceIdle()
	})
}

// mayWake tells the user if a restored Goal is held back, for lack of trust or because it was being replaced.
func (s *Session) mayWake() bool {
	if s.parts.Ledger.NotifyOfSetting() {
		return false
	}
	err := s.parts.Config().NeedTrust()
	if err != nil && s.parts.Ledger.State().Held {
		s.parts.Ledger.Notify("The Goal is not running: " + err.Error() + ". Then /goal resume.")
	}
	return err == nil
}

// Interrupt cancels whatever runs, pauses a running Goal and hands back what was queued.
func (s *Session) Interrupt(kind goal.PauseKind, reason string) {
	s.do(func() {
		s.cancelStopHooks()
		s.interrupt(goal.Pause{Kind: kind, Reason: reason})
		s.announceIdle()
	})
}

func (s *Session) interrupt(pause goal.Pause) {
	s.withdrawQueue()
	for _, in := range s.inbox {
		s.giveBack(in)
	}
	s.inbox = nil
	if s.reading != nil {
		s.reading.cancel()
	}
	if s.parts.Ledger.State().Running() {
		s.parts.Ledger.Fail(0, s.step(pause))
	}
	if s.newest != nil {
		s.newest.cancel()
	}
}

func (s *Session) withdrawQueue() {
	withdrawn := s.queue
	if len(withdrawn) == 0 {
		return
	}
	s.queue = nil
	s.parts.Ledger.Fail(0, s.step(goal.Withdraw{}))
	for _, t := range withdrawn {
		s.giveBack(t.input)
	}
}

func (s *Session) giveBack(in input) {
	s.parts.Ledger.Show(event.Returned{Input: in.id, Text: in.Text, PassedOn: s.suspended})
}

// announceIdle tells the front ends if nothing is left to do.
func (s *Session) announceIdle() {
	if s.busy() {
		return
	}
	// Background commands outlive a turn and a pause, so a person who sees qed at rest must hear of them.
	n := s.parts.Dir.Shell.Running()
	if n > 0 && n != s.backgroundMentioned && s.parts.Person.CanPermit {
		s.parts.Ledger.Notify(fmt.Sprintf("Background jobs still running: %d. /jobs lists them, and /jobs stop ends them.", n))
	}
	s.backgroundMentioned = n
	s.parts.Ledger.Show(event.Idle{Through: s.lastInput})
}
