package editor

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/qed/qed/host/internal/repl/tty"
	"github.com/qed/qed/plugins"
)

// Fits reports whether liner can edit in this terminal. Where it cannot, a [Prompt] must not be started.
func Fits(columns int) bool { return columns >= 16 && liner.TerminalSupported() }

// ErrTooNarrow means that the terminal has shrunk since [Fits] was asked.
var ErrTooNarrow = errors.New("the terminal is too narrow for the line editor")

// marker is invisible, and never part of folded text.
const marker = "\u2063"

// Options configure a [Prompt].
type Options struct {
	Prompt string
	Draft  Draft
	// History is folded lines, oldest first.
	History []string
}

// A Prompt is liner at work on one line. liner cannot be cancelled and reads ahead, so it gets a pipe
// of its own in place of the terminal, and sees only the keys that it is sent.
type Prompt struct {
	feed *os.File
	// touched means that the line may not be empty.
	touched bool
	done    chan struct{}
	// These belong to liner's goroutine until done is closed.
	draft *Draft
	err   error
}

// Start draws the prompt on the cursor's row. Nothing else may draw until [Prompt.Stop].
func Start(o Options) (*Prompt, error) {
	keys, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// liner reads whatever os.Stdin is when it is made, but takes the modes from descriptor 0.
	plugins.StdinLock.Lock()
	stdin := os.Stdin
	os.Stdin = keys
	line := liner.NewLiner()
	os.Stdin = stdin
	plugins.StdinLock.Unlock()
	// liner has now measured the terminal. In a narrow one it would read a plain line, which Stop takes for Ctrl-D.
	if columns, _, _ := term.GetSize(int(os.Stdout.Fd())); !Fits(columns) {
		return nil, errors.Join(ErrTooNarrow, line.Close(), keys.Close(), feed.Close())
	}

	p := &Prompt{feed: feed, done: make(chan struct{}), touched: o.Draft != Draft{}}
	line.SetMultiLineMode(true)
	line.SetBeep(false)
	line.SetWordCompleter(func(text string, cursor int) (string, []string, string) {
		runes := []rune(text)
		p.draft = &Draft{strings.TrimSuffix(string(runes[:cursor]), marker), string(runes[cursor:])}
		return "", []string{""}, ""
	})
	for _, entry := range o.History[max(len(o.History)-liner.HistoryLimit, 0):] {
		line.AppendHistory(entry)
	}
	_, _ = os.Stdout.WriteString("\r")
	go func() {
		defer close(p.done)
		_, err := line.PromptWithSuggestion(o.Prompt, o.Draft.String(), -1)
		p.err = errors.Join(err, line.Close(), keys.Close())
	}()
	// Given a position instead, liner would put the cursor on the wrong row of a long line.
	for _, r := range o.Draft.After {
		if startsGlyph(r) {
			p.Edit(tty.Left)
		}
	}
	return p, nil
}

// Insert types folded text. It is dropped if liner has ended, which [Prompt.Done] reports.
func (p *Prompt) Insert(text string) {
	p.touched = true
	_, _ = p.feed.WriteString(text)
}

// Untouched reports whether the line began empty, and no key has been pressed since.
func (p *Prompt) Untouched() bool { return !p.touched }

// Edit presses a key, which must not be Tab, Enter or Ctrl-C: lines end through [Prompt.Stop].
func (p *Prompt) Edit(code tty.Code) {
	if code == tty.Esc {
		code = "\a" // leaves a search, where a bare escape would swallow the next key
	}
	p.Insert(string(code))
}

// Done is closed when liner ends by itself.
func (p *Prompt) Done() <-chan struct{} { return p.done }

// Stop takes the draft back, once liner has dealt with every key, and leaves the cursor on the row where
// the prompt began. The error is io.EOF if the user pressed Ctrl-D on an empty line.
//
// Enter would leave the cursor an unknown number of rows down. So NUL ends any search, the marker and Tab
// show the line to the completer, and its empty completion makes liner erase its own rows.
func (p *Prompt) Stop() (Draft, error) {
	p.Insert("\x00" + marker + "\t")
	_ = p.feed.Close()
	<-p.done
	switch {
	case p.draft != nil:
		return *p.draft, nil
	case p.err == nil || errors.Is(p.err, io.EOF):
		return Draft{}, io.EOF
	}
	return Draft{}, p.err
}
