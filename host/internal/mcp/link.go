package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/shell"
)

const (
	// grace is what a server gets to leave by itself, or a cancelled call to come back.
	grace      = 250 * time.Millisecond
	maxMessage = 16 << 20
	stderrTail = 1000
	// handshake is the last revision that opens with "initialize". Later ones open with a request that
	// older servers ignore or die of, so they are tried only when this one is refused.
	handshake = "2025-11-25"
)

// A link is one connection, with the process that serves it. It is never mended, only replaced.
type link struct {
	life    context.Context
	cut     context.CancelFunc
	session *sdk.ClientSession
	// process is nil for a server at a URL.
	process *shell.Process
	// secret is a part of the URL that no message may quote.
	secret string
}

func (v *server) connect(ctx context.Context) (*link, error) {
	l, err := v.connectAs(ctx, handshake)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == sdk.CodeUnsupportedProtocolVersion {
		return v.connectAs(ctx, "")
	}
	return l, err
}

func (v *server) connectAs(ctx context.Context, revision string) (*link, error) {
	l := &link{}
	l.life, l.cut = context.WithCancel(v.life)
	open := v.overStdio
	if v.entry.HTTPURL != "" {
		open = v.overHTTP
	}
	transport, err := open(l)
	if err != nil {
		l.cut()
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "qed", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { v.changed.Store(true) },
	})
	defer l.cutIfStuck(ctx)()
	if l.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		return nil, l.fail(ctx, err)
	}
	v.owner.workers.Go(func() {
		_ = l.session.Wait()
		l.cut()
	})
	v.owner.workers.Go(func() {
		<-l.life.Done()
		_ = l.session.Close()
	})
	return l, nil
}

// cutIfStuck bounds what no context does, such as a write to a server that has stopped reading.
func (l *link) cutIfStuck(ctx context.Context) (returned func()) {
	back, watched := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(watched)
		select {
		case <-back:
		case <-time.After(grace):
			l.cut()
		}
	})
	return func() {
		if close(back); !stop() {
			<-watched
		}
	}
}

// call's error completes a sentence about the server.
func (l *link) call(ctx context.Context, params *sdk.CallToolParams, limit time.Duration) (*sdk.CallToolResult, error) {
	timed, cancel := within(ctx, limit)
	defer cancel()
	defer l.cutIfStuck(timed)()
	result, err := l.session.CallTool(timed, params)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, errors.New("was told to stop, as the call was cancelled; it may have done part of the work")
	case isAnswer(err):
		return nil, fmt.Errorf("answered with an error: %w", err)
	}
	return nil, fmt.Errorf("failed during the call, which may or may not have taken effect; the next call starts it again. Cause: %w", l.fail(timed, err))
}

// isAnswer tells an error that the server sent from the SDK's own, which have the same type and these codes.
func isAnswer(err error) bool {
	const rejected, clientClosing = -32005, -32003
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (answer.Code < rejected || answer.Code > clientClosing) && !errors.Is(err, sdk.ErrSessionMissing)
}

// A failure says why a link was given up, in words fit to show.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

// fail gives the link up, and adds to err what the process had to say.
func (l *link) fail(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	text := err.Error()
	if l.secret != "" {
		text = strings.ReplaceAll(text, l.secret, "…")
	}
	text = plain.Line(text, 500)
	l.cut()
	if l.process != nil {
		text = l.postMortem(text, err)
	}
	return failure{text, err}
}
