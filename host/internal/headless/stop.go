package headless

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A Signal is the cause of a run that a signal stopped.
type Signal syscall.Signal

func (s Signal) Error() string {
	if s == Signal(syscall.SIGPIPE) {
		return "stopped because the output was closed"
	}
	return "interrupted by " + unix.SignalName(syscall.Signal(s))
}

// ExitCode is the one that shells give a process killed by the signal.
func (s Signal) ExitCode() int { return 128 + int(s) }

type outOfTime time.Duration

func (d outOfTime) Error() string {
	return fmt.Sprintf("stopped at --max-wall-time %s", time.Duration(d))
}

// A watchedWriter stops the run at its first error: nobody would see the rest.
type watchedWriter struct {
	io.Writer
	stop func(cause error)
	err  error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.Writer.Write(p)
	if err != nil {
		if w.err = fmt.Errorf("cannot write the output: %w", err); errors.Is(err, syscall.EPIPE) {
			w.err = Signal(syscall.SIGPIPE)
		}
		w.stop(w.err)
	}
	return n, w.err
}

func isTerminal(w io.Writer) bool {
	if watched, ok := w.(*watchedWriter); ok {
		w = watched.Writer
	}
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
