package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/settings"
)

// A server is one entry, and outlives the links that are made to it.
type server struct {
	owner        *Servers
	name, prefix string
	entry        settings.MCPServer
	life         context.Context
	stop         context.CancelFunc
	launched     time.Time
	// tried is closed when the first start has ended, well or badly.
	tried chan struct{}
	late  sync.Once
	// changed means that the server has announced other tools since they were listed.
	changed atomic.Bool
	// restarting holds a token while a call starts the server again, so that calls side by side start it once.
	restarting chan struct{}

	// The rest needs owner.mu.
	link    *link
	tools   []tool.Tool
	failure error
}

// launch needs s.mu.
func (s *Servers) launch(name string, entry settings.MCPServer) {
	v := &server{
		owner: s, name: name, prefix: Prefix + s.prefixes[name] + "__", entry: entry,
		launched: time.Now(), tried: make(chan struct{}), restarting: make(chan struct{}, 1),
	}
	v.life, v.stop = context.WithCancel(context.Background())
	s.byName[name] = v
	if entry.Disabled {
		close(v.tried)
		return
	}
	s.workers.Go(func() {
		defer close(v.tried)
		if _, err := v.start(v.life); err != nil && v.life.Err() == nil {
			s.Notify(fmt.Sprintf("%s did not start (/mcp restart %s tries again): %v", v, plain.Line(name, 80), err))
		}
	})
}

func (v *server) String() string { return fmt.Sprintf("The MCP server %q", v.name) }

func (v *server) start(ctx context.Context) (*link, error) {
	ctx, cancel := within(ctx, v.owner.Limits.Start)
	defer cancel()
	l, err := v.connect(ctx)
	if err == nil {
		if err = v.list(ctx, l); err != nil {
			err = l.fail(ctx, err)
		}
	}
	v.owner.mu.Lock()
	defer v.owner.mu.Unlock()
	v.failure = err
	if err != nil {
		return nil, err
	}
	v.link = l
	return l, nil
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it gave no answer within %s", limit))
}

// maxTools also ends a list whose pages never do.
const maxTools = 1000

func (v *server) list(ctx context.Context, l *link) error {
	v.changed.Store(false)
	listed, count := map[string]*sdk.Tool{}, 0
	if offers := l.session.InitializeResult().Capabilities; offers != nil && offers.Tools != nil {
		for t, err := range l.session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			count++
			if count > maxTools {
				return fmt.Errorf("it lists more than %d tools", maxTools)
			}
			if v.entry.Offers(t.Name) {
				listed[t.Name] = t
			}
		}
	}
	tools := v.offer(listed)
	v.owner.mu.Lock()
	defer v.owner.mu.Unlock()
	v.tools = tools
	return nil
}

func (v *server) await(ctx context.Context) {
	select {
	case <-v.tried:
	case <-ctx.Done():
		return
	case <-time.After(time.Until(v.launched.Add(v.owner.Limits.Wait))):
	}
	select {
	case <-v.tried:
		if l := v.live(); l != nil && v.changed.Load() {
			ctx, cancel := within(ctx, v.owner.Limits.Wait)
			defer cancel()
			_ = v.list(ctx, l) // The old list stands, and a call will tell what is wrong.
		}
	default:
		v.late.Do(func() {
			v.owner.Notify(fmt.Sprintf("%s is still starting after %s. Turns go on without its tools until it is ready.", v, v.owner.Limits.Wait))
		})
	}
}

func (v *server) live() *link {
	v.owner.mu.Lock()
	defer v.owner.mu.Unlock()
	if v.link == nil || v.link.life.Err() != nil {
		return nil
	}
	return v.link
}

// state needs owner.mu.
func (v *server) state() string {
	switch {
	case v.entry.Disabled:
		return "disabled"
	case v.failure != nil:
		return "failed: " + v.failure.Error()
	case v.link == nil:
		return "starting"
	case v.link.life.Err() != nil:
		return "stopped; the next call starts it again"
	}
	return "ready"
}

// call never repeats a request that the server may have acted on.
func (v *server) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	if v.life.Err() != nil {
		return nil, errors.New("was replaced during this turn; its tools are back in the next")
	}
	for again := false; ; again = true {
		l, err := v.revive(ctx)
		if err != nil {
			return nil, fmt.Errorf("had stopped, and did not start again: %w", err)
		}
		result, err := l.call(ctx, params, max(v.owner.Limits.Call, time.Duration(v.entry.TimeoutMs)*time.Millisecond))
		if again || !errors.Is(err, sdk.ErrSessionMissing) {
			return result, err
		}
	}
}

// revive returns the link to the server, which it starts again if need be.
func (v *server) revive(ctx context.Context) (*link, error) {
	if l := v.live(); l != nil {
		return l, nil
	}
	select {
	case v.restarting <- struct{}{}:
		defer func() { <-v.restarting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l := v.live(); l != nil {
		return l, nil
	}
	return v.start(ctx)
}
