package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	entry   *expanded
	// A server that is a command has a process and its stdout, and one at a URL has an endpoint.
	process  *shell.Process
	stdout   *messagesOnly
	endpoint *endpoint
}

// A dialect is one way to open a conversation with a server.
type dialect struct {
	// revision is that of the protocol, or empty for the newest.
	revision string
	sse      bool
}

// connect tries the dialects in turn, for as long as the server answers that it does not know them.
func (v *server) connect(ctx context.Context) (*link, error) {
	entry, err := expand(v.entry, v.owner.Dir)
	if err != nil {
		return nil, err
	}
	dialects := []dialect{{revision: handshake}, {}}
	if sse := (dialect{revision: handshake, sse: true}); entry.SSE {
		dialects = slices.Insert(dialects, 0, sse)
	} else if entry.HTTPURL != "" {
		dialects = append(dialects, sse)
	}
	var first error
	for _, d := range dialects {
		l := &link{entry: entry}
		if err = v.open(ctx, l, d); err == nil {
			return l, nil
		}
		if !l.misunderstood(err) {
			return nil, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// misunderstood reports whether the failure to open l may lie in the dialect.
func (l *link) misunderstood(err error) bool {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		switch answer.Code {
		case sdk.CodeUnsupportedProtocolVersion, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidRequest, jsonrpc.CodeInvalidParams:
			return true
		}
	}
	return l.endpoint != nil && l.endpoint.misunderstood.Load()
}

func (v *server) open(ctx context.Context, l *link, d dialect) (err error) {
	l.life, l.cut = context.WithCancel(v.life)
	var transport sdk.Transport
	if v.entry.HTTPURL != "" {
		transport, err = overHTTP(l, d.sse)
	} else {
		transport, err = v.overStdio(l)
	}
	if err != nil {
		l.cut()
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "qed", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { v.changed.Store(true) },
	})
	defer l.cutIfStuck(ctx)()
	if l.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: d.revision}); err != nil {
		return l.fail(ctx, err)
	}
	v.owner.workers.Go(func() {
		_ = l.session.Wait()
		l.cut()
	})
	v.owner.workers.Go(func() {
		<-l.life.Done()
		_ = l.session.Close()
	})
	return nil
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
		close(back)
		if !stop() {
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
	if l.endpoint != nil {
		// Errors quote the URL, which may carry a key.
		for _, secret := range append([]string{l.endpoint.address.RawQuery}, l.entry.secrets...) {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "…")
			}
		}
	}
	text = plain.Line(text, 500)
	l.cut()
	if l.process != nil {
		text = l.postMortem(text)
	}
	return failure{text, err}
}
