package checkpoint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/llm/llmtest"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A rig is a check over a real journal. Its window is 30,000 bytes, which 22 records make due and 28 overflow.
type rig struct {
	Check
	model   llmtest.Model
	journal *journal.Journal
	index   evidence.Index
}

func newRig(t *testing.T, records int, script ...llmtest.Answer) *rig {
	r := &rig{model: llmtest.Model{Answers: script}, journal: journal.New(t.TempDir(), "/project")}
	t.Cleanup(func() { _ = r.journal.Close() })
	r.index.Read = r.journal.Read
	save := func(record *journal.Record) {
		if err := r.journal.Append(record); err != nil {
			t.Fatal(err)
		}
		r.index.Apply(record)
	}
	r.Check = Check{
		LLM:     llm.New(&r.model, &settings.Settings{ContextWindow: 10_000, MaxRetry: time.Hour}),
		Timeout: 180 * time.Second, Size: 30_000, Goal: &goal.Goal{ID: "g", Revision: 1, Objective: "fix it", Status: goal.Active},
		Evidence: func() evidence.Index { return r.index },
		Save: func(f *journal.Fold) error {
			save(&journal.Record{Kind: journal.Checkpoint, Fold: f})
			return nil
		},
	}
	save(&journal.Record{Kind: journal.GoalState, Goal: r.Goal})
	for n := 1; n <= records; n++ {
		save(&journal.Record{Kind: journal.Result, At: time.Unix(int64(n), 0), Evidence: n, Proof: journal.ExternalFact,
			Text: strings.Repeat("x", 1000), Outcome: &journal.Outcome{Tool: "run_shell_command", Command: "make"}})
	}
	return r
}

func parsed(req *provider.Request) (r request) {
	if err := json.Unmarshal([]byte(req.Messages[0].Text), &r); err != nil {
		panic(err)
	}
	return r
}

// folding answers with n claims, each drawn from the request's newest record and its first claim.
func folding(n int) func(*provider.Request) llmtest.Answer {
	return func(req *provider.Request) llmtest.Answer {
		r := parsed(req)
		refs := []string{r.Evidence[len(r.Evidence)-1].ID}
		if len(r.Previous) > 0 {
			refs = append(refs, r.Previous[0].ID)
		}
		return llmtest.Say(reply(slices.Repeat([]string{claim("it passed", refs...)}, n)...))
	}
}

func (r *rig) batches() (sizes []int) {
	for _, req := range r.model.Requests {
		sizes = append(sizes, len(parsed(req).Evidence))
	}
	return sizes
}

func TestAWindowIsFoldedAtEightyPercent(t *testing.T) {
	for records, want := range map[int][]int{21: nil, 22: {22}} {
		r := newRig(t, records)
		r.model.Then = folding(1)
		if e := r.Run(t.Context()); e != (goal.Checkpointed{}) || !slices.Equal(r.batches(), want) {
			t.Errorf("%d records: %+v after batches of %v", records, e, r.batches())
		}
	}
}

func TestAnOverflowIsFoldedOldestFirstAndStaysCitable(t *testing.T) {
	r := newRig(t, 110)
	r.model.Then, r.Goal.WindowAfter = folding(2), 10
	if e := r.Run(t.Context()); e != (goal.Checkpointed{}) || len(r.model.Requests) != 4 {
		t.Fatalf("%+v after batches of %v", e, r.batches())
	}
	next := 11
	for _, req := range r.model.Requests {
		for _, item := range parsed(req).Evidence {
			if item.ID != evidence.ID(next) || req.Tools != nil || len(req.System)+len(req.Messages[0].Text) > r.Size {
				t.Fatalf("%s is where e%d should be, or its request is too large", item.ID, next)
			}
			next++
		}
	}
	// The first batch's newest record is the oldest source, by way of three claims named c1.
	claims, oldest := r.index.Claims(), 10+r.batches()[0]
	if c := claims[1]; c.ID != "c2" || len(c.Refs) != 4 || c.Refs[3] != evidence.ID(oldest) || c.Ran.Unix() != int64(oldest) {
		t.Errorf("the claims are %+v", claims)
	}
	if !r.index.Citable("e1") || !r.index.Citable("e11") || !r.index.Citable("c2") {
		t.Error("something is no longer citable")
	}
}

func TestEightBatchesACheckHalvedAfterEachStall(t *testing.T) {
	for _, c := range []struct {
		stalls, claims, batch int
		fault                 goal.Fault
	}{{0, 1, 26, ""}, {1, 1, 13, ""}, {2, 1, 6, ""}, {0, 32, 26, goal.Capacity}} {
		r := newRig(t, 300)
		r.model.Then, r.Goal.Stalls = folding(c.claims), c.stalls
		if e := r.Run(t.Context()); !e.Overflowed || e.Fault != c.fault || len(r.batches()) != 8 || r.batches()[0] != c.batch {
			t.Errorf("%+v: %+v after batches of %v", c, e, r.batches())
		}
	}
}

