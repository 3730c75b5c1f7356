package journal

import (
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/qed/qed/host/internal/goal"
)

func TestSkimmingFindsWhatAFullReadingDoes(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("1"))
	}
	home := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		j := New(home, "/project")
		text := rapid.SampledFrom([]string{"hello", "\n" + `{"kind":"goal"} g1`, strings.Repeat("long ", 2000)})
		id := rapid.SampledFrom([]string{"g1", "g2"})
		for range rapid.IntRange(1, 12).Draw(t, "records") {
			r := rapid.SampledFrom([]Record{
				{Kind: User, Text: text.Draw(t, "text")},
				{Kind: GoalState},
				{Kind: Setting},
				{Kind: Setting, Line: &goal.Line{Objective: "next"}},
				{Kind: GoalState, Goal: &goal.Goal{ID: id.Draw(t, "goal"), Status: goal.Active, Objective: text.Draw(t, "objective")}},
				{Kind: Assistant, Answer: &Answer{}, Text: text.Draw(t, "answer"), Bill: &Bill{Input: 7, Goal: id.Draw(t, "payer")}},
				{Kind: Result, Outcome: &Outcome{Command: "ls"}},
			}).Draw(t, "record")
			if err := j.Append(&r); err != nil {
				t.Fatal(err)
			}
		}
		_, _ = j.file.WriteAt([]byte(rapid.SampledFrom([]string{"", `{"ki`, `{"kind":"goal","goal":{`}).Draw(t, "torn")), j.size)
		_ = j.Close()

		var want Listing
		read, err := Open(home, j.ID, true, want.note)
		if err != nil {
			t.Fatal(err)
		}
		_ = read.Close()
		got := Describe(home, j.ID)
		if want.Goal != nil {
			want.Title, want.Messages = want.Goal.Objective, got.Messages
		}
		if want.ID, want.Workspace = got.ID, "/project"; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+.80v, want %+.80v", got, want)
		}
	})
}

func TestListingTellsWhatRunsAndNeverKeepsAWriterOut(t *testing.T) {
	home := t.TempDir()
	j := New(home, "/project")
	check(t, j.Append(&Record{Kind: GoalState, Goal: &goal.Goal{ID: "g", Status: goal.Active}}))
	if running := Running(home, In("/project")); len(running) != 1 || len(Running(home, In("/other"))) != 0 {
		t.Fatalf("running: %+v", running)
	}
	check(t, j.Close())
	if l := Describe(home, j.ID); l.Held || l.Running() {
		t.Fatalf("after its process has gone: %+v", l)
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 2000 {
			Held(home, j.ID)
		}
	}()
	defer func() { <-done }()
	for range 200 {
		writer, _, err := load(t, home, j.ID, false)
		check(t, err)
		check(t, writer.Close())
	}
}
