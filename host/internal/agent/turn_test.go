package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/llm/llmtest"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A rig is a turn whose one tool echoes its arguments and then output. The tool named "end" ends the turn.
type rig struct {
	Turn
	model  llmtest.Model
	output string
	ran    []string
	resets int
}

func newRig(window int, script ...llmtest.Answer) *rig {
	r := &rig{model: llmtest.Model{Answers: script}}
	r.Turn = Turn{
		LLM: llm.New(&r.model, &settings.Settings{ContextWindow: window}), History: &History{},
		Model:   func() settings.Model { return settings.Model{Provider: "p", Name: "m"} },
		Effort:  func() string { return "" },
		Remark:  func() *journal.Record { return nil },
		Watcher: llm.Watcher{Notice: func(string) {}},
		Yields:  func(int) bool { return false },
		Task:    func() string { return "the whole objective" },
		Skip:    func(c provider.Call, why string) error { return r.Save(Unrun(c, why)) },
		Save: func(record *journal.Record) error {
			if record.Kind == journal.Reset {
				r.resets++
			}
			r.History.Apply(record)
			return nil
		},
		Call: func(_ context.Context, calls []provider.Call) (int, bool, error) {
			c := calls[0]
			r.ran = append(r.ran, c.Name)
			return 1, c.Name == "end", r.Save(&journal.Record{Kind: journal.Result, Text: c.Arguments + r.output, Outcome: &journal.Outcome{CallID: c.ID}})
		},
	}
	r.History.Apply(&journal.Record{Kind: journal.User, Text: "go"})
	return r
}

func calling(arguments string, names ...string) (a llmtest.Answer) {
	for _, name := range names {
		a.Events = append(a.Events, provider.Event{Call: &provider.Call{ID: "same", Name: name, Arguments: arguments}})
	}
	return a
}

// works makes the model call a tool so many times and then stop, writing notes whenever it is asked to.
func (r *rig) works(t *testing.T, steps int) {
	r.model.Then = func(req *provider.Request) llmtest.Answer {
		switch {
		case req.System == compactInstructions:
			return llmtest.Say("the notes")
		case len(r.ran) < steps:
			return calling("{}", "read")
		}
		return llmtest.Say("done")
	}
	if text, err := r.Run(t.Context()); text != "done" || err != nil {
		t.Fatalf("%q, %v", text, err)
	}
}

func (r *rig) lastSent() []provider.Message {
	return r.model.Requests[len(r.model.Requests)-1].Messages
}

func TestBrokenArgumentsReachTheToolAndAreReplayedEmpty(t *testing.T) {
	for _, arguments := range []string{"{", "", "[1]", "null"} {
		r := newRig(8000, calling(arguments, "read"))
		r.output = "!"
		r.works(t, 0)
		if sent := r.lastSent(); sent[1].Calls[0].Arguments != "{}" || sent[2].Text != arguments+"!" {
			t.Errorf("%q is replayed as %+v", arguments, sent)
		}
	}
}

func TestEveryCallHasAnIDOfItsOwn(t *testing.T) {
	r := newRig(8000, calling("{}", "a", "b"), calling("{}", "c"))
	r.works(t, 0)
	ids := map[string]bool{}
	for _, m := range r.lastSent() {
		if m.Role == provider.RoleTool {
			ids[m.CallID] = true
		}
	}
	if len(ids) != 3 {
		t.Fatal(ids)
	}
}

func TestCallsAfterTheEndOfATurnAreAnsweredButNotRun(t *testing.T) {
	for why, c := range map[string]struct {
		second string
		most   int
	}{"an earlier call ended": {"end", 0}, "limit of tool calls": {"b", 2}, "cancelled": {"cancel", 0}} {
		r := newRig(8000, calling("{}", "a", c.second, "c"))
		ctx, cancel := context.WithCancel(t.Context())
		run := r.Call
		r.MaxCalls, r.Call = c.most, func(ctx context.Context, calls []provider.Call) (int, bool, error) {
			if calls[0].Name == "cancel" {
				cancel()
			}
			return run(ctx, calls)
		}
		_, err := r.Run(ctx)
		if !errors.Is(err, ctx.Err()) || len(r.ran) != 2 || len(r.model.Requests) != 1 || !strings.Contains(r.History.For("p")[4].Text, why) {
			t.Errorf("%s: ran %v, %v, leaving %+v", why, r.ran, err, r.History.For("p"))
		}
		cancel()
	}
}

