package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

const (
	touch     = `{"calls": [{"name": "run_shell_command", "args": {"command": "touch made"}}]}`
	finish    = `{"calls": [{"name": "update_goal", "args": {"status": "complete", "reason": "made"}}]}`
	propose   = `{"calls": [{"name": "propose_goal", "args": {"objective": "make the file", "checks": ["test -f made"], "protect": ["test.sh"]}}]}`
	accepting = `"verifier": [{"json": {"decision": "accept", "reason": "It exists."}}]`
)

func (s *site) choose(want int, id, choice string) {
	s.Helper()
	s.post(want, "/answer", fmt.Sprintf(`{"id": %q, "choice": %q}`, id, choice))
}

func TestTheGoalAndItsDialogOutliveTheTab(t *testing.T) {
	s := newSite(t, `"worker": [`+touch+","+finish+"],"+accepting).serve(false)
	first := s.attach()
	s.say("/goal make the file")
	id := first.dialog()
	must(t, first.Close())

	second := s.attach()
	if second.dialog() != id || second.transcript != first.transcript {
		t.Errorf("the second tab has %s, and the first had %s", second.transcript, first.transcript)
	}
	must(t, second.Close())
	s.choose(http.StatusBadRequest, id, "maybe")
	s.choose(http.StatusNoContent, id, allow)
	s.choose(http.StatusConflict, id, reject)
	s.attach().until("Goal complete", "touch made", `"busy":false`)
}

func TestAMessageIsQueuedAndHandedBackOnStop(t *testing.T) {
	s := newSite(t, `"worker": [`+touch+"]").serve(false)
	c := s.attach()
	s.say("/goal make the file")
	c.dialog()
	s.say("be quick")
	c.until(`"queued":["be quick"]`)
	s.post(http.StatusNoContent, "/interrupt", "")
	c.until(`{"kind":"returned","text":"be quick"}`, "paused (interrupted)", `"dialog":""`, `"busy":false`)
}

func TestStoppingPausesAndARestoredSessionIsRecapped(t *testing.T) {
	s := newSite(t, `"worker": [{"text": "Hello yourself."}, `+touch+"]").serve(false)
	s.say("hello")
	c := s.attach().until("Hello yourself.", `"busy":false`)
	s.say("/goal make the file")
	c.dialog()
	s.stop()
	c.until("paused (interrupted)", `"closed":true`)
	s.serve(true).attach().until(`"text":"hello"`, "Hello yourself.", "stopped by a signal")
}

func TestNoGoalIsProposedWithoutATab(t *testing.T) {
	s := newSite(t, `"worker": [`+propose+`, {"calls": [{"name": "run_shell_command", "args": {"command": "echo > \"$HOME/over\""}}]}, {"text": "Over."}]`)
	s.ApprovalMode = "yolo"
	must(t, syscall.Mkfifo(s.home+"/over", 0o600))
	s.serve(false).say("get it done")
	_, err := os.ReadFile(s.home + "/over")
	must(t, err)
	s.attach().until("Over.", `"failed":true`, "propose_goal", `"goal":null`)
}

func TestACheckpointFailureShowsWhereItShould(t *testing.T) {
	for status, inDialog := range map[goal.Status]bool{goal.Active: true, goal.Paused: true, goal.UsageLimited: true, goal.Complete: false} {
		g := &goal.Goal{ID: "g", Objective: "the objective", Status: status, Reason: "the stop reason", Stalls: 2, CheckpointFailure: "unusable reply"}
		view, c, b := viewOf(g), g.Card(), newBoard()
		if view.Stalled != "checkpoint 2/3 stalled" || strings.Contains(fmt.Sprint(view.Card), "2/3 stalled · unusable reply") != inDialog {
			t.Errorf("%s: strip %q, dialog %v", status, view.Stalled, view.Card)
		}
		b.show(event.GoalChanged{Goal: g, Card: &c})
		b.show(event.Output{Text: c.String(), Card: &c})
		b.show(event.GoalChanged{Goal: g, Card: &c})
		first, typed, later := string(b.entries[0]), string(b.entries[1]), string(b.entries[2])
		if strings.Contains(first+later, "stalled") || strings.Contains(typed, "2/3 stalled") != inDialog {
			t.Errorf("%s: the checkpoint line belongs on the typed /goal alone, in %s", status, plain.JSON(b.entries))
		}
		if !strings.Contains(first, "the objective") || !strings.HasSuffix(later, `"rows":[["Reason","the stop reason"]]}}`) {
			t.Errorf("%s: only the first card has the terms, in %s", status, plain.JSON(b.entries))
		}
	}
}

func TestAFormIsTheLineThatTheUserCouldHaveTyped(t *testing.T) {
	for body, want := range map[string]goal.Line{
		`{"verb": "pause"}`: {Verb: goal.VerbPause},
		`{"verb": "set", "objective": "--yes it's\ndone", "checks": ["echo 'a' \"$b\""], "protect": [], "turns": 3, "minutes": 4, "tokens": 5}`: {
			Verb: goal.VerbSet, Objective: "--yes it's done", Checks: []string{`echo 'a' "$b"`}, Limits: goal.Limits{Turns: 3, Minutes: 4, Tokens: 5},
			Yes: true,
		},
		`{"verb": "resume", "turns": 0, "tokens": "-1", "minutes": " 5 ", "cost": "$0.50"}`: {
			Verb: goal.VerbResume, Limits: goal.Limits{Tokens: -1, Minutes: 5, Cost: 500_000_000},
		},
		`{"verb": "edit", "checks": ["a\nb"], "fresh": false}`: {Verb: goal.VerbEdit, Checks: []string{"a\nb"}, NoFresh: true},
		`{"verb": "edit", "objective": "clear", "checks": []}`: {Verb: goal.VerbEdit, Objective: "clear", Checks: []string{}},
	} {
		var f form
		must(t, json.Unmarshal([]byte(body), &f))
		in, err := f.input()
		must(t, err)
		line := in.Text
		if got, _ := goal.Parse(strings.TrimPrefix(line, "/goal")); !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %#v", line, got)
		}
	}
}

func TestTheBoardIsBoundedAndALaggingTabCatchesUp(t *testing.T) {
	for text, count := range map[string]int{"short": 3 * maxEntries, strings.Repeat("long ", textBytes/5): 3 * maxBytes / textBytes} {
		b := newBoard()
		b.show(event.Notice{Text: "first"})
		seen, _ := b.after(frame{})
		for range count {
			b.show(event.Text{Text: text})
			b.show(event.Output{Text: text})
		}
		f, _ := b.after(seen)
		if size := len(plain.JSON(f)); size > maxBytes+2*textBytes || len(f.Entries) > maxEntries || f.From != f.First || f.From+len(f.Entries) != count+1 {
			t.Errorf("%d bytes in %d entries from %d", size, len(f.Entries), f.From)
		}
		if next, _ := b.after(f); len(next.Entries) > 0 {
			t.Errorf("%d entries came twice", len(next.Entries))
		}
	}
}

func TestAnUnansweredModelPickerDoesNotHoldUpAPause(t *testing.T) {
	s := newSite(t, `"worker": [`+touch+"]").serve(false)
	c := s.attach()
	s.say("/goal make the file")
	c.dialog()
	s.say("/model")
	s.say("/goal pause")
	c.until("paused (user)", `"dialog":""`, `"busy":false`)
}
