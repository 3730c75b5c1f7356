package goal

// An Event is something that happened: a command of the user's, or the result of a job.
type Event interface {
	// apply changes s, whose Goal is a private copy.
	apply(s *State) error
}

// Set creates the Goal or replaces it.
type Set struct {
	ID, Objective          string
	Checks, Protect, Hooks []string
	Setup                  []string
	Fresh                  bool
	File, Attachment       string
	Options, Settings      Limits
	// Baseline has the checks run before the first turn.
	Baseline bool
}

// Edit rewords the Goal. Empty text and a nil list are kept as they were.
type Edit struct {
	Objective              string
	Checks, Protect, Setup []string
	// Fresh turns the fresh copy on, and NoFresh turns it off. With neither it is kept as it was.
	Fresh, NoFresh bool
	// File counts only with an Objective.
	File, Attachment string
}

// Pause stops an Active Goal.
type Pause struct {
	Kind   PauseKind
	Reason string
}

// Resume continues the Goal and renews its spent windows.
type Resume struct {
	Options, Settings Limits
	// Evidence is the number of the newest evidence record.
	Evidence int
}

// Clear removes the Goal.
type Clear struct{}

// Wake lets a Held Goal go on as it was.
type Wake struct{}

// Hold lets go of an Active Goal without stopping it, so that another process can go on with it.
type Hold struct{}

// Input queues something that the user typed.
type Input struct {
	// Wake lets a Held Goal go on with this input as its next turn.
	Wake bool
}

// Withdraw drops the queued inputs.
type Withdraw struct{}

// Billed counts the tokens and the cost of one model call. It needs no ticket, since cancelled work costs money too.
type Billed struct {
	Goal     string
	Tokens   int64
	SideCall bool
	Cost     Cost
}

// Proposed records a proposal made in a Goal turn.
type Proposed struct {
	Ticket   Ticket
	Proposal Proposal
}

// TurnEnded is the result of a turn.
type TurnEnded struct {
	Ticket Ticket
	// NoTurn means that the input needed no turn of the working model.
	NoTurn bool
	// Progress means that a tool other than the Goal's own returned a result.
	Progress bool
	// Repeated means that every such call had been made in an earlier turn.
	Repeated bool
	// Changed means that a file changed.
	Changed bool
	// CheckpointDue means that the evidence window is nearly full.
	CheckpointDue bool
	// Failure is set if the turn could not go on.
	Failure *Pause
	// Stop is set if the turn ended well, and in a way after which the Goal must not go on by itself.
	Stop *Pause
	// Said is the model's last text in the turn.
	Said string
}

// A Decision is the outcome of judging a proposal.
type Decision string

// The decisions. Anything else leaves the proposal unjudged.
const (
	Accept    Decision = "accept"
	Reject    Decision = "reject"
	NoVerdict Decision = "none"
)

// Judged is the result of a Verify job.
type Judged struct {
	Ticket   Ticket
	Decision Decision
	Reason   string
	// ByVerifier is false if the host decided, as it does when a check fails.
	ByVerifier bool
	// BlamedHooks are those that kept the proposal from being judged.
	BlamedHooks []string
	Results     []CheckResult
	Findings    []string
}

// A Fault is what a failed checkpoint met.
type Fault string

// The faults.
const (
	Capacity      Fault = "capacity"
	UnusableReply Fault = "unusable reply"
	NoAnswer      Fault = "no answer"
	TooLarge      Fault = "request too large"
	Unreadable    Fault = "unreadable evidence"
)

// Checkpointed is the result of a Checkpoint job.
type Checkpointed struct {
	Ticket Ticket
	// Fault is empty after a success.
	Fault  Fault
	Detail string
	// Overflowed means that the evidence window is still more than full.
	Overflowed bool
}
