package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

const (
	textBytes   = 256 << 10
	outputBytes = 16 << 10
	titleChars  = 300
)

// An entry is a finished piece of the transcript. page/types.js lists the kinds.
type entry struct {
	Kind  string `json:"kind"`
	Text  string `json:"text,omitempty"`
	Nodes []node `json:"nodes,omitempty"`
	Card  *card  `json:"card,omitempty"`
	Call  *call  `json:"call,omitempty"`
	// Files are those of a patch.
	Files []file `json:"files,omitempty"`
}

type call struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Whole is the title as it was written, if Title has folded or cut it.
	Whole   string `json:"whole,omitempty"`
	By      string `json:"by,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Output  string `json:"output,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

// shown and excerpt make a text fit for the page. An excerpt is the shorter, for what stands beside a call.
func shown(text string) string   { return plain.Safe(plain.Cut(text, textBytes)) }
func excerpt(text string) string { return plain.Safe(plain.Cut(text, outputBytes)) }

// show needs b.mu, as do the methods that follow it.
func (b *board) show(e event.Event) {
	b.follow(e)
	for _, finished := range b.transcript.Apply(e) {
		b.addFinished(finished)
	}
	if text, ok := e.(event.Text); ok && !text.Reasoning {
		b.answer.WriteString(plain.Head(text.Text, max(textBytes-b.answer.Len(), 0)))
	}
	if !b.transcript.Answering() {
		b.answer.Reset()
	}
	if open := b.transcript.Dialog; open == nil {
		b.dialog = nil
	} else if b.dialog == nil {
		b.dialog = dialogOf(*open)
	}
}

func (b *board) addFinished(finished event.Event) {
	switch e := finished.(type) {
	case event.Said:
		kind := "said"
		if e.Command {
			kind = "command"
		}
		// A message of images alone has no text, and a notice names them.
		if e.Text != "" {
			b.add(entry{Kind: kind, Text: shown(e.Text)})
		}
	case event.Returned:
		b.add(entry{Kind: "returned", Text: plain.Safe(e.Text)})
	case event.Waiting:
		b.add(entry{Kind: "notice", Text: shown(fmt.Sprintf("%s (trying again in %s)", e.Reason, e.Delay.Round(time.Second)))})
	case event.Step:
		if strings.TrimSpace(e.Text) != "" {
			b.add(entry{Kind: "answer", Nodes: markdown(e.Text)})
		}
	case event.ToolEnded:
		c := ended(e)
		b.add(entry{Kind: "call", Call: c})
		if e.By == event.ByCheck && e.Evidence != "" {
			b.keepOutput(e.Evidence, c.Output)
		}
	case event.GoalChanged:
		b.add(entry{Kind: "card", Card: cardOf(b.terms.news(*e.Card, e.Goal), e.Goal.Status)})
	case event.Output:
		b.output(e)
	case event.Notice:
		b.add(entry{Kind: "notice", Text: shown(e.Text)})
	case event.Failed:
		b.add(entry{Kind: "error", Text: explain(e)})
	}
}

// explain words a failure for the page, which has buttons where the terminal has flags.
func explain(e event.Failed) string {
	switch e.About {
	case refusal.Model:
		return "No model is set. Pick one, then try again."
	case refusal.Trust:
		return "A Goal needs a trusted folder. Trust this one, then try again."
	}
	return shown(e.Text)
}

func (b *board) output(e event.Output) {
	switch {
	case e.Card != nil:
		b.add(entry{Kind: "card", Card: cardOf(*e.Card, "")})
	case e.Format == event.Markdown:
		b.add(entry{Kind: "markdown", Nodes: markdown(e.Text)})
	case e.Format == event.Patch:
		b.add(entry{Kind: "patch", Text: shown(e.Text), Files: filesOf(e.Text, textBytes)})
	default:
		b.add(entry{Kind: "output", Text: shown(e.Text)})
	}
}

func started(e event.ToolStarted) call {
	c := call{Name: plain.Line(e.Name, titleChars), Title: plain.Line(e.Title, titleChars), By: e.By}
	if c.Title != e.Title {
		c.Whole = excerpt(e.Title)
	}
	return c
}

func ended(e event.ToolEnded) *call {
	c := started(e.ToolStarted)
	c.Failed = e.Failed()
	output := e.Output
	if e.IsError || e.Denied {
		output = cmp.Or(output, e.Content)
	}
	c.Output, c.Diff = excerpt(strings.TrimRight(output, "\r\n")), excerpt(e.Diff)
	var outcome []string
	switch {
	case e.Denied:
		outcome = append(outcome, "denied")
	case e.TimedOut:
		outcome = append(outcome, "timed out")
	case e.ExitCode != nil:
		outcome = append(outcome, fmt.Sprint("exit ", *e.ExitCode))
	}
	if e.Took >= time.Second {
		outcome = append(outcome, e.Took.Round(time.Second).String())
	}
	if e.Evidence != "" {
		outcome = append(outcome, e.Evidence)
	}
	c.Outcome = strings.Join(outcome, " · ")
	return &c
}
