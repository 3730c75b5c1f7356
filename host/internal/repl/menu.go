package repl

import (
	"strings"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/repl/editor"
	"github.com/qed/qed/host/internal/repl/render"
	"github.com/qed/qed/host/internal/repl/tty"
)

// A menu offers what may replace the text before the cursor.
type menu struct {
	render.Menu
	// texts has a replacement for each item.
	texts []string
}

// with adds an item, also to a nil menu.
func (m *menu) with(text, label, note string) *menu {
	if m == nil {
		m = new(menu)
	}
	m.texts, m.Items = append(m.texts, text), append(m.Items, render.Item{Label: label, Note: note})
	return m
}

func (m *menu) common() string {
	prefix := m.texts[0]
	for _, text := range m.texts {
		for !strings.HasPrefix(text, prefix) {
			prefix = plain.Head(prefix, len(prefix)-1)
		}
	}
	return prefix
}

func (m *menu) move(by int) string {
	n := len(m.texts)
	if m.Chosen == 0 && by < 0 {
		m.Chosen = 1
	}
	m.Chosen = (m.Chosen-1+by+n)%n + 1
	return m.texts[m.Chosen-1]
}

// completes reports whether the key opened the menu, moved in it or narrowed it. Any other key closes it.
func (r *repl) completes(d *editor.Draft, key tty.Key, offer func(before string) *menu) bool {
	by := map[tty.Code]int{tty.Tab: 1, tty.Down: 1, tty.BackTab: -1, tty.Up: -1}[key.Code]
	typed := key.Text != "" && !key.Paste
	blank := r.prompt == nil && *d == editor.Draft{} || r.prompt != nil && r.prompt.Untouched()
	switch {
	case key.Code == tty.Tab && (r.menu == nil || r.menu.Chosen == 0 || len(r.menu.texts) == 1):
		r.leavePrompt()
		r.extend(d, offer(d.Before))
	case by != 0 && (r.menu != nil || r.dialog != nil):
		if r.menu == nil {
			r.menu = offer(d.Before)
		}
		if r.menu != nil {
			d.Before = r.menu.move(by)
		}
	case typed && key.Text == "/" && blank, r.menu != nil && (typed && key.Text != " " || key.Code == tty.Backspace):
		r.leavePrompt()
		r.edit(d, key)
		r.menu = nil
		if d.Before != "" {
			r.menu = offer(d.Before)
		}
	case r.menu != nil:
		r.menu = nil
		if r.atRest() && key.Code != tty.Enter {
			r.enterPrompt()
		}
		// In a question Esc would also decline.
		return key.Code == tty.Esc && r.dialog != nil
	default:
		return false
	}
	return true
}

// extend is Tab: it types as much as is certain, or else shows the menu, or else moves into it.
func (r *repl) extend(d *editor.Draft, m *menu) {
	shown := r.menu != nil
	r.menu = m
	switch {
	case m == nil:
	case len(m.texts) == 1:
		d.Before, r.menu = m.texts[0], nil
	case len(m.common()) > len(d.Before):
		d.Before = m.common()
	case shown:
		d.Before = m.move(1)
	}
}
