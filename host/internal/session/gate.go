package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

const (
	shellTool = "run_shell_command"
	jobTool   = "shell_job"
	askUser   = "ask_user_question"
)

// A caller is whoever makes tool calls: the working model, or something that works beside it.
type caller struct {
	job *job
	// by is empty for the working model.
	by string
	// tools are all that it may call.
	tools []tool.Tool
	save  func(*journal.Record) error
}

// beside returns a caller whose results are evidence, but no part of the conversation.
func (s *Session) beside(j *job, by string, tools []tool.Tool) *caller {
	return &caller{job: j, by: by, tools: tools, save: func(r *journal.Record) error {
		r.Side = true
		return s.save(j, r)
	}}
}

func (c *caller) announce(call provider.Call) ToolStarted {
	return ToolStarted{ID: call.ID, Name: call.Name, Args: json.RawMessage(agent.Object(call.Arguments)), By: c.by}
}

func (c *caller) prepare(call provider.Call) (tool.Call, error) {
	var names []string
	for _, t := range c.tools {
		if t.Name == call.Name {
			return t.Prepare(json.RawMessage(call.Arguments))
		}
		names = append(names, t.Name)
	}
	return tool.Call{}, fmt.Errorf("there is no tool %q here; the tools are %s", plain.Line(call.Name, 80), strings.Join(names, ", "))
}

// proofs holds the tools whose results are not external facts. Those of the Goal's own tools and of skills prove nothing.
var proofs = map[string]journal.Proof{
	getGoal: "", updateGoal: "", "propose_goal": "", "skill": "",
	"agent": journal.DeliveredOutput,
	askUser: journal.UserInput,
}

// A callKey tells whether a call has been made before.
type callKey struct {
	digest [sha256.Size]byte
	// repeatable is false for waiting, which may go on for ever without being a loop.
	repeatable bool
}

// call is the gate: the one way that a tool runs for a model or a skill. The error is a failure to record the result.
func (s *Session) call(ctx context.Context, who *caller, call provider.Call) (*journal.Record, error) {
	prepared, err := who.prepare(call)
	end := ToolEnded{ToolStarted: who.announce(call)}
	end.Title, end.Kind = prepared.Title, prepared.Action.Kind
	s.events.emit(end.ToolStarted)

	proof, special := proofs[call.Name]
	if !special && err == nil {
		proof = journal.ExternalFact
	}
	if err == nil {
		err = s.admit(ctx, end.ToolStarted, prepared)
	}
	command := ""
	if err != nil {
		end.Result, end.Denied = tool.Result{Output: err.Error(), IsError: true}, errors.As(err, new(denial))
	} else {
		s.perform(&end, func() tool.Result { return s.runCall(ctx, who.job, call.Name, prepared) })
		command = cmp.Or(end.Command, prepared.Action.Command)
	}
	// The host's words about a call that went wrong are neither the user's nor a subagent's.
	if special && end.IsError {
		proof = ""
	}

	r := result(call, command, end.Result, proof)
	if err == nil && proof != "" {
		who.job.calls = append(who.job.calls, callKey{sha256.Sum256(fmt.Appendf(nil, "%s%s%s", who.job.Goal, call.Name, r.Outcome.Args)), !end.Waited})
		who.job.edited = who.job.edited || end.Diff != ""
	}
	return r, s.conclude(who, end, r)
}

// perform runs a call that has been admitted, and fills in how it ended.
func (s *Session) perform(end *ToolEnded, run func() tool.Result) {
	if end.Kind != permit.Read && end.Kind != permit.Harmless {
		s.awaitStamps()
	}
	began := time.Now()
	end.Result = run()
	end.Took = time.Since(began)
	if end.By != ByUser {
		s.explainSandbox(&end.Result)
	}
	// A file is left as it is, or the model would write the mask back into it.
	if end.Kind != permit.Read {
		end.Output = s.journal.Mask(end.Output)
	}
}

func result(call provider.Call, command string, res tool.Result, proof journal.Proof) *journal.Record {
	return &journal.Record{Kind: journal.Result, At: res.Ended.UTC(), Proof: proof, Text: res.Output, Outcome: &journal.Outcome{
		CallID: call.ID, Tool: call.Name, Args: evidence.Args(call.Arguments, res.Command),
		Command: plain.Cut(command, maxOutputBytes), ExitCode: res.ExitCode, IsError: res.IsError,
	}}
}

// conclude records a call's result, and then shows it.
func (s *Session) conclude(who *caller, end ToolEnded, r *journal.Record) error {
	err := who.save(r)
	end.Content, end.Evidence = agent.Content(r), evidence.ID(r.Evidence)
	s.events.emit(end)
	return err
}

// runOwn runs a command that the user wrote, which needs no gate, and records it beside the conversation.
func (s *Session) runOwn(ctx context.Context, j *job, by, command string, timeout time.Duration) (*journal.Record, error) {
	who := s.beside(j, by, nil)
	call := provider.Call{ID: llm.NewCallID(), Name: shellTool, Arguments: string(plain.JSON(map[string]string{"command": command}))}
	end := ToolEnded{ToolStarted: who.announce(call)}
	end.Title, end.Kind = command, permit.Command
	s.events.emit(end.ToolStarted)

	shell := s.shell
	if by == ByUser {
		shell = s.userShell
	}
	s.perform(&end, func() tool.Result { return shell.Run(ctx, command, timeout) })
	r := result(call, command, end.Result, journal.ExternalFact)
	r.Outcome.Pinned = by == ByCheck
	return r, cmp.Or(s.conclude(who, end, r), ctx.Err())
}
