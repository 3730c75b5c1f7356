package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/plugins/provider"
)

const (
	// longestStream ends a stream that only shows signs of life. A hidden thought shows no more than that,
	// and the longest that today's models allow takes most of an hour.
	longestStream, longestPatientStream = 90 * time.Minute, 15 * time.Minute
	// defaultSilence is for a client whose settings name none.
	defaultSilence = 10 * time.Minute

	maxAnswerBytes = 16 << 20
)

// attemptAsIs streams one answer. With an error, the reply holds only what the attempt cost.
func (c *Client) attemptAsIs(ctx context.Context, call Call) (Reply, error) {
	a := answer{Watcher: call.Watcher}
	err := c.stream(ctx, call, &a)

	reply, sent := a.reply, Size(call)
	reply.Text, reply.Reasoning = a.text.String(), a.reasoning.String()
	if err == nil {
		err = c.learnFromAnswer(call, sent, a.usage.Input)
	} else {
		c.learnFromError(call, sent, err)
	}
	if err == nil || a.size > 0 {
		c.fillUsage(&a.usage, call, sent, a.size)
	}
	reply.Usage = c.price(call.Model, a.usage)
	// A model that has seen its tools' results may have nothing to add, and would say the same if it were asked again.
	finished := a.endedTurn && len(call.Messages) > 0 && call.Messages[len(call.Messages)-1].Role == provider.RoleTool
	if err == nil && !finished && strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		err = errEmpty
	}
	return reply, err
}

// stream gathers the provider's events in a, and ends a stream that has stalled.
func (c *Client) stream(ctx context.Context, call Call, a *answer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	giveUpAfter := func(limit time.Duration, what string) *time.Timer {
		return time.AfterFunc(limit, func() {
			cancel(&provider.Error{Kind: provider.Transient, Message: fmt.Sprintf("%s %s %s", call.Model.Provider, what, limit)})
		})
	}
	silence := cmp.Or(call.Silence, c.settings.Silence, defaultSilence)
	longest := max(longestStream, 2*silence)
	if call.Patient {
		longest = longestPatientStream
	}
	defer giveUpAfter(longest, "had not ended its answer after").Stop()
	silent := giveUpAfter(silence, "sent nothing for")
	defer silent.Stop()

	req := &provider.Request{
		Model: call.Model.Name, System: call.System, Messages: call.Messages, Tools: call.Tools,
		Effort: call.Effort, MaxOutputTokens: c.known(call.Model).facts.MaxOutput,
	}
	err := c.providers.Stream(ctx, call.Model.Provider, req, func(e provider.Event) error {
		if e.ContextWindow > 0 {
			c.learnWindow(call.Model, e.ContextWindow)
		}
		if call.Patient {
			silent.Stop()
		} else {
			silent.Reset(silence)
		}
		return a.add(e)
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type answer struct {
	Watcher
	reply           Reply
	usage           provider.Usage
	text, reasoning strings.Builder
	size            int
	endedTurn       bool
}

func (a *answer) add(e provider.Event) error {
	a.stream(&a.reasoning, e.Reasoning, true)
	a.stream(&a.text, e.Text, false)
	if e.Call != nil {
		call := *e.Call
		if call.ID == "" || slices.ContainsFunc(a.reply.Calls, func(c provider.Call) bool { return c.ID == call.ID }) {
			call.ID = NewCallID()
		}
		a.reply.Calls = append(a.reply.Calls, call)
		a.size += len(call.Name) + len(call.Arguments)
	}
	if e.Usage != nil {
		a.usage = sound(*e.Usage)
	}
	a.endedTurn = a.endedTurn || e.EndedTurn
	a.reply.CutOff = a.reply.CutOff || e.CutOff
	if e.Opaque != nil {
		a.reply.Opaque = e.Opaque
	}
	if e.Notice != "" && a.Notice != nil {
		a.Notice(e.Notice)
	}
	if a.size > maxAnswerBytes {
		return errors.New("the answer is larger than 16 MiB")
	}
	return nil
}

func (a *answer) stream(into *strings.Builder, text string, reasoning bool) {
	if text == "" {
		return
	}
	into.WriteString(text)
	a.size += len(text)
	if a.Text != nil {
		a.Text(text, reasoning)
	}
}

// NewCallID returns nine alphanumerics, which is what the strictest servers accept.
func NewCallID() string { return rand.Text()[:9] }
