package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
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
}

type call struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	By      string `json:"by,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Output  string `json:"output,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

func shown(text string) string { return plain.Safe(plain.Cut(text, textBytes)) }

// show needs b.mu, as do the methods that follow it.
func (b *board) show(e event.Event) {
	for _, finished := range b.transcript.Apply(e) {
		b.addFinished(finished)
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
		b.add(entry{Kind: kind, Text: shown(e.Text)})
	case event.Returned:
		b.add(entry{Kind: "returned", Text: plain.Safe(e.Text)})
	case event.Waiting:
		b.add(entry{Kind: "notice", Text: shown(fmt.Sprintf("%s (trying again in %s)", e.Reason, e.Delay.Round(time.Second)))})
	case event.Step:
		if strings.TrimSpace(e.Text) != "" {
			b.add(entry{Kind: "answer", Nodes: markdown(e.Text)})
		}
	case event.ToolEnded:
		b.add(entry{Kind: "call", Call: ended(e)})
	case event.GoalChanged:
		b.card(*e.Card, e.Goal.Status)
	case event.Output:
		b.output(e)
	case event.Notice:
		b.add(entry{Kind: "notice", Text: shown(e.Text)})
	case event.Failed:
		b.add(entry{Kind: "error", Text: shown(e.Text)})
	}
}

// card leaves the checkpoint line to the strip and the Goals dialog: here it would outlive its truth.
func (b *board) card(c goal.Card, status goal.Status) {
	b.add(entry{Kind: "card", Card: cardOf(c, status, goal.LabelCheckpoint)})
}

func (b *board) output(e event.Output) {
	switch {
	case e.Card != nil:
		b.card(*e.Card, "")
	case e.Format == event.Markdown:
		b.add(entry{Kind: "markdown", Nodes: markdown(e.Text)})
	case e.Format == event.Patch:
		b.add(entry{Kind: "patch", Text: shown(e.Text)})
	default:
		b.add(entry{Kind: "output", Text: shown(e.Text)})
	}
}

func started(e event.ToolStarted) call {
	return call{Name: plain.Line(e.Name, titleChars), Title: plain.Line(e.Title, titleChars), By: e.By}
}

func ended(e event.ToolEnded) *call {
	c := started(e.ToolStarted)
	c.Failed = e.Failed()
	output := e.Output
	if e.IsError || e.Denied {
		output = cmp.Or(output, e.Content)
	}
	if c.Title != e.Title {
		output = e.Title + "\n\n" + output
	}
	c.Output, c.Diff = plain.Safe(plain.Cut(strings.TrimRight(output, "\r\n"), outputBytes)), plain.Safe(plain.Cut(e.Diff, outputBytes))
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
