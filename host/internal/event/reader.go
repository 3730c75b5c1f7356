package event

import (
	"context"
	"sync"
)

// A Reader is one front end's queue of events. It never makes the sender wait, so that a slow front end holds up
// neither the work nor another front end.
type Reader struct {
	wake chan struct{}

	mu      sync.Mutex
	pending []Event
	ended   bool
}

// NewReader returns a reader and its events, which open with the one that first returns, if that is not nil.
// The channel is closed after the last event, or once ctx is done.
func NewReader(ctx context.Context, first func() Event) (*Reader, <-chan Event) {
	r := &Reader{wake: make(chan struct{}, 1)}
	out := make(chan Event)
	go r.deliver(ctx, first, out)
	return r, out
}

// deliver belongs to the receiver, who sees it end when out is closed.
func (r *Reader) deliver(ctx context.Context, first func() Event, out chan<- Event) {
	defer close(out)
	var batch []Event
	if first != nil {
		batch = append(batch, first())
	}
	for ended := false; ; batch, ended = r.take() {
		for _, e := range batch {
			select {
			case out <- e:
			case <-ctx.Done():
				return
			}
		}
		if ended {
			return
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (r *Reader) take() (batch []Event, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch, r.pending = r.pending, nil
	return batch, r.ended
}

// Send queues events.
func (r *Reader) Send(events ...Event) {
	r.change(func() { r.pending = append(r.pending, events...) })
}

// End closes the channel once the queued events have been received.
func (r *Reader) End() { r.change(func() { r.ended = true }) }

func (r *Reader) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}
