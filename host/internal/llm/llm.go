// Package llm makes one model call: it waits out provider trouble, counts tokens and money, and learns each model's limits.
// It knows nothing of turns or Goals.
package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A Streamer makes one attempt at a request to the named provider.
type Streamer interface {
	Stream(ctx context.Context, name string, req *provider.Request, send func(provider.Event) error) error
}

// A Client is safe for concurrent use.
type Client struct {
	providers Streamer
	settings  *settings.Settings

	mu       sync.Mutex
	learned  map[settings.Model]*knowledge
	answered atomic.Bool
}

// New returns a client that reads its limits from s.
func New(providers Streamer, s *settings.Settings) *Client {
	return &Client{providers: providers, settings: s, learned: map[settings.Model]*knowledge{}}
}

// A Call is a request, and how to make it.
type Call struct {
	Model    settings.Model
	System   string
	Messages []provider.Message
	Tools    []provider.Tool
	// Effort is how hard the model should think, or empty to leave that to the server.
	Effort string
	// Current, if set, returns the model that the user wants for this call by now.
	Current func() settings.Model

	// Silence is how long the server may send nothing. Zero means model.silenceSeconds.
	Silence time.Duration
	// Patient lifts Silence once the answer has begun.
	Patient bool
	// Whole has Ask take no reply that was cut off at a limit on its tokens.
	Whole bool
	Watcher
}

// A Watcher follows a call. Any of its functions may be nil.
type Watcher struct {
	Text func(text string, reasoning bool)
	// Waiting voids the text so far.
	Waiting func(reason string, delay time.Duration)
	Notice  func(text string)
	// Wasted is the cost of an attempt whose answer is not returned.
	Wasted func(provider.Usage)
	// Changed returns a channel that is closed when a call's Current may next have changed.
	Changed func() <-chan struct{}
}

// A Reply is a whole answer. Its calls have ids, and its usage is estimated if the provider reported none.
// The usage has a cost if any price is known.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []provider.Call
	Opaque    []byte
	Usage     provider.Usage
	// CutOff means that the answer stopped at a limit on its tokens.
	CutOff bool
}

const (
	emptyRetries = 3
	// Until some server has answered, the user is probably still there, and the address mistyped.
	unreachableRetries = 2

	firstDelay = 500 * time.Millisecond
	maxDelay   = time.Minute
)

var errEmpty = errors.New("the model sent an empty answer")

// ErrSwapped ends the wait for a model that is no longer Current. The caller must build its request anew,
// since both the history and the room for it depend on the model.
var ErrSwapped = errors.New("the model was swapped")

// Now is the call with its Current model.
func (call Call) Now() Call {
	if call.Current != nil {
		call.Model = call.Current()
	}
	return call
}

// Complete makes the call. It returns ctx's error if that is done first.
func (c *Client) Complete(ctx context.Context, call Call) (Reply, error) {
	var troubleBegan time.Time
	quotaWaitLeft := c.settings.QuotaWait
	for failures, empties := 0, 0; ; failures++ {
		reply, err := c.attempt(ctx, call)
		if err == nil {
			return reply, nil
		}
		if reply.Usage != (provider.Usage{}) && call.Wasted != nil {
			call.Wasted(reply.Usage)
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		if failures == 0 {
			troubleBegan = time.Now()
		}

		var delay time.Duration
		if errors.Is(err, errEmpty) {
			if empties++; empties > emptyRetries {
				return Reply{}, fmt.Errorf("%w %d times", err, empties)
			}
			delay = firstDelay / 5
		} else if reset := quotaReset(err); reset > 0 && reset <= quotaWaitLeft {
			// This wait has an allowance of its own, and leaves that for other trouble as it was.
			delay = reset
			quotaWaitLeft -= reset
			troubleBegan = troubleBegan.Add(reset)
		} else if delay, err = c.backOff(err, failures, time.Since(troubleBegan)); delay == 0 {
			return Reply{}, err
		}
		if err := call.wait(ctx, err.Error(), delay); err != nil {
			return Reply{}, err
		}
	}
}

func (call Call) wait(ctx context.Context, reason string, delay time.Duration) error {
	announce := call.Waiting
	if announce == nil {
		announce = func(string, time.Duration) {}
	}
	announce(reason, delay)
	for over := time.After(delay); ; {
		// The channel is taken before the model is read, so that no swap falls between them.
		var changed <-chan struct{}
		if call.Changed != nil {
			changed = call.Changed()
		}
		if model := call.Now().Model; model != call.Model {
			announce("the model is now "+model.String(), 0)
			return ErrSwapped
		}
		select {
		case <-changed:
		case <-over:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// quotaReset is the time until a rate limit lifts, if the server says so and it is too long for ordinary backing off.
func quotaReset(err error) time.Duration {
	if failure, ok := errors.AsType[*provider.Error](err); ok && failure.Kind == provider.RateLimit && failure.RetryAfter > maxDelay {
		return failure.RetryAfter
	}
	return 0
}

// backOff returns how long to wait after err, or zero and the error to give up with.
func (c *Client) backOff(err error, failures int, waited time.Duration) (time.Duration, error) {
	var failure *provider.Error
	if !errors.As(err, &failure) {
		return 0, err
	}
	switch failure.Kind {
	case provider.RateLimit, provider.Transient:
	case provider.Unreachable:
		if failures >= unreachableRetries && !c.answered.Load() {
			return 0, err
		}
	default:
		return 0, err
	}
	left := c.settings.MaxRetry - waited
	if left <= 0 {
		return 0, fmt.Errorf("%w (gave up after %s: model.maxRetrySeconds)", err, waited.Round(time.Second))
	}
	if failure.RetryAfter > left {
		return 0, fmt.Errorf("%w (the server asks for a wait of %s, beyond model.maxRetrySeconds: it ends at %s)",
			err, failure.RetryAfter.Round(time.Second), clockIn(failure.RetryAfter))
	}
	if failure.RetryAfter > maxDelay {
		err = fmt.Errorf("%w (the server asks for a wait until %s)", err, clockIn(failure.RetryAfter))
	}
	delay := min(firstDelay<<min(failures, 10), maxDelay)
	delay += rand.N(delay / 4) //nolint:gosec // Jitter needs no secrecy.
	return max(min(delay, left), failure.RetryAfter), err
}

// clockIn is the user's local time after delay.
func clockIn(delay time.Duration) string { return time.Now().Add(delay).Format("15:04 on Jan 2") }

// Overflowed reports whether err says that the request was too large for the model.
func Overflowed(err error) bool {
	var failure *provider.Error
	return errors.As(err, &failure) && failure.Kind == provider.ContextOverflow
}
