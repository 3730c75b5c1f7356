package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/testmain"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

func TestMain(m *testing.M) {
	testmain.Run(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hold is a step whose command runs until the test calls release.
const hold = `{"calls": [{"name": "run_shell_command", "args": {"command": "until test -e go; do sleep 0.01; done"}}]}`

// scripted returns the options of a real session, whose model plays the given steps.
func scripted(t *testing.T, mode string, steps ...string) Options {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("QED_HOME", home)
	t.Setenv("QED_SYSTEM_SETTINGS", "")
	script := filepath.Join(home, "script.json")
	must(t, os.WriteFile(script, []byte(`{"version": 1, "worker": [`+strings.Join(steps, ",")+`]}`), 0o600))
	s, err := settings.Load(settings.Options{Workspace: t.TempDir(), Trust: true, Model: "replay:" + script, ApprovalMode: mode})
	must(t, err)
	pool := plugins.NewPool(s)
	t.Cleanup(pool.Close)
	return Options{Options: project.Options{Settings: s, Pool: pool}, Person: person.Abilities{CanPermit: true}}
}

func open(t *testing.T, o Options) *Session {
	t.Helper()
	s, err := Open(o)
	must(t, err)
	t.Cleanup(func() { closeAndRead(s) })
	return s
}

func release(t *testing.T, s *Session) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.Info().Workspace, "go"), nil, 0o600))
}

// describe words the events whose order the tests look at, and returns nothing for the others.
func describe(shown event.Event) []string {
	line := func(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }
	switch e := shown.(type) {
	case event.Earlier:
		var lines []string
		for _, earlier := range e.Events {
			lines = append(lines, describe(earlier)...)
		}
		return lines
	case event.Said:
		if e.Queued {
			return line("queued %d", e.Input)
		}
		return line("said %d", e.Input)
	case event.Returned:
		return line("returned %d %s", e.Input, e.Text)
	case event.Failed:
		return line("failed %d", e.Input)
	case event.Step:
		if e.Text != "" {
			return line("answer %s", e.Text)
		}
	case event.ToolStarted:
		return line("started")
	case event.ToolEnded:
		return line("ended")
	case event.Output:
		return line("output")
	case event.Dialog:
		return line("dialog")
	case event.DialogClosed:
		return line("dialog closed")
	case event.Idle:
		return line("idle %d", e.Through)
	}
	return nil
}

