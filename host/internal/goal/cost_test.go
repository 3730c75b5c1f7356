package goal

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestACostIsNeverShownAsMoreCertainThanItIs(t *testing.T) {
	for want, cost := range map[string]Cost{
		"$0.00":          CostOf(new(0.0), false),
		"$1.25":          CostOf(new(1.0), false).Plus(CostOf(new(0.25), false)),
		"$0.000042":      CostOf(new(0.000042), false),
		"~$1.25":         CostOf(new(1.0), false).Plus(CostOf(new(0.25), true)),
		"at least $1.00": CostOf(new(1.0), false).Plus(CostOf(nil, false)),
		"":               CostOf(nil, false),
	} {
		if got := cost.String(); got != want || (cost.USD() == nil) != cost.Incomplete {
			t.Errorf("%+v reads %q, want %q", cost, got, want)
		}
	}
}

func TestMaxCostIsReadAsPeopleWriteIt(t *testing.T) {
	for typed, want := range map[string]int64{
		"5": 5e9, "$0.50": 5e8, ".5": 5e8, "0.000001": 1000, "-1": -1,
		"0": 0, "-2": 0, "1e3": 0, "5,50": 0, "NaN": 0, "$": 0, "1/2": 0, "2000000": 0, "0.0000000001": 0,
	} {
		line, err := Parse("resume --max-cost " + typed)
		if (err == nil) != (want != 0) || err == nil && line.Limits.Cost != want {
			t.Errorf("%s: got %d, %v", typed, line.Limits.Cost, err)
		}
		if again, _ := Parse(strings.TrimPrefix(line.String(), "/goal ")); err == nil && again.Limits != line.Limits {
			t.Errorf("%s came back from %q as %+v", typed, line, again.Limits)
		}
	}
}

func after(t *testing.T, s State, events ...Event) State {
	t.Helper()
	for _, e := range events {
		var err error
		if s, _, err = Step(s, e, time.Unix(0, 0)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestAHandOverEndsOnceTheCostIsATenthPastItsLimit(t *testing.T) {
	for _, c := range []struct {
		used  int64
		steps int
		ends  bool
	}{{109, 9, false}, {109, 10, true}, {110, 1, true}, {500, 0, false}} {
		ticket := Ticket{Kind: WindDown, Goal: "g"}
		s := State{Ticket: ticket, Goal: &Goal{ID: "g", Money: Meter{Used: c.used, Limit: 100, Size: 100}}}
		if s.Yields(ticket, c.steps) != c.ends {
			t.Errorf("%+v", c)
		}
	}
}

func TestTheCostWindowCountsSideCallsAndRenews(t *testing.T) {
	bill := Billed{Goal: "g", Tokens: 1, Cost: CostOf(new(0.6), false)}
	s := after(t, State{}, Set{ID: "g", Options: Limits{Cost: 1e9}}, bill)
	if s.Yields(s.Ticket, 1) {
		t.Fatal("the turn ends below the limit")
	}
	bill.SideCall = true
	if s = after(t, s, bill); !s.Yields(s.Ticket, 1) {
		t.Fatal("the turn goes on past the limit")
	}
	if s = after(t, s, TurnEnded{Ticket: s.Ticket, Progress: true}); s.Ticket.Kind != WindDown {
		t.Fatalf("next came %+v", s.Ticket)
	}
	s = after(t, s, TurnEnded{Ticket: s.Ticket})
	if g := s.Goal; g.LimitKind != CostBudget || !strings.Contains(g.Pill(), "$1.20/$1.00") || *g.Summary().CostUSD != 1.2 {
		t.Fatalf("%s %+v", g.Pill(), g)
	}
	if g := after(t, s, Resume{}).Goal; g.CostWindow() != "$1.20/$2.20" {
		t.Errorf("resumed with %s", g.CostWindow())
	}
	if g := after(t, s, Resume{Options: Limits{Cost: -1}}).Goal; g.CostWindow() != "$1.20" {
		t.Errorf("resumed with %s", g.CostWindow())
	}
}

func TestACallWithNoPriceStopsOnlyAGoalThatHasACostWindow(t *testing.T) {
	for limit, want := range map[int64]Status{0: Active, 1e9: UsageLimited} {
		s := after(t, State{}, Set{ID: "g", Options: Limits{Cost: limit}}, Billed{Goal: "g", Tokens: 1, Cost: CostOf(nil, false)})
		g := after(t, s, TurnEnded{Ticket: s.Ticket, Progress: true}).Goal
		summary, _ := json.Marshal(g.Summary())
		if g.Status != want || strings.Contains(string(summary), "costUsd") || strings.Contains(g.Card().Heading, "$0") {
			t.Errorf("%s\n%s", g.Card(), summary)
		}
	}
}
