package main_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func TestTheREPLReadsAGoalAsHeadlessModeDoes(t *testing.T) {
	t.Parallel()
	const line = `/goal --check 'echo "a b"' --max-turns=7 don't break it`
	m := newMachine(t)
	m.model.Script("worker complete done always\nverifier accept 'proved beyond doubt' always")
	m.run(0, "--trust", "-y", "-p", line)
	m.run(0, "trust")

	repl := m.command("-y")
	repl.Env = append(repl.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(repl, &pty.Winsize{Rows: 40, Cols: 120})
	must(t, err)
	defer terminal.Close()
	var screen bytes.Buffer
	shown := io.TeeReader(terminal, &screen)
	typeAfter := func(cue, keys string) {
		for !strings.Contains(screen.String(), cue) {
			if _, err := shown.Read(make([]byte, 4096)); err != nil {
				t.Fatalf("%q never showed: %v\n%q", cue, err, &screen)
			}
		}
		_, err := terminal.WriteString(keys)
		must(t, err)
	}
	typeAfter(mock.Model, line+"\r")
	typeAfter("proved beyond doubt", "/quit\r")
	_, _ = io.Copy(io.Discard, shown) // A terminal ends with an error.
	must(t, m.judge(0, repl.Wait(), screen.String()))

	requests := m.model.Requests(mock.Worker)
	if len(requests) != 2 || requests[0].Messages[1].Content != requests[1].Messages[1].Content {
		t.Errorf("want the same prompt twice, got\n%s", requests)
	}
}