func TestARequestOverTheSessionLimitIsNotSent(t *testing.T) {
	r := newRig(8000, calling("{}", "read"), llmtest.Say("the notes"))
	r.MaxRequestTokens, r.output = 100, strings.Repeat("x", 1000)
	if _, err := r.Run(t.Context()); !errors.Is(err, ErrRequestLimit) || len(r.model.Requests) != 1 {
		t.Fatalf("%v after %d requests", err, len(r.model.Requests))
	}
	if err := r.Compact(t.Context()); err != nil {
		t.Fatalf("compaction is exempt, but: %v", err)
	}
}

func TestCompactionKeepsRequestsInsideTheWindowAndKeepsTheTask(t *testing.T) {
	r := newRig(8000)
	r.output = strings.Repeat("line\n", 800)
	r.works(t, 40)
	for _, req := range r.model.Requests {
		if size := llm.Size(llm.Call{System: req.System, Messages: req.Messages}); size > 8000*4*80/100 {
			t.Fatalf("a request has %d bytes", size)
		}
	}
	if first := r.lastSent()[0].Text; r.resets != 5 || !strings.Contains(first, "the notes") || !strings.HasSuffix(first, "the whole objective") {
		t.Fatalf("%d compactions, leaving %q", r.resets, first)
	}
}

func TestASmallWindowIsNotCompactedAtEveryStep(t *testing.T) {
	r := newRig(4096)
	r.System, r.output = strings.Repeat("rule ", 2700), "short"
	if r.works(t, 20); r.resets != 0 {
		t.Fatalf("%d compactions in 20 short steps", r.resets)
	}
}

func TestAnOverflowIsCompactedAndAskedAgain(t *testing.T) {
	over, notes, step, done := llmtest.Fail(provider.ContextOverflow), llmtest.Say("the notes"), calling("{}", "read"), llmtest.Say("done")
	for name, c := range map[string]struct {
		script  []llmtest.Answer
		resets  int
		failure string
	}{
		"the turn goes on":            {[]llmtest.Answer{step, over, notes, done}, 1, "<nil>"},
		"twice without a step fails":  {[]llmtest.Answer{step, over, notes, over, notes, over}, 2, "even after compaction"},
		"a step starts the count":     {[]llmtest.Answer{over, notes, over, notes, step, over, notes, done}, 3, "<nil>"},
		"the summary overflows too":   {[]llmtest.Answer{step, over, over, notes, done}, 1, "<nil>"},
		"no summary replaces nothing": {[]llmtest.Answer{step, over, llmtest.Say("<think>hm</think>")}, 0, "could not be compacted"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(128_000, c.script...)
			if _, err := r.Run(t.Context()); !strings.Contains(fmt.Sprint(err), c.failure) || r.resets != c.resets || len(r.model.Requests) != len(c.script) {
				t.Errorf("%s: %d compactions in %d requests, %v", name, r.resets, len(r.model.Requests), err)
			}
		})
	}
}

func TestReasoningAndOpaqueDataGoOnlyToTheirMaker(t *testing.T) {
	var h History
	h.Apply(&journal.Record{Kind: journal.Assistant, Text: "hi", Answer: &journal.Answer{
		Provider: "p", Reasoning: "hm", Opaque: []byte("m"), Calls: []journal.Call{{ID: "a", Opaque: []byte("c")}},
	}})
	if m := h.For("other")[0]; m.Reasoning != "" || m.Opaque != nil || m.Calls[0].Opaque != nil || m.Text != "hi" || m.Calls[0].ID != "a" {
		t.Errorf("another provider gets %+v", m)
	}
	if m := h.For("p")[0]; m.Reasoning != "hm" || string(m.Opaque) != "m" || string(m.Calls[0].Opaque) != "c" {
		t.Errorf("the maker gets %+v", m)
	}
}

func TestAMendedJournalStillAnswersEveryCallInOrder(t *testing.T) {
	var h History
	h.Apply(&journal.Record{Kind: journal.Assistant, Answer: &journal.Answer{Calls: []journal.Call{{ID: "a"}, {ID: "b"}, {ID: "c"}}}})
	for _, id := range []string{"b", "orphan"} {
		h.Apply(&journal.Record{Kind: journal.Result, Text: "kept", Evidence: 7, Outcome: &journal.Outcome{CallID: id}})
	}
	h.Apply(&journal.Record{Kind: journal.User, Text: "on"})
	var got []string
	for _, m := range h.For("")[1:] {
		got = append(got, m.CallID+m.Text)
	}
	if !slices.Equal(got, []string{"aError: " + Interrupted, "b[e7] kept", "cError: " + Interrupted, "on"}) {
		t.Fatal(got)
	}
}
