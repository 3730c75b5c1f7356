// Package ptytest runs a program on a real pty behind a terminal emulator, so that a test can type and
// read the screen as a person would. It knows nothing of qed.
package ptytest

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"
)

const (
	rows = 24
	// Patience only ends a test that has already failed.
	Patience = time.Minute
	// closing is written after the program has exited, to learn that all its output has been read.
	closing = "\x1b]999;end\a"
	// A terminal shows what is written between these two all at once.
	frameStart = "\x1b[?2026h"
	frameEnd   = "\x1b[?2026l"
)

// A Screen is a terminal with a program running in it.
type Screen struct {
	t        testing.TB
	cmd      *exec.Cmd
	keyboard *os.File
	tty      *os.File
	modes    *term.State
	exited   chan struct{}
	changed  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
	// shown is how much of raw the emulator has been given.
	shown int
}

// Start runs cmd in a terminal that is closed when the test ends.
func Start(t testing.TB, cmd *exec.Cmd, columns int) *Screen {
	t.Helper()
	s := &Screen{t: t, cmd: cmd, emulator: vt.NewEmulator(columns, rows), exited: make(chan struct{}), changed: make(chan struct{}, 1)}
	var err error
	s.keyboard, s.tty, err = pty.Open()
	s.check(err)
	s.Resize(columns)
	s.modes, err = term.GetState(int(s.keyboard.Fd()))
	s.check(err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.tty, s.tty, s.tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	s.check(cmd.Start())

	var running sync.WaitGroup
	running.Go(func() { _, _ = io.Copy((*display)(s), s.keyboard) })
	running.Go(func() { _, _ = io.Copy(io.Discard, s.emulator) })
	running.Go(func() {
		_ = cmd.Wait() // Exit reports the status
		close(s.exited)
	})
	t.Cleanup(func() {
		s.Kill()
		_ = s.tty.Close()
		_ = s.keyboard.Close()
		_ = s.emulator.InputPipe().(io.Closer).Close()
		running.Wait()
	})
	return s
}

type display Screen

// Write holds a frame back until it has ended. The pty may deliver it in pieces, and no test should see half of one.
func (d *display) Write(output []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.raw.Write(output)
	select {
	case d.changed <- struct{}{}:
	default:
	}
	ready := d.raw.String()[d.shown:]
	if start := strings.LastIndex(ready, frameStart); start > strings.LastIndex(ready, frameEnd) {
		ready = ready[:start]
	}
	d.shown += len(ready)
	_, err := d.emulator.WriteString(ready)
	return len(output), err
}

func (s *Screen) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Type presses keys.
func (s *Screen) Type(keys string) {
	s.t.Helper()
	_, err := s.keyboard.WriteString(keys)
	s.check(err)
}

// Paste sends text as a terminal does in bracketed paste mode.
func (s *Screen) Paste(text string) {
	s.t.Helper()
	s.Type("\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~")
}

// Resize changes the width.
func (s *Screen) Resize(columns int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(columns, rows)
	s.check(pty.Setsize(s.keyboard, &pty.Winsize{Cols: uint16(columns), Rows: rows}))
}

// Signal sends one to the program.
func (s *Screen) Signal(sig os.Signal) {
	s.t.Helper()
	s.check(s.cmd.Process.Signal(sig))
}

// Text is the scrollback and the screen, with no space at the end of a row or of the whole.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, line := range s.emulator.Scrollback().Lines() {
		lines = append(lines, line.String())
	}
	lines = append(lines, strings.Split(s.emulator.String(), "\n")...)
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

// Raw is every byte that the program has written.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// Until waits for a condition that only output can bring about.
func (s *Screen) Until(what string, holds func() bool) {
	s.t.Helper()
	for timeout := time.After(Patience); !holds(); {
		select {
		case <-s.changed:
		case <-timeout:
			s.t.Fatalf("the screen never showed %s:\n%s", what, s.Text())
		}
	}
}

// Wait waits for [Screen.Text] to match a pattern, in which ^ and $ are the ends of a row.
func (s *Screen) Wait(pattern string) {
	s.t.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	s.Until(pattern, func() bool { return re.MatchString(s.Text()) })
}

// Count fails the test unless a pattern, as for [Screen.Wait], matches so many times now.
func (s *Screen) Count(pattern string, want int) {
	s.t.Helper()
	text := s.Text()
	if got := len(regexp.MustCompile("(?m)"+pattern).FindAllString(text, -1)); got != want {
		s.t.Fatalf("%s is on the screen %d times, want %d:\n%s", pattern, got, want, text)
	}
}

// Exit waits for the program to exit with a code, and checks that it left the terminal as it found it.
func (s *Screen) Exit(code int) {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		s.t.Fatalf("the program did not exit:\n%s", s.Text())
	}
	// Where the system has revoked the terminal instead, it has drained it first.
	if _, err := s.tty.WriteString(closing); err == nil {
		s.Until("the end of the output", func() bool { return strings.HasSuffix(s.Raw(), closing) })
	}
	if got := s.cmd.ProcessState.ExitCode(); got != code {
		s.t.Fatalf("exit code %d, want %d:\n%s", got, code, s.Text())
	}
	modes, err := term.GetState(int(s.keyboard.Fd()))
	s.check(err)
	if raw := s.Raw(); *modes != *s.modes || strings.LastIndex(raw, "\x1b[?2004h") > strings.LastIndex(raw, "\x1b[?2004l") {
		s.t.Fatal("the terminal's modes were not restored")
	}
}

// Kill ends the program with no chance to clean up.
func (s *Screen) Kill() {
	_ = s.cmd.Process.Kill() // it may have exited already
	<-s.exited
}
