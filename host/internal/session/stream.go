package session

import (
	"context"
	"sync"
)

// A stream delivers events in order without ever making the sender wait, so that they can be sent under a lock
// and a front end can call the session while it handles one.
type stream struct {
	out  chan Event
	wake chan struct{}

	mu      sync.Mutex
	pending []Event
	closed  bool
}

// A marker is closed when every event before it has been received.
type marker chan struct{}

func (marker) event() {}

func newStream() *stream {
	s := &stream{out: make(chan Event), wake: make(chan struct{}, 1)}
	go s.pump()
	return s
}

// pump belongs to the receiver, who sees it end when out is closed.
func (s *stream) pump() {
	defer close(s.out)
	for range s.wake {
		s.mu.Lock()
		batch, closed := s.pending, s.closed
		s.pending = nil
		s.mu.Unlock()
		for _, e := range batch {
			if m, ok := e.(marker); ok {
				close(m)
			} else {
				s.out <- e
			}
		}
		if closed {
			return
		}
	}
}

func (s *stream) change(f func()) {
	s.mu.Lock()
	f()
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) emit(e Event) { s.change(func() { s.pending = append(s.pending, e) }) }

func (s *stream) close() { s.change(func() { s.closed = true }) }

func (s *stream) flush(ctx context.Context) error {
	m := make(marker)
	s.emit(m)
	select {
	case <-m:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// inDialog runs ask once the user has seen all that led up to it.
func inDialog[T any](ctx context.Context, s *Session, ask func() (T, error)) (answer T, err error) {
	select {
	case s.dialog <- struct{}{}:
		defer func() { <-s.dialog }()
	case <-ctx.Done():
		return answer, ctx.Err()
	}
	if err := s.events.flush(ctx); err != nil {
		return answer, err
	}
	return ask()
}
