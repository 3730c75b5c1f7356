package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qed/qed/host/internal/llm/llmtest"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

type answers = []llmtest.Answer

var (
	model = settings.Model{Provider: "p", Name: "m"}
	ok    = llmtest.Say("ok")
)

func client(script ...llmtest.Answer) (*Client, *llmtest.Model) {
	m := &llmtest.Model{Answers: script}
	return New(m, &settings.Settings{ContextWindow: 128_000, MaxRetry: 30 * time.Minute}), m
}

func repeat(a llmtest.Answer, n int, then ...llmtest.Answer) answers {
	return append(slices.Repeat(answers{a}, n), then...)
}

func limited(delay time.Duration) llmtest.Answer {
	return llmtest.Answer{Err: &provider.Error{Kind: provider.RateLimit, RetryAfter: delay}}
}

func counted(input int64) llmtest.Answer {
	return llmtest.Answer{Events: []provider.Event{{Text: "ok"}, {Usage: &provider.Usage{Input: input, Output: 1}}}}
}

func asking(bytes int) Call {
	return Call{Model: model, Messages: []provider.Message{{Text: strings.Repeat("word ", bytes/5)}}}
}

func TestWaitingAndGivingUp(t *testing.T) {
	const second, minute = time.Second, time.Minute
	cut := llmtest.Answer{Events: []provider.Event{{Text: "half"}, {Call: &provider.Call{Name: "edit"}}}, Err: llmtest.Fail(provider.Transient).Err}
	slow := llmtest.Answer{Pause: 110 * second, Events: []provider.Event{{}, {}, {Text: "ok"}}}
	begun := llmtest.Answer{Events: []provider.Event{{Text: "half"}}, Hang: true}
	blank := llmtest.Answer{Events: []provider.Event{{Reasoning: "hm"}, {Text: " \n"}}}
	for _, c := range []struct {
		name    string
		script  answers
		patient bool
		// The call takes this long and at most two seconds more, and uses the whole script.
		took    time.Duration
		failure string
	}{
		{name: "three 429s", script: repeat(limited(0), 3, ok), took: 3 * second},
		{name: "the server's delay", script: answers{limited(26 * second), ok}, took: 26 * second},
		{name: "a delay beyond the limit", script: answers{limited(time.Hour)}, failure: "wait of 1h0m0s, beyond model.maxRetrySeconds: it ends at "},
		{name: "maxRetrySeconds", script: repeat(limited(10*minute), 4), took: 30 * minute, failure: "gave up after 30m0s"},
		{name: "a cut stream", script: answers{cut, ok}},
		{name: "silence", script: answers{{Hang: true}, ok}, took: 10 * minute},
		{name: "silence midway", script: answers{begun, ok}, took: 10 * minute},
		{name: "slow is not silent", script: answers{slow}, took: 330 * second},
		{name: "a bad key", script: answers{llmtest.Fail(provider.Auth)}, failure: "auth"},
		{name: "no credit", script: answers{llmtest.Fail(provider.NoCredit)}, failure: "no_credit"},
		{name: "a bad request", script: answers{llmtest.Fail(provider.BadRequest)}, failure: "bad_request"},
		{name: "a wrong address", script: repeat(llmtest.Fail(provider.Unreachable), 3), failure: "unreachable"},
		{name: "a server that went away", script: append(answers{limited(0)}, repeat(llmtest.Fail(provider.Unreachable), 3, ok)...), took: 7500 * time.Millisecond},
		{name: "when patient, the first response is bounded", script: answers{{Hang: true}, ok}, patient: true, took: 10 * minute},
		{name: "when patient, the rest only by 15 minutes", script: answers{begun, ok}, patient: true, took: 15 * minute},
		{name: "when patient, keep-alives end too", script: answers{{Pause: 7 * second, Events: make([]provider.Event, 999)}, ok}, took: 90 * minute},
		{name: "an answer after a long silence", script: answers{{Pause: 130 * second, Events: ok.Events}}, took: 130 * second},
		{name: "a thought of half an hour", script: answers{{Pause: minute, Events: append(make([]provider.Event, 29), ok.Events...)}}, took: 30 * minute},
		{name: "three empty answers", script: repeat(blank, 3, ok)},
		{name: "four empty answers", script: repeat(blank, 4), failure: "empty answer 4 times"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				llm, m := client(c.script...)
				began, waits := time.Now(), 0
				reply, err := llm.Complete(t.Context(), Call{Model: model, Patient: c.patient, Watcher: Watcher{Waiting: func(string, time.Duration) { waits++ }}})
				if c.failure == "" && (err != nil || reply.Text != "ok" || reply.Calls != nil) || !strings.Contains(fmt.Sprint(err), c.failure) {
					t.Errorf("got %+v, %v", reply, err)
				}
				if took := time.Since(began); took < c.took || took > c.took+2*second || len(m.Requests) != len(c.script) || waits != len(c.script)-1 {
					t.Errorf("%d requests and %d visible waits in %s", len(m.Requests), waits, took)
				}
			})
		})
	}
}

func TestBackOffDoublesUpToAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		llm, _ := client(repeat(llmtest.Fail(provider.Transient), 12, ok)...)
		want := 500 * time.Millisecond
		_, err := llm.Complete(t.Context(), Call{Model: model, Watcher: Watcher{Waiting: func(reason string, delay time.Duration) {
			if reason != "transient" || delay < want || delay > want*5/4 {
				t.Errorf("waits %s for %q, want about %s", delay, reason, want)
			}
			want = min(2*want, time.Minute)
		}}})
		if err != nil || want != time.Minute {
			t.Fatal(err, want)
		}
	})
}

func TestAWaitOrAStreamIsCancelledAtOnce(t *testing.T) {
	for _, a := range (answers{limited(time.Minute), {Hang: true}}) {
		synctest.Test(t, func(t *testing.T) {
			llm, _ := client(a)
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			began := time.Now()
			if _, err := llm.Complete(ctx, Call{Model: model}); !errors.Is(err, context.Canceled) || time.Since(began) != time.Second {
				t.Fatalf("%v after %s", err, time.Since(began))
			}
		})
	}
}

func TestOnlyASwapEndsAWait(t *testing.T) {
	for next, want := range map[settings.Model]error{model: nil, {Provider: "q", Name: "m"}: ErrSwapped} {
		synctest.Test(t, func(t *testing.T) {
			llm, _ := client(limited(time.Minute), ok)
			changed, began := make(chan struct{}), time.Now()
			time.AfterFunc(time.Second, func() { changed <- struct{}{} })
			call := Call{Model: model, Watcher: Watcher{Changed: func() <-chan struct{} { return changed }}, Current: func() settings.Model {
				if time.Since(began) == 0 {
					return model
				}
				return next
			}}
			if _, err := llm.Complete(t.Context(), call); !errors.Is(err, want) || (time.Since(began) == time.Second) != (want != nil) {
				t.Errorf("%s: %v after %s", next, err, time.Since(began))
			}
		})
	}
}

func TestUsageIsEstimatedOnlyWhenAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cut := llmtest.Say("half")
		cut.Err = llmtest.Fail(provider.Transient).Err
		llm, _ := client(limited(0), cut, llmtest.Say(strings.Repeat("x", 400)), counted(777))
		var wasted []provider.Usage
		call := asking(4000)
		call.Wasted = func(u provider.Usage) { wasted = append(wasted, u) }
		if reply, _ := llm.Complete(t.Context(), call); reply.Usage.Input/100 != 10 || reply.Usage.Output/10 != 10 {
			t.Errorf("estimated %+v", reply.Usage)
		}
		if len(wasted) != 1 || wasted[0].Input/100 != 10 {
			t.Errorf("a refusal is free and a cut stream is not, but the bills are %+v", wasted)
		}
		if reply, _ := llm.Complete(t.Context(), call); reply.Usage.Input != 777 {
			t.Errorf("reported %+v", reply.Usage)
		}
	})
}

func TestTheWindowIsLearned(t *testing.T) {
	thoughtful, ruled := asking(8000), asking(8000)
	thoughtful.Messages[0].Reasoning = strings.Repeat("hmm ", 20_000)
	ruled.Messages[0].Text += strings.Repeat(strings.Repeat("-", 120)+"\n", 400)
	for _, c := range []struct {
		name    string
		call    Call
		answer  llmtest.Answer
		window  int
		notices int
	}{
		{"a named limit", asking(40_000), llmtest.Answer{Err: &provider.Error{Kind: provider.ContextOverflow, ContextWindow: 8192}}, 8192, 0},
		{"no named limit", asking(40_000), llmtest.Fail(provider.ContextOverflow), 7503, 0},
		{"silent truncation", asking(100_000), counted(4096), 4096, 1},
		{"cut to less than half", asking(38_000), counted(4096), 4096, 1},
		{"cut to nearly a window", asking(45_000), counted(8191), 8191, 1},
		{"an honest count that is a window's size", asking(19_000), counted(4096), 128_000, 0},
		{"a fixed count", asking(20_000), counted(2000), 128_000, 0},
		{"another fixed count", asking(50_000), counted(5000), 128_000, 0},
		{"an honest count", asking(100_000), counted(22_000), 128_000, 0},
		{"a proxy's placeholder", asking(100_000), counted(10), 128_000, 0},
		{"reasoning that was not sent back", thoughtful, counted(2000), 128_000, 0},
		{"text that packs tightly", ruled, counted(3000), 128_000, 0},
	} {
		llm, _ := client(c.answer)
		notices := 0
		c.call.Notice = func(string) { notices++ }
		_, err := llm.Complete(t.Context(), c.call)
		if llm.Window(model) != c.window || Overflowed(err) != (c.window < 128_000) || notices != c.notices || llm.Window(settings.Model{}) != 128_000 {
			t.Errorf("%s: window %d, %d notices, %v", c.name, llm.Window(model), notices, err)
		}
	}
}
