package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/plugins/provider"
)

// These checks point the plugin at a server of the suite's own, to see what a real one cannot be made to show.
// They rest on HTTP alone, so they fit any API.

// against makes a call that handle answers, on the loopback address and with a dummy key.
func (t trial) against(ctx context.Context, handle http.HandlerFunc, after func()) error {
	if t.entry.BaseURL == "" {
		return skipped("the provider has no baseUrl to point at a test server")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return skipped("no test server: " + err.Error())
	}
	var reached atomic.Bool
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Store(true)
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that leaves.
		handle(w, r)
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	defer serving.Wait()
	defer server.Close()

	config := encodeConfig(t.name, t.entry, "dummy-key")
	config.BaseUrl, config.Headers = "http://"+listener.Addr().String(), nil
	err = t.stream(ctx, config, t.greeting(), func(provider.Event) error { return nil })
	if !reached.Load() && t.life.Err() == nil {
		return skipped("the plugin sent no plain HTTP request to its baseUrl")
	}
	after()
	return err
}

// hangingUp matters because a server goes on generating, and billing, until its client leaves.
func (t trial) hangingUp(ctx context.Context) (string, error) {
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	left, hungUp := make(chan struct{}), false
	leave := sync.OnceFunc(func() { close(left) })
	err := t.against(call, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		leave()
	}, func() { hungUp = arrives(ctx, left) })
	switch {
	case err != nil && !errors.Is(err, context.Canceled):
		return "", err
	case !hungUp:
		return "", errors.New("the request stays open after its call is cancelled; make it with the call's context")
	}
	return "a cancelled call closes its request", nil
}

func (t trial) typedErrors(ctx context.Context) (string, error) {
	var faults []string
	for _, want := range []struct {
		status int
		kind   provider.ErrorKind
		delay  time.Duration
	}{
		{http.StatusUnauthorized, provider.Auth, 0},
		{http.StatusTooManyRequests, provider.RateLimit, 2 * time.Second},
		{http.StatusServiceUnavailable, provider.Transient, 0},
	} {
		var requests atomic.Int64
		err := t.against(ctx, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet { // Looking something up is no retry.
				requests.Add(1)
			}
			if want.delay > 0 {
				w.Header().Set("Retry-After", fmt.Sprint(want.delay.Seconds()))
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(want.status)
			fmt.Fprintf(w, `{"error":{"message":%q}}`, http.StatusText(want.status))
		}, func() {})
		switch got, typed := errors.AsType[*provider.Error](err); {
		case err == nil:
			faults = append(faults, fmt.Sprintf("%d was taken for an answer", want.status))
		case !typed || t.life.Err() != nil:
			return "", err
		case got.Kind != want.kind:
			faults = append(faults, fmt.Sprintf("%d gave %s, want %s", want.status, got.Kind, want.kind))
		case got.RetryAfter < want.delay:
			faults = append(faults, fmt.Sprintf("%d lost its Retry-After", want.status))
		case requests.Load() > 1:
			faults = append(faults, fmt.Sprintf("%d was retried, which is qed's job", want.status))
		}
	}
	if faults != nil {
		return "", errors.New(strings.Join(faults, "; "))
	}
	return "401, 429 with its delay, and 503", nil
}
