// Package agent runs one turn: ask the model, run its calls, repeat. It knows nothing of Goals or permissions.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A Turn carries on a conversation whose newest message is for the model.
type Turn struct {
	LLM *llm.Client
	// Model is asked at every step, since the user may swap it.
	Model func() settings.Model
	// Effort is asked at every step too. It says how hard the model should think.
	Effort  func() string
	System  string
	Tools   []provider.Tool
	History *History
	Watcher llm.Watcher

	// Save stores a record and applies it to History.
	Save func(*journal.Record) error
	// Call runs the first of the calls, with as many of the next as may run beside it, and saves their results in order.
	// The arguments are as the model wrote them.
	Call func(context.Context, []provider.Call) (ran int, endsTurn bool, err error)
	// Skip saves the result of a call that is not run.
	Skip func(c provider.Call, why string) error
	// Yields is asked between steps.
	Yields func(steps int) bool
	// Remark is asked before each step for a message from the host. It returns nil if there is none.
	Remark func() *journal.Record
	// Task restates what the turn is for, after a summary has replaced the conversation.
	Task func() string
	// TaskImages are sent again with it, since no summary can stand for them.
	TaskImages []provider.Image

	// MaxCalls and MaxRequestTokens are off unless above zero.
	MaxCalls, MaxRequestTokens int

	calls int
}

// ErrRequestLimit means that a request was not sent because of MaxRequestTokens.
var ErrRequestLimit = errors.New("model.sessionTokenLimit")

// Run returns the model's last text. However it ends, short of a failure to save, every call has its result.
func (t *Turn) Run(ctx context.Context) (string, error) {
	for steps := 1; ; steps++ {
		if err := t.saveRemark(); err != nil {
			return "", err
		}
		reply, err := t.step(ctx)
		if err != nil {
			return "", err
		}
		ended, err := t.runCalls(ctx, reply.Calls)
		if err != nil || ended || len(reply.Calls) == 0 || t.Yields(steps) {
			return reply.Text, err
		}
	}
}

func (t *Turn) saveRemark() error {
	if r := t.Remark(); r != nil {
		return t.Save(r)
	}
	return nil
}

const (
	maxCompactions = 2
	// The rest of the window is for the answer.
	compactAtPercent = 80
	leastGainPercent = 25
)

// crowded reports whether the window is nearly full of what compaction would remove. The instructions, the tools
// and one opening message always remain, and in a small window they alone may fill it.
func (t *Turn) crowded(call llm.Call, tokens int) bool {
	window := t.LLM.Window(call.Model)
	if tokens <= window*compactAtPercent/100 || len(call.Messages) < 2 {
		return false
	}
	return t.LLM.Tokens(call.Model, llm.Size(llm.Call{Messages: call.Messages[1:]})) > window*leastGainPercent/100
}

func (t *Turn) step(ctx context.Context) (llm.Reply, error) {
	for compactions := 0; ; compactions++ {
		model := t.Model()
		call := llm.Call{Model: model, Current: t.Model, System: t.System, Tools: t.Tools, Messages: t.History.For(model.Provider), Watcher: t.Watcher}
		call.Effort = t.Effort()
		// overflow is the server's refusal, which may say how to raise its window.
		var overflow error
		tokens := t.LLM.Tokens(model, llm.Size(t.LLM.Visible(call)))
		if compactions > 0 || !t.crowded(call, tokens) {
			if t.MaxRequestTokens > 0 && tokens > t.MaxRequestTokens {
				return llm.Reply{}, fmt.Errorf("the next request, of about %d tokens, is over %w (%d); run /compact or raise it", tokens, ErrRequestLimit, t.MaxRequestTokens)
			}
			reply, err := t.LLM.Complete(ctx, call)
			switch {
			case err == nil:
				return reply, t.saveAnswer(model, reply)
			case errors.Is(err, llm.ErrSwapped):
				return t.step(ctx)
			case !llm.Overflowed(err):
				return llm.Reply{}, err
			case compactions == maxCompactions:
				return llm.Reply{}, fmt.Errorf("the request is too large for %s even after compaction: %w", model, err)
			case namesWindow(err) && len(call.Messages) == 1 && len(t.Task()) >= len(call.Messages[0].Text):
				// Compaction would only put notes in front of the same message.
				return llm.Reply{}, errors.Join(t.tooLong(model, t.Task()), err)
			}
			overflow = err
		}
		if err := t.Compact(ctx); errors.Is(err, errTooLong) {
			return llm.Reply{}, errors.Join(err, overflow)
		} else if err != nil {
			return llm.Reply{}, err
		}
		// What the host had told the model is gone with the conversation.
		if err := t.saveRemark(); err != nil {
			return llm.Reply{}, err
		}
	}
}

// namesWindow reports whether a refusal says how large the window is, which leaves no doubt about its cause.
func namesWindow(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.ContextWindow > 0
}

func (t *Turn) saveAnswer(model settings.Model, reply llm.Reply) error {
	answer := &journal.Answer{Provider: model.Provider, Model: model.Name, Reasoning: reply.Reasoning, Opaque: reply.Opaque}
	for i := range reply.Calls {
		c := &reply.Calls[i]
		if t.History.callIDs[c.ID] {
			c.ID = llm.NewCallID()
		}
		stored := journal.Call(*c)
		stored.Arguments = Object(c.Arguments)
		answer.Calls = append(answer.Calls, stored)
	}
	r := &journal.Record{Kind: journal.Assistant, Text: reply.Text, Answer: answer, Bill: Bill(reply.Usage)}
	if strings.TrimSpace(r.Text) != "" {
		r.Proof = journal.DeliveredOutput
	}
	return t.Save(r)
}

// longestKept is the most bytes of a call's arguments that are kept whole. More would fill a context window.
const longestKept = 2 << 20

// Object returns a call's arguments as they are stored and shown. Servers refuse to replay anything but a JSON
// object, so anything else becomes an empty one. In arguments too long to send again, the long values are cut.
func Object(arguments string) string {
	switch {
	case len(arguments) > longestKept:
		return string(evidence.Args(arguments, ""))
	case strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)):
		return arguments
	}
	return "{}"
}

// Bill is usage as the journal stores it.
func Bill(u provider.Usage) *journal.Bill {
	bill := &journal.Bill{Input: u.Input, Output: u.Output, Cached: u.Cached}
	if u.HasCost {
		bill.CostUSD, bill.Estimated = &u.CostUSD, u.CostEstimated
	}
	return bill
}

func (t *Turn) runCalls(ctx context.Context, calls []provider.Call) (ended bool, err error) {
	why := "Not run: an earlier call ended the turn."
	for len(calls) > 0 {
		ran := 1
		switch {
		case ctx.Err() != nil:
			err = t.Skip(calls[0], "Not run: the turn was cancelled.")
		case ended:
			err = t.Skip(calls[0], why)
		default:
			ran, ended, err = t.Call(ctx, t.withinLimit(calls))
			t.calls += ran
			if t.calls == t.MaxCalls && !ended {
				ended, why = true, "Not run: the turn reached its limit of tool calls."
				t.Watcher.Notice(fmt.Sprintf("The turn ended after %d tool calls (model.maxToolCallsPerTurn).", t.calls))
			}
		}
		if err != nil {
			return true, err
		}
		calls = calls[ran:]
	}
	return ended, ctx.Err()
}

// withinLimit returns as many of the calls as MaxCalls still allows.
func (t *Turn) withinLimit(calls []provider.Call) []provider.Call {
	if left := t.MaxCalls - t.calls; left > 0 && left < len(calls) {
		return calls[:left]
	}
	return calls
}
