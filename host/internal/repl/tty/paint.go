package tty

import (
	"fmt"
	"os"
	"strings"

	"github.com/qed/qed/host/internal/repl/render"
)

// drawn is the live rows now on the screen.
type drawn struct {
	render.Live
	// encoded tells whether a frame would change anything.
	encoded string
}

// Paint adds finished lines to the scrollback and replaces the live rows under them, in one write.
func (t *Terminal) Paint(finished []render.Line, live render.Live) {
	_, height, _ := t.Size()
	if t.dumb {
		height = 1
	}
	// A row that scrolled away could never be erased.
	if len(live.Rows) > height {
		first := max(live.Row-height+1, 0)
		live.Rows, live.Row = live.Rows[first:first+height], live.Row-first
	}
	encoded := t.encode(live)
	if len(finished) == 0 && encoded == t.drawn.encoded {
		return
	}
	var b strings.Builder
	b.WriteString(t.erase())
	for _, line := range finished {
		b.WriteString(line.Encode(t.styled) + "\n")
	}
	b.WriteString(encoded)
	t.drawn = drawn{live, encoded}
	if t.dumb {
		write(b.String())
	} else {
		write("\x1b[?2026h" + b.String() + "\x1b[?2026l") // shown at once, without flicker
	}
}

func (t *Terminal) encode(live render.Live) string {
	if len(live.Rows) == 0 {
		return ""
	}
	rows := make([]string, len(live.Rows))
	for i, row := range live.Rows {
		rows[i] = row.Encode(t.styled)
	}
	if t.dumb {
		return rows[0] + strings.Repeat("\b", max(live.Rows[0].Width()-live.Column, 0))
	}
	return strings.Join(rows, "\n") + "\r" + move(len(rows)-1-live.Row, 'A') + move(live.Column, 'C')
}

func move(n int, direction rune) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", n, direction)
}

// erase allows for a terminal that has shrunk since the rows were drawn, and has wrapped them again.
// In doubt it goes up too few rows: a stale row is better than a lost one.
func (t *Terminal) erase() string {
	d := t.drawn
	switch {
	case len(d.Rows) == 0:
		return ""
	case t.dumb:
		return "\r" + strings.Repeat(" ", d.Rows[0].Width()) + "\r"
	}
	up := d.Row
	if columns, _, _ := t.Size(); t.reflows {
		up += d.Column / columns
		for _, row := range d.Rows[:d.Row] {
			up += max(row.Width()-1, 0) / columns
		}
	}
	// Erasing down from the top corner makes some terminals copy the screen to the scrollback.
	return "\r" + move(up, 'A') + "\x1b[K \x1b[J\r"
}

// Rewrapped corrects the cursor after liner has erased a line that it drew at another width. It goes back
// by the rows that the text before the cursor took then, not by those that it takes now.
func (t *Terminal) Rewrapped(before render.Line, drawnAt int) {
	if columns, _, _ := t.Size(); t.reflows {
		gained := before.Width()/columns - before.Width()/drawnAt
		write(move(gained, 'A') + move(-gained, 'B'))
	}
}

// Clear empties the screen.
func (t *Terminal) Clear() {
	write(t.erase())
	t.drawn = drawn{}
	t.control("\x1b[H\x1b[2J")
}

// Alert rings the bell, and asks the terminal for a desktop notification. One that has no such thing ignores it.
// The text must be qed's own, since it is not made safe.
func (t *Terminal) Alert(text string) {
	write("\a")
	switch name := os.Getenv("TERM"); {
	case name == "" || name == "dumb" || name == "linux":
	case strings.HasPrefix(name, "foot") || strings.HasPrefix(name, "rxvt") || os.Getenv("VTE_VERSION") != "":
		write("\x1b]777;notify;qed;" + text + "\x1b\\")
	default:
		write("\x1b]9;qed: " + text + "\x1b\\")
	}
}
