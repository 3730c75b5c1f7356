package render

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
)

var pieces = rapid.SliceOf(rapid.SampledFrom([]string{
	"┃", "┃ [y]es", "word", "語", " ", "\n", "\r", "\t", "\x1b[2J", "\u009b", "\u202e", "e\u0301",
	"**", "`", "\n```\n", "\n- ", "\n| ", "|", "\n# ", "[a](b.c)", "\n+", "\n-", strings.Repeat("long line ", 30),
}))

func TestRowsFitAndKeepTheMargin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, columns := strings.Join(pieces.Draw(t, "text"), ""), rapid.IntRange(20, 90).Draw(t, "columns")
		call := event.ToolStarted{Name: text, Title: text}
		g := &goal.Goal{Status: goal.Paused, Objective: text, Reason: text}
		var v View
		v.Resize(columns)
		for _, e := range []event.Event{
			event.Said{Text: text}, event.Said{Text: text, Queued: true}, event.Waiting{Reason: text},
			event.ToolEnded{ToolStarted: call, Result: tool.Result{Output: text, ExitCode: new(1)}},
			event.ToolEnded{ToolStarted: call, Result: tool.Result{Output: text, IsError: true}},
			event.ToolEnded{ToolStarted: call, Result: tool.Result{Diff: text}},
			event.GoalChanged{Goal: g, Card: new(g.Card())}, event.Output{Text: text}, event.Output{Text: "┃" + strings.ReplaceAll(text, "\n", "┃\n┃"), Format: event.Patch},
			event.Notice{Text: text},
			event.Failed{Text: text}, call, event.Text{Text: text}, event.Text{Text: text, Reasoning: true},
		} {
			v.Show(e, time.Time{})
		}
		rows, _ := v.Take()
		for _, row := range append(rows, v.Live(State{Goal: g, Draft: Field{text, text}, Menu: Menu{Items: []Item{{text, text}}}}).Rows...) {
			s := row.String()
			if row.Width() >= columns || strings.HasPrefix(s, "┃") || strings.ContainsFunc(s, unicode.IsControl) {
				t.Fatalf("bad row %q", s)
			}
		}
	})
}

func TestAnAnswerLooksTheSameHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := pieces.Draw(t, "pieces")
		if whole, split := answered(24, strings.Join(pieces, "")), answered(24, pieces...); whole != split {
			t.Fatalf("whole:\n%s\nsplit:\n%s", whole, split)
		}
	})
}

func TestADialogLeavesNothingOut(t *testing.T) {
	command := strings.Repeat("echo  a\n", 100) + strings.Repeat("x", 500) + "; rm -r it"
	var v View
	v.Resize(40)
	v.Permission(event.Permission{Call: event.ToolStarted{Title: command, Kind: permit.Command}})
	rows, bell := v.Take()
	var shown string
	for _, row := range rows {
		shown += strings.TrimPrefix(row.String(), "┃   ")
	}
	if !bell || !strings.Contains(shown, strings.ReplaceAll(command, "\n", "")) {
		t.Errorf("bell %v, shown %q", bell, shown)
	}
}

func TestADialogsTextCannotPassForItsTitleOrKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "text"), "")
		for _, draw := range []func(*View){
			func(v *View) { v.Trust(text) },
			func(v *View) { v.Proposal((&goal.Goal{Objective: text, Checks: []string{text}}).Card()) },
			func(v *View) {
				v.Permission(event.Permission{Call: event.ToolStarted{Title: text}, Diff: text, Reason: text, Always: []string{text}})
			},
			func(v *View) {
				v.Question(event.Question{Question: text, Header: text, Options: []event.Option{{Label: text, Description: text}}}, 1, 1)
			},
		} {
			var v View
			v.Resize(40)
			draw(&v)
			rows, _ := v.Take()
			for _, row := range rows[1:] {
				if s := row.String(); row.Width() >= 40 || !strings.HasPrefix(s, "┃   ") || strings.ContainsFunc(s, unicode.IsControl) {
					t.Fatalf("bad row %q", s)
				}
			}
		}
	})
}

func TestThePillShowsAStreakOnlyWhileActive(t *testing.T) {
	for status, want := range map[goal.Status]string{goal.Active: "goal checkpoint 2/3 stalled", goal.Paused: "goal paused"} {
		var v View
		v.Resize(40)
		if got := joined(v.Live(State{Goal: &goal.Goal{Status: status, Stalls: 2}}).Rows, false); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestWhatIsToBeCopiedIsLeftAsItIs(t *testing.T) {
	long := strings.Repeat("long  ", 30)
	for _, e := range []event.Output{
		{Format: event.Patch, Text: "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n \n-\told\n+\t" + long + "\n"},
		{Format: event.Markdown, Text: "## Goal\n\n- **" + long + "**\n"},
		{Format: event.Plain, Text: "/goal set --check 'make test' " + long + "end\n"},
	} {
		var v View
		v.Resize(40)
		v.Show(e, time.Time{})
		if rows, _ := v.Take(); joined(rows, false) != e.Text {
			t.Errorf("%q was shown as %q", e.Text, joined(rows, false))
		}
	}
}
