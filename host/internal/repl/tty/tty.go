// Package tty owns the terminal: its modes, the keys that come from it and the rows drawn on it.
// It never queries the terminal, and knows nothing of what the keys or rows mean.
package tty

import (
	"errors"
	"fmt"
	"os"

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
	if err := t.Acquire(); err != nil {
		return nil, fmt.Errorf("cannot set up the terminal: %w", err)
	}
	return t, nil
}

// Acquire takes the terminal back after [Terminal.Release].
func (t *Terminal) Acquire() error {
	original, err := unix.IoctlGetTermios(stdin, getTermios)
	if err != nil {
		return err
	}
	t.original = *original
	// Without ISIG, Ctrl-C is a key like any other. OPOST stays, because liner prints bare line feeds.
	raw := *original
	raw.Iflag &^= unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ICANON | unix.IEXTEN | unix.ISIG
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(stdin, setTermios, &raw); err != nil {
		return err
	}
	if err := t.startReading(); err != nil {
		return errors.Join(err, unix.IoctlSetTermios(stdin, setTermios, original))
	}
	t.control("\x1b[?2004h")
	return nil
}

// Release erases the live rows, stops reading and restores the modes: for good, or while another program runs.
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
