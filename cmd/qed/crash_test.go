package main_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

var (
	crashKills = flag.Int("kills", 50, "how many Goals the crash test kills")
	crashSeed  = flag.Uint64("kills.seed", 1, "the seed of the crash test's points")
)

// A phase is something in a Goal whose beginning the test can see.
type phase string

const (
	inStartUp    phase = "start-up"
	inStep       phase = "step"
	inCommand    phase = "command"
	inCheck      phase = "check"
	inRejection  phase = "rejection"
	inCheckpoint phase = "checkpoint"
	inCompaction phase = "compaction"
	inVerdict    phase = "verdict"
)

// A point is when to kill: a delay after a phase begins for the nth time.
// With no delay the phase is kept from ending, so the kill is sure to land inside it.
type point struct {
	phase phase
	nth   int
	delay time.Duration
}

// phases holds how often an undisturbed Goal comes to each, and a delay that reaches about to the next.
var phases = []point{
	{inStep, 15, 4 * time.Millisecond},
	{inCommand, crashTasks, 4 * time.Millisecond},
	{inStartUp, 1, 30 * time.Millisecond},
	{inCheck, 3, 6 * time.Millisecond},
	{inRejection, 1, 4 * time.Millisecond},
	{inCheckpoint, 1, 4 * time.Millisecond},
	{inCompaction, 1, 3 * time.Millisecond},
	{inVerdict, 1, 3 * time.Millisecond},
}

func TestKillAnywhereAndResume(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	for i := range *crashKills {
		most := phases[i%len(phases)]
		at := point{most.phase, 1 + random.IntN(most.nth), time.Duration(random.Int64N(int64(most.delay)))}
		if round := i / len(phases); round%3 == 0 && at.phase != inStartUp {
			at.delay = 0
		}
		// Half of the Goals are killed once more, while they recover.
		var again []point
		if delay := time.Duration(random.Int64N(int64(40 * time.Millisecond))); random.IntN(2) == 0 {
			again = []point{{inStartUp, 1, delay}}
		}
		t.Run(fmt.Sprintf("%03d_%s_%d", i, at.phase, at.nth), func(t *testing.T) {
			t.Parallel()
			c := newCrash(t)
			// A Goal that ends before its kill does not count.
			for ; !c.goOn(at); c = newCrash(t) {
				if at.delay == 0 {
					t.Fatalf("the Goal never came to %v", at)
				}
				at.delay = (at.delay / 2).Truncate(100 * time.Microsecond)
			}
			for _, p := range append(again, point{}) {
				c.goOn(p)
			}
			c.audit()
		})
	}
}

// A crash is one Goal, over all the runs that it takes.
type crash struct {
	*machine
	calls int
	// journal is the whole records that the last run left, and shown is all that the runs printed.
	journal []byte
	shown   bytes.Buffer
	// ran counts how often each call's command began.
	ran map[string]int

	mu    sync.Mutex
	at    point
	kill  func()
	timer *time.Timer
	seen  map[phase]int
}

func newCrash(t *testing.T) *crash {
	t.Helper()
	c := &crash{machine: newMachine(t), ran: map[string]int{}, seen: map[phase]int{}}
	c.lay("work", crashWork)
	c.lay(filepath.Join(c.qedHome, "settings.json"), crashSettings)
	c.respond(func(kind mock.Kind, body []byte) delta {
		if p, answer := c.answer(kind, body); c.reach(p) {
			return answer
		}
		return nil
	})
	return c
}

// reach notes that a phase has begun, and reports whether it may go on.
func (c *crash) reach(p phase) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen[p]++; p != c.at.phase || p != inStartUp && c.seen[p] != c.at.nth {
		return true
	}
	if c.at.delay == 0 {
		c.kill()
		return false
	}
	c.timer = time.AfterFunc(c.at.delay, c.kill)
	return true
}

// next is what a user would type now.
func (c *crash) next() []string {
	switch goal := lastGoal(c.records()); goal.Status {
	case "":
		return []string{"-p", crashGoal}
	case "complete":
		return []string{"--continue", "-p", "/goal status"}
	}
	return []string{"--continue", "-p", "/goal resume"}
}

