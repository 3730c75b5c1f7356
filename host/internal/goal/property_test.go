package goal

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later, and wins.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A world throws events at Step: commands, and results of the current job, of earlier ones and of forged ones.
type world struct {
	state   State
	now     time.Time
	tickets []Ticket
	goals   int
}

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "pick") }

func (w *world) ticket(t *rapid.T) Ticket {
	switch ticket := w.state.Ticket; pick(t, "current", "current", "current", "current", "old", "forged") {
	case "current":
		return ticket
	case "old":
		return pick(t, append(w.tickets, Ticket{})...)
	default:
		ticket.Kind, ticket.Revision = pick(t, Verify, AutoTurn, ticket.Kind), ticket.Revision+pick(t, 0, 1)
		return ticket
	}
}

func (w *world) event(t *rapid.T) Event {
	flip := func() bool { return pick(t, true, false) }
	limits := func() Limits {
		return Limits{pick[int64](t, 0, -1, 100), pick[int64](t, 0, 2), pick[int64](t, 0, 5), pick[int64](t, 0, -1, 100)}
	}
	switch pick(t, "command", "input", "bill", "propose", "propose", "end", "end", "judge", "judge", "checkpoint", "check") {
	case "command":
		w.goals++
		set := Set{ID: fmt.Sprint(w.goals), Objective: "x", Options: limits(), Settings: limits(), Checks: pick(t, nil, nil, []string{"make"}), Baseline: flip()}
		return pick[Event](t, set, set, Edit{Objective: "y"}, Pause{Kind: ByUser, Reason: "r"}, Resume{Options: limits()}, Clear{})
	case "input":
		return pick[Event](t, Input{Wake: flip()}, Withdraw{}, Wake{})
	case "bill":
		return Billed{Goal: w.ticket(t).Goal, Tokens: 60, SideCall: flip(), Cost: Cost{Nanos: 60, Incomplete: flip()}}
	case "propose":
		return Proposed{w.ticket(t), Proposal{Status: pick(t, Complete, Complete, Blocked, Paused)}}
	case "end":
		return TurnEnded{Ticket: w.ticket(t), Progress: flip(), Changed: flip(), Repeated: flip(), CheckpointDue: flip(),
			Failure: pick(t, nil, nil, nil, &Pause{TurnFailed, "r"})}
	case "check":
		return pick[Event](t, BaselineTaken{Ticket: w.ticket(t)}, LastChecked{Ticket: w.ticket(t)})
	case "judge":
		return Judged{Ticket: w.ticket(t), Decision: pick(t, Accept, Accept, Reject, NoVerdict, "ACCEPT", ""), Reason: "r", ByVerifier: pick(t, true, false)}
	}
	return Checkpointed{Ticket: w.ticket(t), Fault: pick(t, "", Capacity, NoAnswer, TooLarge, Unreadable), Overflowed: flip()}
}

// walk calls check after every step of many random histories, some with restarts.
func walk(t *testing.T, check func(t *rapid.T, before, after State, e Event, effects Effects)) {
	rapid.Check(t, func(t *rapid.T) {
		w := world{now: time.Unix(0, 0)}
		for range 150 {
			if rapid.IntRange(0, 30).Draw(t, "restart") == 17 {
				w.state, w.tickets = Restored(w.state.Goal), nil
			}
			w.now = w.now.Add(pick(t, 0, time.Second, 2*time.Minute, -time.Second))
			e, before := w.event(t), w.state
			stored := marshal(t, before.Goal)
			after, effects, err := Step(before, e, w.now)
			if marshal(t, before.Goal) != stored {
				t.Fatalf("%#v changed the Goal in place", e)
			}
			if err != nil && (after != before || effects != Effects{}) {
				t.Fatalf("%#v was refused and yet had an effect", e)
			}
			check(t, before, after, e, effects)
			w.state, w.tickets = after, append(w.tickets, after.Ticket)
		}
	})
}

func marshal(t *rapid.T, g *Goal) string {
	text, err := json.Marshal(g)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOnlyAnAcceptingVerdictOnTheCurrentTicketCompletes(t *testing.T) {
	complete := func(s State) bool { return s.Goal != nil && s.Goal.Status == Complete }
	completions := 0
	walk(t, func(t *rapid.T, before, after State, e Event, _ Effects) {
		verdict, judged := e.(Judged)
		g := before.Goal
		earned := judged && verdict.Decision == Accept && verdict.Ticket == before.Ticket && before.Ticket.Kind == Verify &&
			verdict.Ticket.Goal == g.ID && verdict.Ticket.Revision == g.Revision && g.Proposal.Status == Complete
		if became := complete(after) && !complete(before); became != earned {
			t.Fatalf("completed: %v, earned: %v, by %#v in %+v", became, earned, e, before)
		}
		if earned {
			completions++
		}
	})
	if completions < 20 {
		t.Fatalf("only %d histories reached a completion, too few to mean anything", completions)
	}
}

func TestAGoalWorksExactlyWhileItRuns(t *testing.T) {
	walk(t, func(t *rapid.T, before, after State, e Event, effects Effects) {
		switch ticket := after.Ticket; {
		case after.Running() && ticket.Kind == "", after.Queued > 0 && ticket.Kind == "":
			t.Fatalf("work is waiting and nothing runs after %#v", e)
		case ticket.Goal != "" && (!after.Running() || ticket.Goal != after.Goal.ID || ticket.Revision != after.Goal.Revision):
			t.Fatalf("%+v runs for a Goal that is stopped or has changed, after %#v", ticket, e)
		case effects.Start != (ticket != before.Ticket && ticket.Kind != ""):
			t.Fatalf("Start is %v when %+v became %+v", effects.Start, before.Ticket, ticket)
		case effects.Start && ticket.Goal != "" && after.Goal.Proposal != nil && ticket.Kind != Verify:
			t.Fatalf("%s comes between a proposal and its verdict", ticket.Kind)
		}
	})
}

func TestEveryChangeIsStoredAndEveryStopHasAReason(t *testing.T) {
	walk(t, func(t *rapid.T, before, after State, e Event, effects Effects) {
		if _, billed := e.(Billed); !billed && !effects.Store && !reflect.DeepEqual(before.Goal, after.Goal) {
			t.Fatalf("%#v changed the Goal without storing it", e)
		}
		g := after.Goal
		if g == nil {
			return
		}
		if !g.Valid() || (g.Status == Active) != (g.Reason == "") || (g.Status == Paused) != (g.PauseKind != "") || (g.Status == UsageLimited) != (g.LimitKind != "") {
			t.Fatalf("inconsistent after %#v: %+v", e, g)
		}
		if old := before.Goal; old != nil && old.ID == g.ID && (g.Tokens.Used < old.Tokens.Used || g.Time.Used < old.Time.Used || g.Turns.Used < old.Turns.Used) {
			t.Fatalf("a meter ran backwards after %#v", e)
		}
	})
}
