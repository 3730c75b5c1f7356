// Package plugins finds, starts, restarts and stops the subprocesses that model calls go through.
// It knows nothing of the host, and retries a call only with a renewed key. It is the host's side, and may change in any release:
// a plugin's author needs only package provider.
package plugins

import (
	"context"
	"errors"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/internal/wire"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A Pool runs one plugin for each provider in use. It is safe for concurrent use.
//
// A call fails with its context's error, or else with a [*provider.Error]. A plugin that died is
// [provider.Transient], and the next call starts it again; one that cannot start, or keeps dying
// before it has answered, is [provider.BadRequest].
type Pool struct {
	providers    map[string]settings.Provider
	folders      folders
	startTimeout time.Duration
	owners       sync.WaitGroup
	spent        atomic.Int64

	mu      sync.Mutex
	keys    map[string]*key
	onKey   func(key string)
	running map[string]*instance // nil once closed
}

// NewPool starts nothing yet.
func NewPool(s *settings.Settings) *Pool {
	return &Pool{
		providers:    s.Providers,
		folders:      foldersOf(s),
		startTimeout: 10 * time.Second,
		keys:         map[string]*key{},
		running:      map[string]*instance{},
	}
}

// Use replaces the providers' settings. A plugin whose entry has changed is stopped, and the next call starts it anew.
func (p *Pool) Use(providers map[string]settings.Provider) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, in := range p.running {
		if !reflect.DeepEqual(p.providers[name], providers[name]) {
			in.stop()
			delete(p.running, name)
			delete(p.keys, name)
		}
	}
	p.providers = providers
}

// Warm starts a provider's plugin in the background. A failure is left for the first call to report.
func (p *Pool) Warm(providerName string) { p.start(providerName) }

// Stream makes one attempt at req, with the provider's settings in place of req.Config, and passes the answer
// to send as it arrives. An error from send ends the call and is returned as it is.
func (p *Pool) Stream(ctx context.Context, providerName string, req *provider.Request, send func(provider.Event) error) error {
	in, err := p.await(ctx, providerName)
	if err != nil {
		return err
	}
	began := time.Now()
	defer func() { p.spent.Add(int64(time.Since(began))) }()
	return in.call(ctx, req, send)
}

// Spent is the time that all calls of Stream have taken, added up.
func (p *Pool) Spent() time.Duration { return time.Duration(p.spent.Load()) }

func (in *instance) call(ctx context.Context, req *provider.Request, send func(provider.Event) error) error {
	return in.withKey(ctx, func(config *proto.Config) error { return in.stream(ctx, config, req, send) })
}

// exchange makes one call, and reports whether the plugin has kept its conversation.
func (in *instance) exchange(ctx context.Context, req *proto.StreamRequest, send func(provider.Event) error) (keeps bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := in.client.Stream(ctx, req)
	if err != nil {
		return false, in.explain(ctx, err)
	}
	for first := true; ; first = false {
		piece, err := stream.Recv()
		switch {
		case ended(ctx):
			return false, ctx.Err()
		case errors.Is(err, io.EOF):
			in.answered.Store(true)
			return len(stream.Trailer().Get(wire.Kept)) > 0, nil
		case first && req.Shared > 0 && status.Code(err) == codes.FailedPrecondition:
			return false, errNotKept
		case err != nil:
			return false, in.explain(ctx, err)
		case piece.Error != nil:
			in.answered.Store(true)
			return false, in.redact(decodeError(piece.Error))
		}
		if err := send(decodeEvent(piece)); err != nil {
			return false, err
		}
	}
}

// Models names a provider's models. It returns none, and no error, if the plugin cannot list them.
func (p *Pool) Models(ctx context.Context, providerName string) ([]string, error) {
	in, err := p.await(ctx, providerName)
	if err != nil {
		return nil, err
	}
	return in.models(ctx)
}

func (in *instance) models(ctx context.Context) (names []string, err error) {
	err = in.withKey(ctx, func(config *proto.Config) error {
		names, err = in.listModels(ctx, config)
		return err
	})
	return names, err
}

func (in *instance) listModels(ctx context.Context, config *proto.Config) ([]string, error) {
	list, err := in.client.Models(ctx, &proto.ModelsRequest{Config: config})
	if err != nil && status.Code(err) != codes.Unimplemented {
		return nil, in.explain(ctx, err)
	}
	if list.GetError() != nil {
		return nil, in.redact(decodeError(list.Error))
	}
	var names []string
	for _, model := range list.GetModels() {
		names = append(names, model.Name)
	}
	return names, nil
}

// Close stops every plugin, whether busy or still starting, and waits until they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, in := range p.running {
		in.stop()
	}
	p.running = nil
	p.mu.Unlock()
	p.owners.Wait()
}

// start returns the provider's plugin, which may not be ready yet, or nil if the pool is closed.
func (p *Pool) start(name string) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	in := p.running[name]
	if p.running != nil && (in == nil || in.life.Err() != nil) {
		last := in
		in = newInstance(name, p.providers[name], p.keyOf(name))
		if last != nil && !last.answered.Load() {
			in.failures = last.failures + 1
		}
		p.running[name] = in
		p.owners.Go(func() { in.run(p.folders, p.startTimeout) })
	}
	return in
}

func (p *Pool) await(ctx context.Context, name string) (*instance, error) {
	in := p.start(name)
	if in == nil {
		return nil, &provider.Error{Kind: provider.BadRequest, Message: "provider " + name + ": qed is shutting down"}
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-in.started:
		return in, in.startErr
	}
}
