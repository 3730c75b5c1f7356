package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins/provider"
)

const skillSteps = 20

var errTurnOver = errors.New("the turn has to end: the Goal's tokens are spent, or a message is waiting")

// A skillHost is the `ctx` of one run of a skill.
type skillHost struct {
	s     *Session
	job   *job
	skill *lua.Skill
	// conversation is shared by the run's ctx.model calls.
	conversation *side
	printed      string
}

// tools leaves out whatever would let a skill propose, or reach past its own list through another agent or skill.
func (h *skillHost) tools() []tool.Tool {
	return slices.DeleteFunc(append(h.s.worldTools(), h.s.getGoalTool()), func(t tool.Tool) bool { return !slices.Contains(h.skill.Tools, t.Name) })
}

func (h *skillHost) Tool(ctx context.Context, name string, args json.RawMessage) (lua.ToolResult, error) {
	r, err := h.s.call(ctx, h.s.beside(h.job, BySkill, h.tools()), provider.Call{ID: llm.NewCallID(), Name: name, Arguments: string(args)})
	if err != nil {
		return lua.ToolResult{}, err
	}
	if r.Outcome.IsError {
		return lua.ToolResult{}, errors.New(r.Text)
	}
	return lua.ToolResult{Output: r.Text, ExitCode: r.Outcome.ExitCode, Truncated: tool.Truncated(name, r.Text)}, nil
}

func (h *skillHost) Model(ctx context.Context, text string, only []string, check func(string) error) (string, error) {
	c := h.s.config.Load()
	if err := c.needModel(); err != nil {
		return "", err
	}
	switch {
	case h.conversation == nil:
		tools := slices.DeleteFunc(h.tools(), func(t tool.Tool) bool { return only != nil && !slices.Contains(only, t.Name) })
		h.conversation = h.s.newSide(h.job, BySkill, c.system+"\n"+prompt.Skill, tools, skillSteps)
	case only != nil:
		return "", fmt.Errorf("%w: only a run's first ctx.model can give tools", lua.ErrMisuse)
	case h.s.sideYields(h.job, 0):
		return "", errTurnOver
	}
	for corrected := false; ; corrected = true {
		answer, err := h.conversation.say(ctx, text)
		switch {
		case err != nil:
			return "", err
		case h.conversation.cut && h.s.sideYields(h.job, 0):
			return "", errTurnOver
		case h.conversation.cut:
			return "", fmt.Errorf("the model had not answered when its steps ran out; a call has at most %d steps", skillSteps)
		case check == nil:
			return answer, nil
		}
		if err = check(answer); err == nil {
			return answer, nil
		} else if corrected {
			return "", fmt.Errorf("even after a correction, %w", err)
		}
		text = llm.Correction(err.Error())
	}
}

func (h *skillHost) Ask(ctx context.Context, raw json.RawMessage) ([]string, error) {
	var questions []Question
	err := json.Unmarshal(raw, &questions)
	if err == nil {
		err = checkQuestions(questions)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", lua.ErrMisuse, err)
	}
	if h.s.options.UI.Ask == nil || !h.s.attended(h.job) {
		return nil, lua.ErrNobody
	}
	answers, err := h.s.ask(ctx, questions...)
	if err != nil {
		return nil, err
	}
	return answers, h.s.save(h.job, &journal.Record{Kind: journal.User, Proof: journal.UserInput, Side: true, Text: transcribe(questions, answers)})
}

func (h *skillHost) Goal() json.RawMessage { return plain.JSON(h.s.Goal().Summary()) }

func (h *skillHost) Propose(ctx context.Context, p lua.Proposal) (string, error) {
	line, err := proposedLine(p.Objective, p.Checks, p.Protect)
	if err != nil {
		return "", err
	}
	earlier := &baseline{}
	if p.Op == string(goal.VerbEdit) {
		line.Verb, earlier = goal.VerbEdit, cmp.Or(h.s.baselineNow(), earlier)
	} else if h.s.offersGoals(h.job) && h.s.mayPropose() == nil {
		switch err := h.s.seekApproval(ctx, h.job, "the skill "+h.skill.Name, line); {
		case err == nil:
			return "approved", nil
		case errors.Is(err, errDeclined):
			return "declined", nil
		case !errors.Is(err, ErrUnattended):
			return "", err
		}
	}
	// The line must run as printed.
	if _, err := h.s.protecting(ctx, *earlier, line.Protect); err != nil {
		return "", err
	}
	h.show(handOff, Plain)
	h.show(line.String(), Plain)
	return "printed", nil
}

func (h *skillHost) Print(text string) { h.show(text, Markdown) }

func (h *skillHost) show(text string, format Format) {
	h.printed = plain.Cut(h.printed+text+"\n", maxOutputBytes)
	h.s.events.emit(Output{Text: text, Format: format})
}
