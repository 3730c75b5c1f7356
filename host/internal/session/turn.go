package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func (s *Session) autoTurn(ctx context.Context, j *job) (bool, error) {
	opening := &journal.Record{Kind: journal.Prompt, Text: s.goalPrompt(j)}
	s.mu.Lock()
	// Piped input may be what the objective refers to, so the verifier must see it too.
	if s.attachment != "" {
		opening = &journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: s.attachment, Context: opening.Text}
		s.attachment = ""
	}
	s.mu.Unlock()
	return true, s.turn(ctx, j, opening)
}

// goalPrompt is what j's model is told of the Goal.
func (s *Session) goalPrompt(j *job) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := j.goal
	if g.Unfinished() != nil && s.goalInHistory {
		return prompt.GoalEnded(g)
	}
	if s.state.Job == j.Job {
		g = s.state.At(now())
	}
	return prompt.Goal(g, j.Job)
}

// turn gives the working model a turn that opens with the given User or Prompt record.
func (s *Session) turn(ctx context.Context, j *job, opening *journal.Record) error {
	s.readyServers(ctx, j)
	t := s.newTurn(j)
	if err := s.answerLeftovers(j); err != nil {
		return err
	}
	t.Task = func() string { return s.goalPrompt(j) }
	if j.Kind == goal.UserTurn {
		own := opening.Text + "\n\n" + opening.Context
		t.Task = func() string { return strings.TrimSpace(own + "\n\n" + s.goalPrompt(j)) }
		opening.Context = strings.TrimSpace(opening.Context + "\n\n" + s.goalPrompt(j))
	}
	if err := s.save(j, opening); err != nil {
		return err
	}
	_, err := t.Run(ctx)
	return err
}

// answerLeftovers closes the calls that a crash or a full disk left open.
func (s *Session) answerLeftovers(j *job) error {
	for _, c := range s.history.Unanswered() {
		if err := s.save(j, agent.Unrun(c, agent.Interrupted)); err != nil {
			return err
		}
	}
	return nil
}

// toolsFor keeps the tools that come and go last, so that the others stay a prefix of every request.
func (s *Session) toolsFor(j *job) []tool.Tool {
	tools := append(s.worldTools(), s.agentTool(j), s.getGoalTool(), s.updateGoalTool(j))
	if menu := s.config.Load().skillMenu; menu != "" {
		tools = append(tools, s.skillTool(j, menu))
	}
	if s.options.UI.Ask != nil && s.attended(j) {
		tools = append(tools, s.askTool())
	}
	if s.offersGoals(j) {
		tools = append(tools, s.proposeTool(j))
	}
	return tools
}

// worldTools are those that act on files and processes, which subagents and skills may have too.
func (s *Session) worldTools() []tool.Tool { return slices.Concat(s.tools, s.servers.Tools()) }

func (s *Session) yields(j *job, steps int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Yields(j.Job, steps)
}

func (s *Session) newTurn(j *job) *agent.Turn {
	c := s.config.Load()
	worker := &caller{job: j, tools: s.toolsFor(j), save: func(r *journal.Record) error { return s.save(j, r) }}
	t := s.turnFor(worker)
	t.System, t.History = c.system, &s.history
	t.Watcher.Text = func(text string, reasoning bool) { s.events.emit(Text{text, reasoning}) }
	t.Save = func(r *journal.Record) error {
		err := s.save(j, r)
		if err == nil && r.Answer != nil {
			step := Step{Text: r.Text}
			for _, call := range r.Answer.Calls {
				step.Calls = append(step.Calls, provider.Call(call))
			}
			s.events.emit(step)
		}
		return err
	}
	// After an approval the model has one step to acknowledge it: the work belongs to the Goal.
	acknowledged := false
	t.Yields = func(steps int) bool {
		done := acknowledged
		acknowledged = j.approved != nil
		return done || s.yields(j, steps)
	}
	return t
}

// turnFor is what every conversation has in common, whoever holds it.
func (s *Session) turnFor(who *caller) *agent.Turn {
	c := s.config.Load()
	return &agent.Turn{
		LLM:      c.llm,
		Model:    func() settings.Model { return s.config.Load().model },
		Tools:    offers(who.tools),
		Watcher:  s.watcher(who.job, who.by != ""),
		MaxCalls: c.MaxToolCallsPerTurn, MaxRequestTokens: c.SessionTokenLimit,
		Call: func(ctx context.Context, call provider.Call) (bool, error) {
			r, err := s.call(ctx, who, call)
			return err == nil && call.Name == updateGoal && !r.Outcome.IsError, err
		},
		Skip: func(call provider.Call, why string) error {
			started := who.announce(call)
			s.events.emit(started)
			return s.conclude(who, ToolEnded{ToolStarted: started, Result: tool.Result{Output: why, IsError: true}}, agent.Unrun(call, why))
		},
	}
}

// offers is what the model is told of tools.
func offers(tools []tool.Tool) (offered []provider.Tool) {
	for _, t := range tools {
		offered = append(offered, t.Tool)
	}
	return offered
}

func (s *Session) turnEnded(ctx context.Context, j *job, turned bool, err error) goal.TurnEnded {
	e := goal.TurnEnded{Job: j.Job, Aside: !turned, Progress: len(j.calls) > 0}
	if j.Goal != "" && turned && err == nil {
		_, e.Changed = s.look(ctx, j)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if turned {
		s.turns++
	}
	if j.Goal == "" || !turned {
		s.fail(err)
		return e
	}
	e.CheckpointDue = s.evidence.Window(j.goal.WindowAfter, s.config.Load().windowSize()).Due()
	e.Repeated = e.Progress && !slices.ContainsFunc(j.calls, func(k callKey) bool { return !s.made[k] })
	for _, k := range j.calls {
		s.made[k] = k.repeatable
	}
	switch {
	case errors.Is(err, agent.ErrRequestLimit):
		e.Failure = &goal.Pause{Kind: goal.SessionLimit, Reason: sentence(err)}
	case err != nil:
		e.Failure = &goal.Pause{Kind: goal.TurnFailed, Reason: "The turn failed: " + strings.TrimSuffix(err.Error(), ".") + "."}
	}
	return e
}

func sentence(err error) string {
	text := err.Error()
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}
