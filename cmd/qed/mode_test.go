package main_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// converse runs the REPL. For each pair of strings it waits for the first to show, and then enters the second.
func (m *machine) converse(args []string, cuesAndLines ...string) {
	m.t.Helper()
	repl := m.command(args...)
	repl.Env = append(repl.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(repl, &pty.Winsize{Rows: 40, Cols: 200})
	must(m.t, err)
	defer terminal.Close()
	var screen strings.Builder
	for pair := range slices.Chunk(cuesAndLines, 2) {
		for !strings.Contains(screen.String(), pair[0]) {
			if _, err := io.CopyN(&screen, terminal, 1); err != nil {
				m.t.Fatalf("%q never showed: %v\n%q", pair[0], err, &screen)
			}
		}
		_, err := io.WriteString(terminal, pair[1]+"\r")
		must(m.t, err)
	}
	_, _ = io.Copy(&screen, terminal) // A terminal ends with an error.
	must(m.t, m.judge(0, repl.Wait(), screen.String()))
}

func TestAChangeOfModeHoldsFromTheNextCommand(t *testing.T) {
	t.Parallel()
	if ok, _ := condition("landlock"); !ok {
		t.Skip("this needs Landlock")
	}
	m := newMachine(t)
	m.model.Script("worker run 'touch confined ../confined'\nworker say First.\nworker run 'touch ../free'\nworker say Second.")
	m.converse([]string{"--trust", "-y"}, mock.Model, "/approval-mode sandbox", "mode is sandbox", "/trust", "Trusted", "one",
		"First.", "/approval-mode yolo", "mode is yolo", "two", "Second.", "/quit")
	for name, want := range map[string]bool{"confined": true, "../confined": false, "../free": true} {
		if _, err := os.Stat(filepath.Join(m.workspace, name)); (err == nil) != want {
			t.Errorf("%s: %v, want it to exist: %t", name, err, want)
		}
	}
}

func TestOnlyTheUsersOwnTurnMayAsk(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script(`worker call agent '{"description":"look","prompt":"look"}'
		side say Seen.
		worker say First.`)
	m.converse([]string{"--trust", "-y"}, mock.Model, "hello", "First.", "/quit")
	m.model.Script(`worker call ask_user_question '{"questions":[{"question":"Which?","options":[{"label":"This"}]}]}'
		worker complete done
		verifier accept 'proved beyond doubt'`)
	m.model.Fresh()
	m.converse([]string{"--trust", "-y"}, mock.Model, "/goal tidy up", "proved beyond doubt", "/quit")
	var offered []bool
	for _, r := range slices.Concat(m.model.Requests(mock.Worker), m.model.Requests(mock.Side)) {
		offered = append(offered, slices.Contains(r.ToolNames(), "ask_user_question"))
	}
	if !slices.Equal(offered, []bool{true, true, true, true, false}) {
		t.Errorf("offered to the user's turn twice, the automatic turn twice and the subagent: %v", offered)
	}
	if got := m.model.Requests(mock.Worker)[3].Added(); !strings.Contains(got, "nobody can be asked in this turn") {
		t.Errorf("the automatic turn's question got %s", got)
	}
}
