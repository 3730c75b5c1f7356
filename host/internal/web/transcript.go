package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

const (
	textBytes    = 256 << 10
	outputBytes  = 16 << 10
	answerBytes  = 32 << 10
	thoughtBytes = 300
	titleChars   = 300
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
	id      string
	Name    string `json:"name"`
	Title   string `json:"title"`
	By      string `json:"by,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Output  string `json:"output,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

func shown(text string) string { return plain.Safe(plain.Cut(text, textBytes)) }

// restore shows how a restored conversation ended.
func (b *board) restore(recap []session.Event) {
	b.change(func() {
		for _, event := range recap {
			if said, ok := event.(session.Text); ok {
				event = session.Step{Text: said.Text}
			}
			b.show(event)
		}
	})
}

// echo shows a command, of which the session says only what came of it.
func (b *board) echo(text string) {
	b.change(func() {
		if b.now.Busy, b.echoed = true, ""; strings.HasPrefix(text, "/") {
			b.echoed = text
			b.add(entry{Kind: "command", Text: shown(text)})
		}
	})
}

// show needs b.mu, as do the methods that follow it.
func (b *board) show(event session.Event) {
	switch e := event.(type) {
	case session.Said:
		b.said(e)
	case session.Returned:
		for _, text := range e.Texts {
			b.dequeue(text)
			b.add(entry{Kind: "returned", Text: plain.Safe(text)})
		}
	case session.Text:
		if b.now.Busy = true; e.Reasoning {
			b.now.Thought = plain.Tail(b.now.Thought+e.Text, thoughtBytes)
		} else {
			b.now.Answer, b.now.Thought = plain.Tail(b.now.Answer+e.Text, answerBytes), ""
		}
	case session.Waiting:
		b.endAnswer("")
		b.add(entry{Kind: "notice", Text: shown(fmt.Sprintf("%s (trying again in %s)", e.Reason, e.Delay.Round(time.Second)))})
	case session.Step:
		b.endAnswer(e.Text)
	case session.ToolStarted:
		b.now.Busy, b.now.Running = true, append(slices.Clip(b.now.Running), started(e))
		if e.By == session.ByUser {
			b.dequeue("!" + e.Title)
			b.dequeue("! " + e.Title)
		}
	case session.ToolEnded:
		b.now.Running = slices.DeleteFunc(slices.Clone(b.now.Running), func(c call) bool { return c.id == e.ID })
		b.add(entry{Kind: "call", Call: ended(e)})
	case session.GoalChanged:
		b.goalChanged(e)
	case session.Output:
		b.output(e)
	case session.Notice:
		b.add(entry{Kind: "notice", Text: shown(e.Text)})
	case session.Failed:
		if !e.Usage {
			b.endAnswer(b.now.Answer)
		}
		b.add(entry{Kind: "error", Text: shown(e.Err.Error())})
	case session.Idle:
		b.endAnswer(b.now.Answer)
		b.now.Busy, b.now.Activity, b.now.Running, b.now.Queued = false, session.Resting, nil, nil
	}
}

func (b *board) said(e session.Said) {
	if b.now.Busy = true; e.Queued {
		b.now.Queued = append(slices.Clip(b.now.Queued), plain.Line(e.Text, titleChars))
		return
	}
	b.endAnswer(b.now.Answer)
	b.dequeue(e.Text)
	if e.Text != b.echoed {
		b.add(entry{Kind: "said", Text: shown(e.Text)})
	}
	b.echoed = ""
}

func (b *board) dequeue(text string) {
	if i := slices.Index(b.now.Queued, plain.Line(text, titleChars)); i >= 0 {
		b.now.Queued = slices.Concat(b.now.Queued[:i], b.now.Queued[i+1:])
	}
}

// endAnswer puts text in the place of what was being streamed.
func (b *board) endAnswer(text string) {
	if b.now.Answer, b.now.Thought = "", ""; strings.TrimSpace(text) != "" {
		b.add(entry{Kind: "answer", Nodes: markdown(text)})
	}
}

func (b *board) goalChanged(e session.GoalChanged) {
	if b.status = ""; e.Goal != nil {
		b.status = e.Goal.Status
	}
	b.now.Activity, b.now.Busy = e.Activity, b.now.Busy || e.Activity != session.Resting
	if e.Card != nil {
		b.endAnswer(b.now.Answer)
		b.card(*e.Card, b.status)
	}
}

// card leaves the checkpoint line to the strip and the Goals dialog: here it would outlive its truth.
func (b *board) card(c goal.Card, status goal.Status) {
	b.add(entry{Kind: "card", Card: cardOf(c, status, goal.LabelCheckpoint)})
}

func (b *board) output(e session.Output) {
	switch {
	case e.Card != nil:
		b.card(*e.Card, "")
	case e.Format == session.Markdown:
		b.add(entry{Kind: "markdown", Nodes: markdown(e.Text)})
	case e.Format == session.Patch:
		b.add(entry{Kind: "patch", Text: shown(e.Text)})
	default:
		b.add(entry{Kind: "output", Text: shown(e.Text)})
	}
}

func started(e session.ToolStarted) call {
	return call{id: e.ID, Name: plain.Line(e.Name, titleChars), Title: plain.Line(e.Title, titleChars), By: e.By}
}

func ended(e session.ToolEnded) *call {
	c := started(e.ToolStarted)
	c.Failed = e.IsError || e.Denied || e.TimedOut || e.ExitCode != nil && *e.ExitCode != 0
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
