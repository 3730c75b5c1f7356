package llm

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/qed/qed/host/internal/llm/llmtest"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func saying(e provider.Event) llmtest.Answer {
	e.Text = "ok"
	return llmtest.Answer{Events: []provider.Event{e}}
}

func TestWhereTheWindowComesFrom(t *testing.T) {
	told := func(window int) llmtest.Answer { return saying(provider.Event{ContextWindow: window}) }
	refused := llmtest.Answer{Events: told(4096).Events, Err: &provider.Error{Kind: provider.ContextOverflow, ContextWindow: 4096}}
	for name, c := range map[string]struct {
		provider, model     string
		setting, ofProvider int
		script              answers
		want                int
	}{
		"nothing known":                   {"p", "m", 0, 0, nil, 128_000},
		"the table, up to the bound":      {"p", "gpt-5", 0, 0, nil, 200_000},
		"no table for a local model":      {"ollama", "gpt-5", 0, 0, nil, 128_000},
		"the server over the table":       {"p", "gpt-5", 0, 0, answers{told(8192)}, 8192},
		"the server, up to the bound":     {"p", "m", 0, 0, answers{told(1_000_000)}, 200_000},
		"a setting over the server":       {"p", "gpt-5", 500_000, 0, answers{told(8192)}, 500_000},
		"the provider's setting over all": {"p", "gpt-5", 500_000, 9000, answers{told(8192)}, 9000},
		"a refusal over a setting":        {"p", "m", 500_000, 0, answers{refused}, 4096},
		"a server that was started anew":  {"p", "m", 0, 0, answers{refused, told(32768)}, 32768},
	} {
		llm, _ := client(c.script...)
		if llm.settings.ContextWindowSet = c.setting > 0; c.setting > 0 {
			llm.settings.ContextWindow = c.setting
		}
		llm.settings.Providers = map[string]settings.Provider{"p": {ContextWindow: c.ofProvider}}
		m := settings.Model{Provider: c.provider, Name: c.model}
		for range c.script {
			_, _ = llm.Complete(t.Context(), Call{Model: m})
		}
		if got := llm.Window(m); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestWhereTheCostComesFrom(t *testing.T) {
	used := provider.Usage{Input: 1000, Cached: 600, CacheWritten: 300, Output: 10}
	reported := func(dollars float64) provider.Usage {
		u := used
		u.CostUSD, u.HasCost = dollars, true
		return u
	}
	const unknown = -1
	for name, c := range map[string]struct {
		model     string
		calls     []provider.Usage
		want      float64
		estimated bool
	}{
		"the server over the user's prices": {"listed", []provider.Usage{reported(0.5)}, 0.5, false},
		"a free call":                       {"listed", []provider.Usage{reported(0)}, 0, false},
		"the user's prices":                 {"listed", []provider.Usage{used}, (100*2 + 600*1 + 300*3 + 10*40) / 1e6, false},
		"the user's prices over the table":  {"gpt-5-mini", []provider.Usage{used}, 0, false},
		"the table":                         {"gpt-5", []provider.Usage{used}, (400*1.25 + 600*0.125 + 10*10) / 1e6, true},
		"the rate of the last report":       {"m", []provider.Usage{reported(0.5), used}, 0.5, true},
		"nothing":                           {"m", []provider.Usage{used}, unknown, false},
		"a report that is no amount":        {"m", []provider.Usage{reported(math.NaN()), reported(-1)}, unknown, false},
	} {
		llm, m := client()
		llm.settings.Providers = map[string]settings.Provider{"p": {Prices: map[string]settings.Price{
			"listed": {Input: 2, CachedInput: 1, CacheWrite: 3, Output: 40}, "gpt-5-mini": {},
		}}}
		call := Call{Model: settings.Model{Provider: "p", Name: c.model}}
		var got Reply
		for _, u := range c.calls {
			m.Answers = append(m.Answers, saying(provider.Event{Usage: &u}))
			got, _ = llm.Complete(t.Context(), call)
		}
		known := c.want != unknown
		if u := got.Usage; u.HasCost != known || u.CostEstimated != c.estimated || known && math.Abs(u.CostUSD-c.want) > 1e-12 {
			t.Errorf("%s: got %+v, want %v", name, u, c.want)
		}
		if err := llm.NeedPrice(call.Model); (err == nil) != known || err != nil && !strings.Contains(err.Error(), "providers.p.prices") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnEmptyAnswerEndsTheTurnOnlyIfTheModelChoseItAfterAResult(t *testing.T) {
	for _, c := range []struct {
		last     provider.Role
		chosen   bool
		requests int
	}{{provider.RoleTool, true, 1}, {provider.RoleTool, false, 2}, {provider.RoleUser, true, 2}} {
		synctest.Test(t, func(t *testing.T) {
			llm, m := client(llmtest.Answer{Events: []provider.Event{{EndedTurn: c.chosen}}}, ok)
			if _, err := llm.Complete(t.Context(), Call{Model: model, Messages: []provider.Message{{Role: c.last}}}); err != nil || len(m.Requests) != c.requests {
				t.Errorf("%+v: %d requests, %v", c, len(m.Requests), err)
			}
		})
	}
}

func TestTheSettingBoundsASilenceAndALongWaitShowsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		llm, _ := client(llmtest.Answer{Hang: true}, limited(20*time.Minute), ok)
		llm.settings.Silence = 5 * time.Second
		var reasons []string
		var end string
		_, err := llm.Complete(t.Context(), Call{Model: model, Watcher: Watcher{Waiting: func(reason string, delay time.Duration) {
			reasons, end = append(reasons, reason), time.Now().Add(delay).Format("15:04")
		}}})
		if err != nil || reasons[0] != "p sent nothing for 5s" || !strings.Contains(reasons[1], "until "+end) {
			t.Errorf("%q, %v", reasons, err)
		}
	})
}

func TestAReplyThatWasCutOffIsNotReadWhereItMustBeWhole(t *testing.T) {
	cut := saying(provider.Event{CutOff: true})
	llm, m := client(cut, cut, cut)
	reads := 0
	read := func(string) error { reads++; return nil }
	if err := llm.Ask(t.Context(), Call{Model: model, Whole: true}, nil, read); !errors.As(err, new(*Fault)) || reads != 0 || len(m.Requests) != 2 {
		t.Errorf("%v after %d reads", err, reads)
	}
	if err := llm.Ask(t.Context(), Call{Model: model}, nil, read); err != nil || reads != 1 {
		t.Errorf("%v after %d reads", err, reads)
	}
}
