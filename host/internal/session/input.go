package session

import (
	"context"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
)

// MaxPrompt is the most bytes in one Input.
const MaxPrompt = 8 << 20

// An Input is a message or a command.
type Input struct {
	Text string
	// Attachment goes to the model with the text, and is never read as a command.
	Attachment string
}

// Submit takes input at any time, and returns at once. An Idle event follows when nothing is left to do.
func (s *Session) Submit(in Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.inbox = append(s.inbox, in)
	s.preempt()
	if s.stopReading == nil {
		s.stopReading = func() {}
		s.workers.Go(s.readInbox)
	}
}

// yielding is ctx for a command that waits for the user. It ends when another command is submitted,
// since that may be /goal pause and must not be held up.
func (s *Session) yielding(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopAsking = cancel
	s.preempt()
	return ctx, cancel
}

// preempt needs s.mu. With no job there is nothing to be urgent about, and a command may be waiting for the answer.
func (s *Session) preempt() {
	if s.stopAsking != nil && s.job != nil && slices.ContainsFunc(s.inbox, func(in Input) bool { return strings.HasPrefix(strings.TrimSpace(in.Text), "/") }) {
		s.stopAsking()
	}
}

// readInbox deals with input in order, beside whatever job is running.
func (s *Session) readInbox() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.inbox) > 0 {
		in := s.inbox[0]
		ctx, cancel := context.WithCancel(context.Background())
		s.inbox, s.stopReading = s.inbox[1:], cancel
		s.mu.Unlock()
		s.fail(s.read(ctx, in))
		cancel()
		s.mu.Lock()
	}
	s.stopReading = nil
	s.settle()
}

func (s *Session) read(ctx context.Context, in Input) error {
	if len(in.Text)+len(in.Attachment) > MaxPrompt {
		return refuse("the message is over the limit of 8 MiB; put it in a file and name that instead")
	}
	in.Text = strings.TrimSpace(strings.ToValidUTF8(in.Text, "\uFFFD"))
	if name, args, ok := splitCommand(in.Text); ok {
		return s.command(ctx, name, args, in)
	}
	if command, ok := strings.CutPrefix(in.Text, "!"); ok {
		return s.bang(ctx, in.Text, strings.TrimSpace(command))
	}
	if in.Text == "" && strings.TrimSpace(in.Attachment) == "" {
		return refuse("the message is empty")
	}
	if err := s.config.Load().needModel(); err != nil {
		return err
	}
	return s.enqueue(ctx, true, task{in.Text, func(ctx context.Context, j *job) (bool, error) {
		text := strings.TrimSpace(in.Text + "\n\n" + attached(in.Attachment))
		return true, s.turn(ctx, j, &journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: text, Context: s.mentioned(ctx, in.Text)})
	}})
}

// enqueue gives t a job as soon as it is its turn. If wake is set, a restored Goal goes on with it.
func (s *Session) enqueue(ctx context.Context, wake bool, t task) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		s.events.emit(Returned{[]string{t.text}})
		return nil
	}
	s.tasks = append(s.tasks, t)
	err := s.step(goal.Input{Wake: wake && s.mayWake()})
	if len(s.tasks) > 0 {
		if s.job != nil && s.job.stopWaiting != nil {
			s.job.stopWaiting()
		}
		s.events.emit(Said{Text: t.text, Queued: true})
	}
	return err
}

// Wake shows a restored Goal and, if it was active, lets it go on. An Idle event follows when nothing is left to do.
func (s *Session) Wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Goal != nil {
		s.showCard(s.state.Goal.Card())
	}
	if s.state.Held && !s.closed && s.mayWake() {
		s.fail(s.step(goal.Wake{}))
	}
	s.settle()
}

// mayWake tells the user if a restored Goal is held back for lack of trust. It needs s.mu.
func (s *Session) mayWake() bool {
	err := s.config.Load().needTrust()
	if err != nil && s.state.Held {
		s.notify("The Goal is not running: " + err.Error() + ". Then /goal resume.")
	}
	return err == nil
}

// Interrupt cancels whatever runs, pauses a running Goal and hands back what was queued.
// An Idle event follows.
func (s *Session) Interrupt(kind goal.PauseKind, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupt(goal.Pause{Kind: kind, Reason: reason})
	s.settle()
}

// interrupt needs s.mu.
func (s *Session) interrupt(pause goal.Pause) {
	s.withdraw()
	for _, in := range s.inbox {
		s.events.emit(Returned{[]string{in.Text}})
	}
	s.inbox = nil
	if s.stopReading != nil {
		s.stopReading()
	}
	if s.state.Running() {
		s.fail(s.step(pause))
	}
	if s.job != nil {
		s.job.cancel()
	}
}

// withdraw needs s.mu.
func (s *Session) withdraw() {
	if len(s.tasks) == 0 {
		return
	}
	var returned Returned
	for _, t := range s.tasks {
		returned.Texts = append(returned.Texts, t.text)
	}
	s.tasks = nil
	s.fail(s.step(goal.Withdraw{}))
	s.events.emit(returned)
}
