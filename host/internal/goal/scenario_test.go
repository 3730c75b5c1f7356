package goal

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestScenarios plays each story in testdata, whose README gives the words.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := story{now: time.Unix(0, 0), settings: Limits{Tokens: 30_000_000, Turns: -1, Minutes: -1}}
			for i, line := range strings.Split(string(text), "\n") {
				if problem := s.play(strings.TrimSpace(line)); problem != "" {
					t.Fatalf("%s:%d: %s", file, i+1, problem)
				}
			}
		})
	}
}

type story struct {
	State
	now              time.Time
	settings         Limits
	disk             *Goal
	cancelled        Ticket
	effects          Effects
	refused          error
	baselines        bool
	goals, stepCount int
}

func (s *story) play(line string) (problem string) {
	action, outcome, _ := strings.Cut(line, "=>")
	if action = strings.TrimSpace(action); strings.HasPrefix(action, "#") {
		return ""
	}
	times := 1
	if n, rest, ok := strings.Cut(action, " times: "); ok {
		times, action = int(integer(n)), rest
	}
	for i := 0; i < times && action != "" && (i == 0 || s.refused == nil); i++ {
		s.refused = nil
		s.act(action)
	}
	if s.refused != nil && action != "" && !strings.Contains(outcome, "refused") {
		return "refused: " + s.refused.Error()
	}
	for want := range strings.FieldsFuncSeq(outcome, func(r rune) bool { return r == ';' }) {
		key, value := cutWord(strings.TrimSpace(want))
		part, partial := strings.CutPrefix(value, "~")
		got, known := s.view()[key]
		if got := cmp.Or(fmt.Sprint(got), "-"); !known || got != value && (!partial || !strings.Contains(got, part)) {
			return fmt.Sprintf("%s is %q, want %q", key, got, value)
		}
	}
	return ""
}

func (s *story) act(action string) {
	ticket := s.Ticket
	if rest, late := strings.CutPrefix(action, "late "); late {
		ticket, action = s.cancelled, rest
	}
	switch verb, rest := cutWord(action); verb {
	case "settings":
		words := strings.Fields(rest)
		s.settings = Limits{Tokens: integer(words[0]), Turns: integer(words[2]), Minutes: integer(words[4])}
	case "baselines":
		s.baselines = true
	case "wait":
		s.now = s.now.Add(must(time.ParseDuration(rest)))
	case "crash":
		s.State = Restored(s.disk)
	case "step":
		s.stepCount++
	default:
		e, before := s.event(verb, rest, ticket), s.Ticket
		s.State, s.effects, s.refused = Step(s.State, e, s.now)
		if bill, ok := e.(Billed); ok {
			s.disk = s.disk.Charged(bill)
		}
		if s.effects.Store {
			s.disk = s.Goal
		}
		if s.effects.Cancel {
			s.cancelled = before
		}
		if s.effects.Start {
			s.stepCount = 0
		}
	}
}

func (s *story) event(verb, rest string, ticket Ticket) Event {
	has := func(word string) bool { return slices.Contains(strings.Fields(rest), word) }
	first, detail := cutWord(rest)
	switch verb {
	case "/goal":
		return s.command(must(Parse(rest)))
	case "type":
		return Input{Wake: true}
	case "wake":
		return Wake{}
	case "interrupt":
		return Pause{Interrupted, "Interrupted."}
	case "bill":
		return Billed{Goal: ticket.Goal, Tokens: integer(first), SideCall: has("side"), Cost: CostOf(nil, false)}
	case "propose":
		return Proposed{ticket, Proposal{Status: Status(first)}}
	case "end":
		e := TurnEnded{Ticket: ticket, NoTurn: has("no-turn"), Progress: has("working") || has("repeating"), Repeated: has("repeating"),
			Changed: has("editing"), CheckpointDue: has("full")}
		if has("saying") {
			e.Said = "Which branch?"
		}
		if has("stopping") {
			e.Stop = &Pause{ByUser, "You asked to stop."}
		}
		return e
	case "fail":
		return TurnEnded{Ticket: ticket, Failure: &Pause{PauseKind(first), detail}}
	case "verdict":
		e := Judged{Ticket: ticket, Decision: Decision(first), Reason: detail, ByVerifier: has("verifier")}
		if has("checked") {
			e.Results = []CheckResult{{Command: "make", After: &Run{ExitCode: new(1)}}}
		}
		return e
	case "measure":
		results, run := s.Goal.CheckResults(), &Run{ExitCode: new(int(integer(first)))}
		if ticket.Kind == LastCheck {
			results[0].After = run
			return LastChecked{Ticket: ticket, Results: results}
		}
		results[0].Before = run
		return BaselineTaken{Ticket: ticket, Results: results, Report: "make says no"}
	case "folded":
		return Checkpointed{Ticket: ticket}
	case "stall", "stumble":
		fault, detail, _ := strings.Cut(rest, ": ")
		return Checkpointed{ticket, Fault(fault), must(strconv.Unquote(`"` + detail + `"`)), verb == "stall"}
	}
	panic("unknown word " + verb)
}

func (s *story) command(l Line) Event {
	if l.Verb == VerbSet {
		s.goals++
		return Set{ID: fmt.Sprint("g", s.goals), Objective: l.Objective, Checks: l.Checks, Options: l.Limits, Settings: s.settings, Baseline: s.baselines}
	}
	return map[Verb]Event{
		VerbEdit: Edit{Objective: l.Objective, Checks: l.Checks}, VerbPause: Pause{ByUser, "You paused it."},
		VerbResume: Resume{l.Limits, s.settings, 99}, VerbClear: Clear{},
	}[l.Verb]
}

func (s *story) view() map[string]any {
	g := cmp.Or(s.At(s.now), &Goal{})
	return map[string]any{
		"runs": s.Ticket.Kind, "for": s.Ticket.Goal, "queued": s.Queued, "yields": s.Yields(s.Ticket, s.stepCount),
		"cancels": s.effects.Cancel, "stores": s.effects.Store, "refused": cmp.Or[any](s.refused, ""),
		"goal": g.ID, "revision": g.Revision, "objective": g.Objective, "checks": g.Checks, "reworded": g.Reworded, "report": g.BaselineReport,
		"status": strings.TrimSpace(fmt.Sprint(g.Status, " ", g.PauseKind, g.LimitKind)), "reason": g.Reason,
		"proposal": cmp.Or(g.Proposal, &Proposal{}).Status, "rejection": g.Rejection, "said": g.LastWords,
		"tokens": g.Spend(), "turns": g.Turns.format(number), "time": g.Time.format(span), "windows": g.Windows(),
		"stalls": g.Stalls, "failure": g.CheckpointFailure, "failure-length": len([]rune(g.CheckpointFailure)),
		"window-after": g.WindowAfter, "pill": g.Pill(), "card": strings.Join(strings.Fields(g.Card().String()), " "), "line": g.CheckpointLine(),
	}
}

func integer(text string) int64 { return must(strconv.ParseInt(text, 10, 64)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
