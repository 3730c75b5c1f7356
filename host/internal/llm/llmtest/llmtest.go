// Package llmtest is a scripted model for tests that run on a fake clock, which a plugin's process cannot share.
// It knows only the provider API.
package llmtest

import (
	"context"
	"errors"
	"time"

	"github.com/qed/qed/plugins/provider"
)

// An Answer is one attempt: each event follows a Pause, and then it hangs, fails or ends.
type Answer struct {
	Pause  time.Duration
	Events []provider.Event
	Hang   bool
	Err    error
}

// Say answers with text.
func Say(text string) Answer { return Answer{Events: []provider.Event{{Text: text}}} }

// Fail answers with an error of the given kind, which is also its message.
func Fail(kind provider.ErrorKind) Answer {
	return Answer{Err: &provider.Error{Kind: kind, Message: string(kind)}}
}

// A Model gives its Answers in order, and after those asks Then. It serves one call at a time.
type Model struct {
	Answers []Answer
	Then    func(*provider.Request) Answer
	// Requests are those it has received.
	Requests []*provider.Request
}

// Stream makes a Model an llm.Streamer.
func (m *Model) Stream(ctx context.Context, _ string, req *provider.Request, send func(provider.Event) error) error {
	a := Answer{Err: errors.New("the script has run out")}
	if n := len(m.Requests); n < len(m.Answers) {
		a = m.Answers[n]
	} else if m.Then != nil {
		a = m.Then(req)
	}
	m.Requests = append(m.Requests, req)
	for _, e := range a.Events {
		select {
		case <-time.After(a.Pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := send(e); err != nil {
			return err
		}
	}
	if a.Hang {
		<-ctx.Done()
		return ctx.Err()
	}
	return a.Err
}