// goOn runs the program until it is killed at the point, which it reports, or has completed the Goal.
func (c *crash) goOn(at point) (killed bool) {
	t := c.t
	cmd := c.command(append(c.next(), "--trust", "--yolo", "-o", "stream-json")...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr

	// Every process that descends from the host inherits these pipes, so heard ends when the last of them does.
	heard, said, err := os.Pipe()
	must(t, err)
	defer heard.Close()
	awaited, word, err := os.Pipe()
	must(t, err)
	defer word.Close()
	cmd.ExtraFiles = []*os.File{said, awaited}

	c.mu.Lock()
	c.at, c.kill = at, func() { _ = cmd.Process.Kill() }
	err = cmd.Start()
	c.mu.Unlock()
	_, _ = said.Close(), awaited.Close()
	must(t, err)
	c.reach(inStartUp)

	must(t, heard.SetReadDeadline(time.Now().Add(mock.Patience)))
	lines := bufio.NewScanner(heard)
	for lines.Scan() {
		p, call, _ := strings.Cut(lines.Text(), " ")
		if c.ran[call]++; c.reach(phase(p)) {
			_, _ = fmt.Fprintln(word) // The command may be dead by now.
		}
	}
	err = cmd.Wait()
	if c.timer != nil {
		c.timer.Stop()
	}
	if lines.Err() != nil {
		t.Fatalf("a process is still there after the kill at %v (host: %v): %v\n%s", at, err, lines.Err(), &stderr)
	}

	journal := wholeLines(c.sessionFile())
	if lastGoal(c.records()).Status != "" && !bytes.HasPrefix(journal, c.journal) {
		t.Fatalf("records were lost or changed\n[before]\n%s\n[after]\n%s", c.journal, journal)
	}
	c.journal = journal
	c.shown.Write(wholeLines(stdout.Bytes()))
	if killed = !cmd.ProcessState.Exited(); killed && at.phase != "" {
		return true
	}
	if err := c.judge(0, err, stderr.String()); err != nil {
		t.Fatalf("%q: %v\n%s\n%s", cmd.Args, err, &stderr, stdout.Bytes()[max(stdout.Len()-2000, 0):])
	}
	return false
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

// A storedRecord is what the test reads of a journal's line.
type storedRecord struct {
	Kind, Text string
	Goal       storedGoal
	Bill       struct {
		Input, Output int
		Side          bool
	}
	Outcome   struct{ CallID string }
	Judgement struct{ Decision, Verifier string }
}

type storedGoal struct{ ID, Status string }

func (c *crash) records() []storedRecord { return decodeLines[storedRecord](c.t, c.journal) }

func decodeLines[T any](t testing.TB, text []byte) (values []T) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var v T
		must(t, json.Unmarshal(line, &v))
		values = append(values, v)
	}
	return values
}

func lastGoal(records []storedRecord) storedGoal {
	for _, r := range slices.Backward(records) {
		if r.Kind == "goal" {
			return r.Goal
		}
	}
	return storedGoal{}
}

// audit holds the finished Goal's journal against what the commands did and what the runs printed.
func (c *crash) audit() {
	t, records := c.t, c.records()
	var (
		finished []int
		tokens   int
		results  = map[string]string{}
		passed   = map[string]bool{}
	)
	for _, r := range records {
		passed[r.Kind+r.Judgement.Decision+r.Judgement.Verifier] = true
		if !r.Bill.Side {
			tokens += r.Bill.Input + r.Bill.Output
		}
		if r.Kind == "result" {
			results[r.Outcome.CallID] = r.Text
			finished = append(finished, finishedIn([]byte(r.Text))...)
		}
	}
	const verifier = "openai:" + mock.Model
	for _, want := range []string{"checkpoint", "reset", "verdictreject", "verdictreject" + verifier, "verdictaccept" + verifier} {
		if !passed[want] {
			t.Errorf("the journal has no %s, only %v", want, passed)
		}
	}
	// A worker that is not shown a result asks for its task again.
	if len(finished) != crashTasks || !slices.Equal(finished, finishedIn(c.journal)) {
		t.Errorf("the recorded results are of the tasks %v", finished)
	}
	// The check has no call, and runs for every judgement.
	delete(c.ran, "")
	for call, times := range c.ran {
		if text := results[call]; times != 1 || !strings.HasPrefix(text, "finished") && !strings.HasPrefix(text, "Interrupted") {
			t.Errorf("%s ran %d times, and its result is %.40q", call, times, text)
		}
	}

	type message struct{ Message struct{ Content []output } }
	for _, m := range decodeLines[message](t, c.shown.Bytes()) {
		for _, block := range m.Message.Content {
			if call := block.field("tool_use_id"); call != "" && (results[call] == "" || !strings.Contains(block.field("content"), results[call])) {
				t.Errorf("the result of %s was printed as %.40q, and is stored as %.40q", call, block.field("content"), results[call])
			}
		}
	}
	shown := decodeLines[output](t, c.shown.Bytes())
	end := shown[len(shown)-1]
	if end.field("goal.status") != "complete" || end.field("goal.tokensUsed") != fmt.Sprint(tokens) {
		t.Errorf("the Goal ended as %s; its steps cost %d tokens", end.field("goal"), tokens)
	}
	for _, o := range shown {
		if id := o.field("event.goal_state.goal.goalId"); id != "" && id != lastGoal(records).ID {
			t.Fatalf("the Goal %s was shown, and then lost", id)
		}
	}
}