// expect reads events until it has as many lines as are wanted, which must be the same.
func expect(t *testing.T, events <-chan event.Event, want ...string) {
	t.Helper()
	var got []string
	for patience := time.After(time.Minute); len(got) < len(want); {
		select {
		case e, open := <-events:
			if !open {
				t.Fatalf("the events ended after %q, want %q", got, want)
			}
			got = append(got, describe(e)...)
		case <-patience:
			t.Fatalf("no more events came after %q, want %q", got, want)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func closeAndRead(s *Session) (lines []string) {
	s.Close()
	for e := range s.Events() {
		lines = append(lines, describe(e)...)
	}
	return lines
}

func say(s *Session, text string) event.InputID { return s.Submit(event.Input{Text: text}) }

func TestMessagesRunInOrderWhileCommandsAnswerAtOnce(t *testing.T) {
	s := open(t, scripted(t, "yolo", hold, `{"text": "one"}`, `{"text": "two"}`, `{"text": "three"}`))
	say(s, "first")
	expect(t, s.Events(), "said 1", "started")
	for _, text := range []string{"same", "/help", "same", "/nonsense"} {
		say(s, text)
	}
	expect(t, s.Events(), "queued 2", "said 3", "output", "queued 4", "said 5", "failed 5")
	release(t, s)
	expect(t, s.Events(), "ended", "answer one", "said 2", "answer two", "said 4", "answer three", "idle 5")
}

func TestAnInterruptHandsBackWhatWaitedAndRecordsTheCallThatRan(t *testing.T) {
	s := open(t, scripted(t, "yolo", hold, `{"text": "after"}`))
	say(s, "first")
	expect(t, s.Events(), "said 1", "started")
	say(s, "second")
	say(s, "third")
	s.Interrupt(goal.Interrupted, "Esc.")
	// This comes at once, but its turn must wait for the cancelled one to record its call.
	say(s, "fourth")
	var got []string
	for e := range s.Events() {
		got = append(got, describe(e)...)
		if idle, ok := e.(event.Idle); ok && idle.Through == 4 {
			break
		}
	}
	got = slices.DeleteFunc(got, func(line string) bool { return line == "queued 4" || line == "idle 3" })
	want := []string{"queued 2", "queued 3", "returned 2 second", "returned 3 third", "ended", "said 4", "answer after", "idle 4"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInterruptWithdrawsTheDialogAndALateAnswerIsRefused(t *testing.T) {
	s := open(t, scripted(t, "default", hold))
	say(s, "first")
	expect(t, s.Events(), "said 1", "started", "dialog")
	id := s.Now().Dialog.ID
	s.Interrupt(goal.Interrupted, "Esc.")
	expect(t, s.Events(), "dialog closed", "ended", "idle 1")
	if s.Answer(event.Answer{Dialog: id, Consent: event.AllowOnce}) == nil {
		t.Error("a withdrawn dialog took an answer")
	}
}

func TestClosingPausesTheGoalEndsTheEventsAndTakesNoMoreInput(t *testing.T) {
	s := open(t, scripted(t, "yolo", hold))
	say(s, "/goal tidy up")
	expect(t, s.Events(), "said 1", "started")
	say(s, "also this")
	var closers sync.WaitGroup
	for range 3 {
		closers.Go(s.Close)
	}
	closers.Wait()
	if got, want := closeAndRead(s), []string{"queued 2", "returned 2 also this", "ended", "idle 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if g := s.Goal(); g.Status != goal.Paused || g.PauseKind != goal.Interrupted {
		t.Errorf("the Goal is %s (%s)", g.Status, g.PauseKind)
	}
	if id := say(s, "late"); id != 0 {
		t.Errorf("a closed session took input %d", id)
	}
}

func TestASuspendedGoalStaysActiveForTheNextProcess(t *testing.T) {
	o := scripted(t, "yolo", hold)
	s := open(t, o)
	say(s, "/goal tidy up")
	expect(t, s.Events(), "said 1", "started")
	s.Suspend()
	o.Resume = s.Info().ID
	if g := open(t, o).Goal(); g.Status != goal.Active {
		t.Errorf("the Goal is %s", g.Status)
	}
}

func TestAReaderWhoComesLateGetsThePastThenWhatIsUnderWay(t *testing.T) {
	s := open(t, scripted(t, "default", `{"text": "one"}`, hold, `{"text": "two"}`, `{"text": "three"}`))
	say(s, "first")
	expect(t, s.Events(), "said 1", "answer one", "idle 1")
	say(s, "second")
	expect(t, s.Events(), "said 2", "started", "dialog")
	say(s, "third")

	ctx, leave := context.WithCancel(t.Context())
	whole, unread := s.Follow(t.Context(), 0), s.Follow(ctx, 0)
	expect(t, whole, "said 1", "answer one", "said 2", "queued 3", "started", "dialog")
	expect(t, s.Follow(ctx, 1), "answer one", "said 2", "queued 3", "started", "dialog")

	// A reader who reads nothing, or has left, holds nobody up.
	release(t, s)
	must(t, s.Answer(event.Answer{Dialog: s.Now().Dialog.ID, Consent: event.AllowOnce}))
	expect(t, whole, "dialog closed", "ended", "answer two", "said 3", "answer three", "idle 3")
	leave()
	// These end because their reader has left.
	for range unread {
	}
}

func TestAfterACrashTheTranscriptIsWholeAndAQueuedMessageIsHandedBack(t *testing.T) {
	o := scripted(t, "yolo", `{"text": "one"}`, hold)
	s := open(t, o)
	say(s, "first")
	expect(t, s.Events(), "said 1", "answer one", "idle 1")
	say(s, "/help")
	say(s, "second")
	expect(t, s.Events(), "said 2", "output")
	for e := range s.Events() {
		if _, running := e.(event.ToolStarted); running {
			break
		}
	}
	say(s, "third")

	// The journal as it is now is what a crash would leave.
	path := filepath.Join(o.Settings.Home, "sessions", s.Info().ID+".jsonl")
	crashed, err := os.ReadFile(path)
	must(t, err)
	closeAndRead(s)
	must(t, os.WriteFile(path, crashed, 0o600))

	o.Resume, o.Replay = s.Info().ID, 100
	restored := open(t, o)
	expect(t, restored.Events(), "said 1", "answer one", "said 2", "output", "said 3", "returned 4 third")
	if id := say(restored, "/help"); id != 5 {
		t.Errorf("the next input is number %d, want 5", id)
	}
}

func TestAGlanceOrARefusalLeavesNoSession(t *testing.T) {
	o := scripted(t, "yolo")
	s := open(t, o)
	say(s, "/stats")
	say(s, "/goal pause")
	for e := range s.Events() {
		if idle, ok := e.(event.Idle); ok && idle.Through == 2 {
			break
		}
	}
	closeAndRead(s)
	if stored, _ := filepath.Glob(filepath.Join(o.Settings.Home, "sessions", "*")); stored != nil {
		t.Errorf("it stored %q", stored)
	}
}
