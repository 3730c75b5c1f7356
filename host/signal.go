package host

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/headless"
)

// echoTime is how long further signals count as the first: timeout(1) and make send one twice.
const echoTime = time.Second

// catchSignals returns a context that the first of the signals cancels, with a [headless.Signal] as its cause.
// A later one ends the process at once.
func catchSignals(signals ...syscall.Signal) (ctx context.Context, release func()) {
	// With SIGPIPE caught, a write to a closed stdout fails instead of killing qed in mid-turn.
	// Ignoring it would do the same, but commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	caught := make(chan os.Signal, 1)
	for _, sig := range signals {
		if underNohup := sig == syscall.SIGHUP && signal.Ignored(sig); !underNohup {
			signal.Notify(caught, sig)
		}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	released := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case sig := <-caught:
			cancel(headless.Signal(sig.(syscall.Signal)))
		case <-released:
			return
		}
		select {
		case <-time.After(echoTime):
			signal.Stop(caught)
		case <-released:
		}
	})
	// The signals stay caught after release, so that an echo cannot cut the rest of the clean-up short.
	return ctx, func() {
		close(released)
		watcher.Wait()
		cancel(nil)
	}
}
