package evidence

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// A log is an Index over a real journal.
type log struct {
	Index
	t       *testing.T
	journal *journal.Journal
	goal    *goal.Goal
}

func newLog(t *testing.T, objective string) *log {
	l := &log{t: t, journal: journal.New(t.TempDir(), "/w")}
	t.Cleanup(func() { _ = l.journal.Close() })
	l.Read = l.journal.Read
	l.set("first", objective)
	return l
}

func (l *log) set(id, objective string) {
	l.goal = &goal.Goal{ID: id, Objective: objective, Status: goal.Active}
	l.add(&journal.Record{Kind: journal.GoalState, Goal: l.goal})
}

func (l *log) add(r *journal.Record) string {
	if r.Proof != "" {
		r.Evidence = l.Last() + 1
	}
	if err := l.journal.Append(r); err != nil {
		l.t.Fatal(err)
	}
	l.Apply(r)
	return ID(r.Evidence)
}

func (l *log) ran(command, output string, code int) string {
	return l.add(&journal.Record{Kind: journal.Result, Proof: journal.ExternalFact, Text: output,
		Outcome: &journal.Outcome{Tool: "run_shell_command", Args: Args("{}", command), Command: command, ExitCode: &code}})
}

func (l *log) noise(n int) (ids []string) {
	for i := range n {
		ids = append(ids, l.ran(fmt.Sprint("cat noise", i), strings.Repeat("noise\n", 1000), 0))
	}
	return ids
}

func (l *log) packet(size int, pinned []string, refs ...string) (*Packet, []string) {
	l.goal.Proposal = &goal.Proposal{Status: goal.Complete, Reason: "done", Refs: refs}
	p, err := l.Packet(l.goal, Seen{Checks: pinned, Changes: func(int) Changes { return Changes{} }}, size)
	if err != nil {
		l.t.Fatal(err)
	}
	if got := len(plain.JSON(p)); got > size {
		l.t.Fatalf("the packet has %d bytes of %d", got, size)
	}
	var ids []string
	for _, item := range p.Evidence {
		ids = append(ids, item.ID)
	}
	return p, ids
}

func TestWhatMattersSurvivesAnyAmountOfNoise(t *testing.T) {
	l := newLog(t, "make `go test ./...` pass")
	said := l.add(&journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: "yes, go ahead"})
	oldRun, named := l.ran("go test ./... 2>&1 | tail", "ok", 0), l.ran("go test ./... 2>&1 | tail", "FAIL", 1)
	cited, rerun := l.ran("./lint", "clean", 0), l.ran("./lint", "dirty", 1)
	pinned := l.ran("make check", "ok", 0)
	noise := l.noise(300)

	for _, size := range []int{200_000, 20_000} {
		p, ids := l.packet(size, []string{pinned}, cited)
		for _, want := range []string{said, named, cited, rerun, pinned, noise[299]} {
			if !slices.Contains(ids, want) {
				t.Errorf("%s is missing from %v", want, ids)
			}
		}
		if slices.Contains(ids, oldRun) || p.Omitted != l.Last()-len(ids) {
			t.Errorf("omitted %d, kept %v", p.Omitted, ids)
		}
	}
	if _, ids := l.packet(200_000, nil, noise[:200]...); !slices.Contains(ids, named) || !slices.Contains(ids, noise[299]) {
		t.Errorf("a flood of citations left only %v", ids)
	}
}

func TestAReplacedGoalsEvidenceIsNotCitable(t *testing.T) {
	l := newLog(t, "x")
	old := l.ran("a", "", 0)
	l.set("second", "y")
	fresh := l.ran("b", "", 0)
	if _, ids := l.packet(10_000, nil, old); l.Citable(old) || l.Citable("e02") || !l.Citable(fresh) || !slices.Equal(ids, []string{fresh}) {
		t.Fatalf("old %s, fresh %s, packet %v", old, fresh, ids)
	}
}

func TestALongRecordKeepsItsCommandAndItsEnd(t *testing.T) {
	l := newLog(t, "x")
	item, err := l.Item(l.ran("make "+strings.Repeat("é", 9000)+" last", "first\n"+strings.Repeat("x", 30_000)+"\nFAIL", 2))
	if err != nil {
		t.Fatal(err)
	}
	var args struct{ Command string }
	if err := json.Unmarshal(item.Args, &args); err != nil || !strings.HasPrefix(args.Command, "make ") || !strings.HasSuffix(args.Command, " last") {
		t.Errorf("args: %s, %v", item.Args, err)
	}
	if c := item.Content; len(c)+len(item.Args) > 8000 || !strings.HasPrefix(c, "first") || !strings.HasSuffix(c, "FAIL") || *item.ExitCode != 2 {
		t.Errorf("%d bytes, exit %d", len(c), *item.ExitCode)
	}
}