func TestEachBatchKeepsItsProgress(t *testing.T) {
	for records, stall := range map[int]bool{50: false, 100: true} {
		r := newRig(t, records, llmtest.Say(good), llmtest.Say("no"))
		if e := r.Run(t.Context()); e.Fault != goal.UnusableReply || e.Overflowed != stall || len(r.index.Claims()) != 1 {
			t.Fatalf("%d records: %+v", records, e)
		}
		if r.Run(t.Context()); parsed(r.model.Requests[2]).Evidence[0].ID != "e27" {
			t.Errorf("%d records: the next check did not go on from the first batch", records)
		}
	}
}

func TestTheWholeCheckSharesOneTimeout(t *testing.T) {
	slow := func(text string) llmtest.Answer {
		return llmtest.Answer{Pause: 100 * time.Second, Events: []provider.Event{{Text: text}}}
	}
	for name, script := range map[string][]llmtest.Answer{
		"a corrective call":        {slow(reply(claim("x", "e999"))), slow(good)},
		"a second batch":           {slow(good), slow(good)},
		"a stream that went quiet": {{Events: []provider.Event{{Text: "{"}}, Hang: true}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, began := newRig(t, 100, script...), time.Now()
			e := r.Run(t.Context())
			if e.Fault != goal.NoAnswer || !strings.HasPrefix(e.Detail, "timeout after 3m0s") || time.Since(began) != r.Timeout || len(r.model.Requests) != len(script) {
				t.Errorf("%s: %+v after %s and %d requests", name, e, time.Since(began), len(r.model.Requests))
			}
		})
	}
}

func TestTheFaultSaysWhatTheCheckMet(t *testing.T) {
	always := func(a llmtest.Answer) func(*rig) {
		return func(r *rig) { r.model.Then = func(*provider.Request) llmtest.Answer { return a } }
	}
	for _, c := range []struct {
		arrange func(*rig)
		fault   goal.Fault
		detail  string
	}{
		{always(llmtest.Answer{Err: &provider.Error{Kind: provider.RateLimit, RetryAfter: 2 * time.Hour}}), goal.NoAnswer, "rate-limited"},
		{always(llmtest.Fail(provider.RateLimit)), goal.NoAnswer, "last word was: rate_limit"},
		{always(llmtest.Fail(provider.Unreachable)), goal.NoAnswer, "is unreachable"},
		{always(llmtest.Fail(provider.Auth)), goal.NoAnswer, "an error in the check: auth"},
		{always(llmtest.Say("Sure!")), goal.UnusableReply, "not a JSON object"},
		{always(llmtest.Fail(provider.ContextOverflow)), goal.TooLarge, "even with one record"},
		{func(r *rig) { r.Goal.Objective = strings.Repeat("x", 29_000) }, goal.TooLarge, "even with one record"},
		{func(r *rig) { _ = r.journal.Close() }, goal.Unreadable, ".jsonl"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, 100)
			c.arrange(r)
			if e := r.Run(t.Context()); e.Fault != c.fault || !strings.Contains(e.Detail, c.detail) || !e.Overflowed {
				t.Errorf("got %+v, want %s with %q", e, c.fault, c.detail)
			}
		})
	}
}

func TestABatchThatOverflowsIsAskedAgainSmaller(t *testing.T) {
	r := newRig(t, 25, llmtest.Fail(provider.ContextOverflow))
	r.model.Then = folding(1)
	if e := r.Run(t.Context()); e.Fault != "" || r.batches()[1] > r.batches()[0]/2 {
		t.Fatalf("%+v after batches of %v", e, r.batches())
	}
}

func TestThreeFailedChecksStopTheGoal(t *testing.T) {
	r := newRig(t, 100)
	r.model.Then = func(*provider.Request) llmtest.Answer {
		return llmtest.Answer{Err: fmt.Errorf("<html>\n\x1b[2J%0999d", 0)}
	}
	s := goal.Restored(r.Goal)
	step := func(e goal.Event) { s, _, _ = goal.Step(s, e, time.Time{}) }
	step(goal.Wake{})
	for range 3 {
		step(goal.TurnEnded{Ticket: s.Ticket, Progress: true, CheckpointDue: true})
		r.Goal = s.Goal
		e := r.Run(t.Context())
		e.Ticket = s.Ticket
		step(e)
	}
	if g := s.Goal; g.LimitKind != goal.EvidenceCatalog || len([]rune(g.CheckpointFailure)) != 500 || strings.ContainsAny(g.CheckpointFailure, "\n\x1b") {
		t.Fatalf("%+v", g)
	}
}
