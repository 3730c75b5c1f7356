// Package acp is the front end for editors: it translates between the Agent Client Protocol and sessions.
// It decides nothing about Goals, tools or permissions, and knows nothing of flags.
//
// The client's messages take effect one at a time, in the order they were sent. Only a prompt stays open after that.
package acp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/session"
)

// Options describe one connection.
type Options struct {
	In       io.Reader
	Out, Log io.Writer
	Version  string
	// Wire loads the settings of a workspace and makes a pool, which is closed with the session.
	Wire func(workspace string) (session.Options, error)
}

type agent struct {
	Options
	// conn is the SDK's plain connection. Its agent side would cancel a prompt when the next arrives, where qed steers.
	conn *sdk.Connection
	out  *output
	// taken tells that a message has had its effect. Until then threads and opened belong to its handler.
	taken   chan context.Context
	threads map[sdk.SessionId]*thread
	// opened must stay silent until the client has been told its id.
	opened *thread
	// replies counts the requests whose answers have not been written.
	replies sync.WaitGroup
	// cannotAsk means that the client has no method for permission requests.
	cannotAsk atomic.Bool
}

// Serve answers a client until it leaves or ctx is done. It then closes every session, pausing running Goals.
// A read of o.In cannot be cancelled, and may outlast it.
func Serve(ctx context.Context, o Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a := &agent{Options: o, out: &output{to: o.Out, broken: stop}, taken: make(chan context.Context), threads: map[sdk.SessionId]*thread{}}
	screened, feed := io.Pipe()
	a.conn = sdk.NewConnection(a.handle, a.out, screened)
	a.conn.SetLogger(slog.New(slog.NewTextHandler(o.Log, &slog.HandlerOptions{Level: slog.LevelWarn})))

	lines := make(chan []byte)
	go func() { stop(readLines(ctx, o.In, lines)) }()
	for ctx.Err() == nil {
		select {
		case line := <-lines:
			a.deliver(ctx, feed, line)
		case <-ctx.Done():
		}
	}

	var closing sync.WaitGroup
	for _, t := range a.threads {
		closing.Go(t.close)
	}
	closing.Wait()
	a.replies.Wait()
	feed.Close()
	<-a.conn.Done()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// deliver returns when the line has had its effect. Left alone, the SDK would let a cancel overtake its prompt.
func (a *agent) deliver(ctx context.Context, feed io.Writer, line []byte) {
	m, fault := screen(line)
	if fault != nil {
		a.out.refuse(m.ID, fault)
		return
	}
	_, _ = feed.Write(append(line, '\n')) // The SDK reads until feed is closed.
	if m.Method == "" || m.ID == nil && m.Method == "$/cancel_request" {
		return
	}
	// The SDK ends a request's context once it has written the answer.
	request := <-a.taken
	if m.ID != nil {
		a.replies.Go(func() { <-request.Done() })
		if m.Method != sdk.AgentMethodSessionPrompt {
			select {
			case <-request.Done():
			case <-ctx.Done():
			}
		}
	}
	if t := a.opened; t != nil {
		a.opened = nil
		t.relaying.Go(t.relay)
	}
}
