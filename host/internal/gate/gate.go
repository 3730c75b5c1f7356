// Package gate is the one way that a tool runs, whoever calls it: check the arguments, decide, ask, run, record.
// It knows a tool only by what that declares, and never by its name.
package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// storedDiffBytes bounds what the transcript keeps of an edit's diff.
const storedDiffBytes = 16 << 10

// A Caller is whoever makes tool calls in a job.
type Caller struct {
	Job *job.Job
	// By is empty for the working model. Results of any other caller are evidence, but no part of the conversation.
	By string
	// Tools are all that it may call.
	Tools []tool.Tool
	// History, if not nil, is a conversation of the caller's own, which gets each result too.
	History *agent.History
	// Files is what the caller has seen of the files. Without it each call stands alone.
	Files *tool.Conversation
	// Amend, if not nil, may change the record of each result before it is stored.
	Amend func(*journal.Record)
	// Hooks, if not nil, watch its calls.
	Hooks Hooks
}

// A Result is how a call ended.
type Result struct {
	event.ToolEnded
	// EndsTurn means that the calls after this one must not be run.
	EndsTurn bool
	proof    journal.Proof
	// command is the shell line whose end this reports, if any.
	command string
	// wrote is the file that the call changed, if any.
	wrote string
	// ran means that nothing refused the call.
	ran      bool
	prepared tool.Call
}

// NewCall is a call that the host or a skill makes, rather than a model.
func NewCall(name string, args any) provider.Call {
	return provider.Call{ID: llm.NewCallID(), Name: name, Arguments: string(plain.JSON(args))}
}

// RunCommand runs a command that the user wrote, with a tool that a Workdir has for the purpose.
func RunCommand(ctx context.Context, j *job.Job, by string, t tool.Tool, command string) (Result, error) {
	caller := Caller{Job: j, By: by, Tools: []tool.Tool{t}}
	result, err := caller.Call(ctx, NewCall(t.Name, map[string]string{"command": command}))
	return result, cmp.Or(err, ctx.Err())
}

// Call shows a call, runs it if it may run, and records the result. The error is a failure to record.
func (c Caller) Call(ctx context.Context, call provider.Call) (Result, error) {
	return c.end(ctx, call, c.begin(ctx, call)())
}

// begin shows a call, and returns the function that runs it. That may run beside those of other calls.
func (c Caller) begin(ctx context.Context, call provider.Call) (run func() Result) {
	t, prepared, err := c.Prepare(call)
	started := c.announce(call, prepared)
	return func() Result {
		if err != nil {
			return notRun(started, err.Error())
		}
		return c.Run(ctx, t, prepared, started)
	}
}

// end records a call's result, and tells the hooks of it.
func (c Caller) end(ctx context.Context, call provider.Call, r Result) (Result, error) {
	r, err := c.record(call, r)
	if err != nil {
		return r, err
	}
	return r, c.tellHooks(ctx, r)
}

// skip records that a call was not run.
func (c Caller) skip(call provider.Call, why string) error {
	_, err := c.record(call, notRun(c.announce(call, tool.Call{}), why))
	return err
}

func notRun(started event.ToolStarted, why string) Result {
	return Result{ToolEnded: event.ToolEnded{ToolStarted: started, Result: tool.Result{Output: why, IsError: true}}}
}

// Find returns the caller's tool of that name.
func (c Caller) Find(name string) (t tool.Tool, found bool) {
	if i := slices.IndexFunc(c.Tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return c.Tools[i], true
	}
	return tool.Tool{}, false
}

// Names lists the caller's tools.
func (c Caller) Names() (names []string) {
	for _, t := range c.Tools {
		names = append(names, t.Name)
	}
	return names
}

// Prepare finds the tool and checks the arguments. It changes nothing.
func (c Caller) Prepare(call provider.Call) (tool.Tool, tool.Call, error) {
	t, found := c.Find(call.Name)
	if !found {
		return t, tool.Call{}, fmt.Errorf("there is no tool %q here; the tools are %s", plain.Line(call.Name, 80), strings.Join(c.Names(), ", "))
	}
	prepared, err := t.Prepare(json.RawMessage(call.Arguments))
	return t, prepared, err
}

