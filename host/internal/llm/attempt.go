package llm

import (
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
	defaultSilence = 2 * time.Minute
	maxStream      = 15 * time.Minute
	maxAnswerBytes = 16 << 20
)

var errEndless = &provider.Error{Kind: provider.Transient, Message: "the answer had not ended after 15 minutes"}

// attempt streams one answer. With an error, the reply holds only what the attempt cost.
func (c *Client) attempt(ctx context.Context, call Call) (Reply, error) {
	silence := call.Silence
	if silence == 0 {
		silence = defaultSilence
	}
	ctx, stop := context.WithTimeoutCause(ctx, maxStream, errEndless)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	quiet := time.AfterFunc(silence, func() {
		cancel(&provider.Error{Kind: provider.Transient, Message: fmt.Sprintf("%s sent nothing for %s", call.Model.Provider, silence)})
	})
	defer quiet.Stop()

	a := answer{Watcher: call.Watcher}
	req := &provider.Request{Model: call.Model.Name, System: call.System, Messages: call.Messages, Tools: call.Tools}
	err := c.providers.Stream(ctx, call.Model.Provider, req, func(e provider.Event) error {
		if call.Patient {
			quiet.Stop()
		} else {
			quiet.Reset(silence)
		}
		return a.add(e)
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}

	reply, sent := a.reply, Size(call)
	reply.Text, reply.Reasoning = a.text.String(), a.reasoning.String()
	if err == nil {
		err = c.learnFromAnswer(call, sent, reply.Usage.Input)
	} else {
		c.learnFromError(call, sent, err)
	}
	if err == nil || a.size > 0 {
		c.fillUsage(&reply.Usage, call, sent, a.size)
	}
	if err == nil && strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		err = errEmpty
	}
	return reply, err
}

type answer struct {
	Watcher
	reply           Reply
	text, reasoning strings.Builder
	size            int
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
		a.reply.Usage = provider.Usage{Input: max(e.Usage.Input, 0), Output: max(e.Usage.Output, 0), Cached: max(e.Usage.Cached, 0)}
	}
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
