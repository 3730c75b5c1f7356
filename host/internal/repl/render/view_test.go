package render

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/host/internal/tool"
)

var pieces = rapid.SliceOf(rapid.SampledFrom([]string{"┃", "┃ [y]es", "word", "語", " ", "\n", "\r", "\t", "\x1b[2J", "\u009b", "\u202e", "e\u0301"}))

func TestT8RowsFitAndKeepTheMargin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, columns := strings.Join(pieces.Draw(t, "text"), ""), rapid.IntRange(20, 90).Draw(t, "columns")
		call := session.ToolStarted{Name: text, Title: text}
		g := &goal.Goal{Status: goal.Paused, Objective: text, Reason: text}
		var v View
		v.Resize(columns)
		for _, e := range []session.Event{
			session.Said{Text: text}, session.Said{Text: text, Queued: true}, session.Waiting{Reason: text},
			session.ToolEnded{ToolStarted: call, Result: tool.Result{Output: text, ExitCode: new(1)}},
			session.ToolEnded{ToolStarted: call, Result: tool.Result{Output: text, IsError: true}},
			session.ToolEnded{ToolStarted: call, Result: tool.Result{Diff: text}},
			session.GoalChanged{Goal: g, Card: new(g.Card())}, session.Output{Text: text}, session.Notice{Text: text},
			session.Failed{Err: errors.New(text)}, call, session.Text{Text: text}, session.Text{Text: text, Reasoning: true},
		} {
			v.Show(e, time.Time{})
		}
		rows, _ := v.Take()
		for _, row := range append(rows, v.Live(State{Goal: g, Draft: Field{text, text}}).Rows...) {
			s := row.String()
			if row.Width() >= columns || strings.HasPrefix(s, "┃") || strings.ContainsFunc(s, unicode.IsControl) {
				t.Fatalf("bad row %q", s)
			}
		}
	})
}

func TestAnAnswerLooksTheSameHoweverItIsSplit(t *testing.T) {
	shown := func(pieces ...string) (text string) {
		var v View
		v.Resize(24)
		for _, piece := range pieces {
			v.Show(session.Text{Text: piece}, time.Time{})
		}
		v.Show(session.Step{}, time.Time{})
		rows, _ := v.Take()
		for _, row := range rows {
			text += row.String() + "\n"
		}
		return text
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := pieces.Draw(t, "pieces")
		if whole, split := shown(strings.Join(pieces, "")), shown(pieces...); whole != split {
			t.Fatalf("whole:\n%s\nsplit:\n%s", whole, split)
		}
	})
}

func TestADialogLeavesNothingOut(t *testing.T) {
	command := strings.Repeat("echo  a\n", 100) + strings.Repeat("x", 500) + "; rm -r it"
	var v View
	v.Resize(40)
	v.Permission(session.Permission{Call: session.ToolStarted{Title: command}})
	rows, bell := v.Take()
	var shown string
	for _, row := range rows {
		shown += strings.TrimPrefix(row.String(), "┃   ")
	}
	if !bell || !strings.Contains(shown, strings.ReplaceAll(command, "\n", "")) {
		t.Errorf("bell %v, shown %q", bell, shown)
	}
}