func (c Caller) announce(call provider.Call, prepared tool.Call) event.ToolStarted {
	started := event.ToolStarted{
		ID: call.ID, Name: call.Name, Args: json.RawMessage(agent.Object(call.Arguments)),
		Title: prepared.Title, Kind: prepared.Action.Kind, By: c.By,
	}
	// Some servers number the calls of every conversation alike, and a front end must tell those of two subagents apart.
	if c.By == event.BySubagent {
		started.ID = llm.NewCallID()
	}
	c.Job.Ledger.Show(started)
	return started
}

// Run is the middle of Call: it decides, asks and runs, but neither shows nor records the call.
func (c Caller) Run(ctx context.Context, t tool.Tool, call tool.Call, started event.ToolStarted) Result {
	r := Result{ToolEnded: event.ToolEnded{ToolStarted: started}, proof: t.Proves, prepared: call}
	err := c.askHooks(ctx, started, call)
	ctx = tool.WithConversation(ctx, c.Files)
	if err == nil {
		err = c.admit(ctx, started, call)
	}
	r.ran = err == nil
	if r.ran {
		c.perform(ctx, t, call, &r)
	} else {
		r.Result = tool.Failed(err)
		r.Denied = errors.As(err, new(tool.Refusal))
	}
	// The host's words about a call that went wrong are a fact, but neither the user's words nor a subagent's.
	if r.IsError && r.proof != journal.ExternalFact {
		r.proof = ""
	}
	if err == nil && r.proof != "" && !c.usersOwn() {
		digest := sha256.Sum256(append([]byte(r.Name), evidence.Args(string(r.Args), r.Command)...))
		c.Job.Count(job.Call{Digest: digest, Waited: r.Waited}, r.Diff != "")
	}
	r.EndsTurn = t.EndsTurn && !r.IsError
	return r
}

func (c Caller) perform(ctx context.Context, t tool.Tool, call tool.Call, r *Result) {
	j, kind := c.Job, call.Action.Kind
	if kind != permit.Read && kind != permit.Harmless {
		if !c.usersOwn() {
			j.BeforeWriting(ctx)
		}
		j.Ledger.AwaitStamps()
	}
	// A message from the user ends an automatic turn's wait.
	if t.Waits && (j.Ticket.Kind == goal.AutoTurn || j.Ticket.Kind == goal.WindDown) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		stopWatching := context.AfterFunc(j.MessageWaits, cancel)
		defer stopWatching()
	}
	began := time.Now()
	r.Result = call.Run(ctx)
	r.Took = time.Since(began)
	r.command = cmp.Or(r.Command, call.Action.Command)
	if kind == permit.Edit && r.Diff != "" {
		r.wrote = call.Action.Path
	}
	if c.By != event.ByUser {
		if note := j.Dir.ExplainSandbox(&r.Result); note != "" {
			j.Ledger.Notify(note)
		}
	}
	r.Output = j.Ledger.Mask(r.Output)
	if c.Files != nil && call.Action.Path != "" {
		c.Files.Touch(call.Action.Path)
	}
}

func (c Caller) record(call provider.Call, r Result) (Result, error) {
	outcome := &journal.Outcome{
		CallID: call.ID, Tool: call.Name, Args: evidence.Args(call.Arguments, r.Command),
		Command: plain.Cut(r.command, project.MaxOutputBytes), ExitCode: r.ExitCode, IsError: r.IsError, Pinned: c.By == event.ByCheck,
		Kind: int(r.Kind), By: c.By, Diff: plain.Cut(r.Diff, storedDiffBytes), Denied: r.Denied, TimedOut: r.TimedOut, Took: r.Took,
		Wrote: r.wrote,
	}
	if r.Shown != r.Output {
		outcome.Shown = r.Shown
	}
	if r.Title != r.command {
		outcome.Title = plain.Cut(r.Title, project.MaxOutputBytes)
	}
	record := &journal.Record{Kind: journal.Result, At: r.Ended.UTC(), Proof: r.proof, NotInConversation: c.By != "", Text: r.Output, Images: r.Images, Outcome: outcome}
	if c.By == "" {
		record.Seen = r.Seen
	}
	if c.Amend != nil {
		c.Amend(record)
	}
	err := c.Job.SaveAndShow(record, func() event.Event {
		r.Content, r.Evidence = agent.Content(record), evidence.IDOf(record)
		shown := r.ToolEnded
		shown.Output = cmp.Or(r.Shown, r.Output)
		return shown
	})
	if c.History != nil {
		record.NotInConversation = false
		c.History.Apply(record)
	}
	return r, err
}
