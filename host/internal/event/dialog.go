package event

import "github.com/qed/qed/host/internal/goal"

// A Dialog asks the user something, and holds exactly one of its three kinds of question.
// Only one is open at a time. Any front end may answer it, and its DialogClosed always follows.
type Dialog struct {
	// ID keeps a late answer from settling the next dialog.
	ID         string
	Permission *Permission
	Questions  []Question
	// Proposal is a Goal to approve. The front end must show the whole card, with the line breaks in its values.
	Proposal *goal.Card
	// Line, if not nil, would set the proposed Goal. A front end that answers Edit gives it to the user to change.
	Line *goal.Line
}

// DialogClosed means that the open Dialog has been answered or withdrawn.
type DialogClosed struct{}

// A Permission is a call that needs the user's consent.
type Permission struct {
	Call   ToolStarted
	Reason string
	// Diff is what an edit would change.
	Diff string
	// Always are the rules that AllowAlways would store. If there are none, it must not be offered.
	Always []string
}

// A Question offers the user a choice.
type Question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header,omitempty"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
}

// An Option is one choice.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// An Answer settles the Dialog that it names.
type Answer struct {
	Dialog string
	// Consent answers a Permission or a Proposal.
	Consent Consent
	// Answers has an entry for each question: the chosen labels joined by ", ", or the user's own words.
	// None means that the user declined.
	Answers []string
	// Unattended means that the front end turned out to be unable to ask.
	Unattended bool
}

// Consent is a yes or a no.
type Consent int

// The kinds of consent.
const (
	Refuse Consent = iota
	AllowOnce
	AllowAlways
	// Edit answers a Proposal that the user will change and set themselves. The session sets nothing.
	Edit
)
