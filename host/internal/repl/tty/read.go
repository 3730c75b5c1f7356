package tty

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func (t *Terminal) startReading() error {
	woken, wake, err := os.Pipe()
	if err != nil {
		return err
	}
	r := reader{wake: int(woken.Fd()), buffer: make([]byte, 64<<10), stop: make(chan struct{})}
	// In what was typed before the modes changed, the kernel has turned Enter into a line feed.
	if early, _ := r.read(new(unix.Timeval)); len(early) > 0 {
		t.decoder.write(enters(early))
	}
	var reading sync.WaitGroup
	reading.Go(func() { t.forward(r) })
	t.stopReading = func() {
		close(r.stop)
		_ = wake.Close()
		reading.Wait()
		_ = woken.Close()
	}
	return nil
}

func enters(typed []byte) []byte { return bytes.ReplaceAll(typed, []byte("\n"), []byte("\r")) }

// forward leaves undelivered keys in the decoder when it is stopped, for the next reader to deliver.
func (t *Terminal) forward(r reader) {
	d := &t.decoder
	for {
		for ; len(d.ready) > 0; d.ready = d.ready[1:] {
			select {
			case t.keys <- d.ready[0]:
			case <-r.stop:
				return
			}
		}
		typed, err := r.read(timeval(d.patience()))
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil:
			close(t.keys)
			return
		case len(typed) == 0:
			d.giveUp()
		case t.dumb:
			d.write(enters(typed))
		default:
			d.write(typed)
		}
	}
}

func timeval(d time.Duration) *unix.Timeval {
	if d == 0 {
		return nil
	}
	return new(unix.NsecToTimeval(d.Nanoseconds()))
}

// A reader waits in select, never in read, so that it can stop without taking another program's input.
type reader struct {
	wake   int
	stop   chan struct{}
	buffer []byte
}

// read returns nothing at the timeout, and os.ErrClosed once woken.
func (r reader) read(timeout *unix.Timeval) ([]byte, error) {
	var ready unix.FdSet
	ready.Set(stdin)
	ready.Set(r.wake)
	if n, err := unix.Select(r.wake+1, &ready, nil, nil, timeout); n <= 0 {
		return nil, err
	}
	if ready.IsSet(r.wake) {
		return nil, os.ErrClosed
	}
	n, err := unix.Read(stdin, r.buffer)
	if n == 0 {
		err = io.EOF
	}
	return r.buffer[:max(n, 0)], err
}
