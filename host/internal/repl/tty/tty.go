// Package tty owns the terminal: its modes, the keys that come from it and the rows drawn on it.
// It never queries the terminal, and knows nothing of what the keys or rows mean.
package tty

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	stdin  = 0
	stdout = 1
)

// A Terminal is standard input and output. Its methods belong to one goroutine.
type Terminal struct {
	// dumb means that the terminal obeys no escape sequences.
	dumb   bool
	styled bool
	// reflows means that the terminal is known to wrap its rows again when it shrinks.
	reflows bool

	original unix.Termios
	keys     chan Key
	decoder  decoder
	// stopReading is nil while the terminal is released.
	stopReading func()
	drawn       drawn
}

// Open takes the terminal. A paste of more than maxPaste bytes becomes a key that is [Key.TooLong].
func Open(maxPaste int) (*Terminal, error) {
	if !term.IsTerminal(stdin) || !term.IsTerminal(stdout) {
		return nil, errors.New("the REPL needs a terminal for both input and output; use qed -p TEXT to run without one")
	}
	name := os.Getenv("TERM")
	t := &Terminal{dumb: name == "" || name == "dumb", keys: make(chan Key), decoder: decoder{maxPaste: maxPaste}}
	t.styled = !t.dumb && os.Getenv("NO_COLOR") == ""
	t.reflows = slices.ContainsFunc([]string{"TMUX", "TERM_PROGRAM", "VTE_VERSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID", "WT_SESSION"},
		func(name string) bool { return os.Getenv(name) != "" })
	original, err := unix.IoctlGetTermios(stdin, getTermios)
	if err == nil {
		t.original = *original
		err = t.acquire()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot set up the terminal: %w", err)
	}
	return t, nil
}

// Lend leaves the terminal as it was found while use runs. The error is a failure to take it back.
func (t *Terminal) Lend(use func()) error {
	t.Release()
	use()
	return t.acquire()
}

// Suspend stops the job, as Ctrl-Z would in the terminal's usual modes, until the shell continues it.
func Suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	_ = unix.Kill(0, unix.SIGTSTP) // a process may always signal its own group
	select {
	case <-continued:
	case <-time.After(250 * time.Millisecond): // with no shell to continue it, the kernel does not stop it
	}
}

func (t *Terminal) acquire() error {
	// Without ISIG, Ctrl-C is a key like any other. OPOST stays, because liner prints bare line feeds.
	raw := t.original
	raw.Iflag &^= unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ICANON | unix.IEXTEN | unix.ISIG
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(stdin, setTermios, &raw); err != nil {
		return err
	}
	if err := t.startReading(); err != nil {
		return errors.Join(err, unix.IoctlSetTermios(stdin, setTermios, &t.original))
	}
	t.control("\x1b[?2004h")
	return nil
}

// Release erases the live rows, stops reading and restores the modes.
func (t *Terminal) Release() {
	if t.stopReading == nil {
		return
	}
	t.stopReading()
	t.stopReading = nil
	write(t.erase())
	t.drawn = drawn{}
	t.control("\x1b[?2004l")
	_ = unix.IoctlSetTermios(stdin, setTermios, &t.original) // fails only once the terminal is gone
}

// Keys is closed when the terminal hangs up.
func (t *Terminal) Keys() <-chan Key { return t.keys }

// Size reports 80 by 24, and false, for a terminal that has not been told its size.
func (t *Terminal) Size() (columns, rows int, known bool) {
	columns, rows, err := term.GetSize(stdout)
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24, false
	}
	return columns, rows, true
}

func (t *Terminal) control(sequence string) {
	if !t.dumb {
		write(sequence)
	}
}

// write fails only after a hang-up, which the reader reports.
func write(s string) { _, _ = os.Stdout.WriteString(s) }
