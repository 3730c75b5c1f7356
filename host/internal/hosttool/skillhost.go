package hosttool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/baseline"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins/provider"
)

const skillSteps = 20

var errTurnOver = errors.New("the turn has to end: the Goal's tokens are spent, or a message is waiting")

// A skillHost is the `ctx` of one run of a skill.
type skillHost struct {
	job   *job.Job
	skill *lua.Skill
	// inHook means that the calls are a hook's own, which no hook sees.
	inHook bool
	// conversation is shared by the run's ctx.model calls.
	conversation *separateConversation
	printed      string
	// files is what the run's own ctx.tool calls have seen.
	files *tool.Conversation
	// toldOfSpare means that the user has had this run's notice of ignored arguments.
	toldOfSpare bool
}

// caller lacks every tool that would let a skill propose, or reach past its own list through another agent or skill.
func (h *skillHost) caller() gate.Caller {
	unlisted := func(t tool.Tool) bool { return !slices.Contains(h.skill.Tools, t.Name) }
	tools := slices.DeleteFunc(append(worldTools(h.job), getGoalTool(h.job)), unlisted)
	caller := gate.Caller{Job: h.job, By: event.BySkill, Tools: tools}
	if !h.inHook {
		caller.Hooks = ToolHooks(h.job)
	}
	return caller
}

func (h *skillHost) Tool(ctx context.Context, name string, args json.RawMessage) (lua.ToolResult, error) {
	if h.files == nil {
		h.files = &tool.Conversation{Verbatim: true}
	}
	caller := h.caller()
	caller.Files = h.files
	if t, found := caller.Find(name); found {
		args = h.withoutSpare(t, args)
	}
	r, err := caller.Call(ctx, provider.Call{ID: llm.NewCallID(), Name: name, Arguments: string(args)})
	if err != nil {
		return lua.ToolResult{}, err
	}
	if r.IsError {
		return lua.ToolResult{}, errors.New(r.Output)
	}
	return lua.ToolResult{Output: r.Output, ExitCode: r.ExitCode, Truncated: r.Truncated}, nil
}

// withoutSpare drops the arguments that mean nothing to t, and says so once in a run.
func (h *skillHost) withoutSpare(t tool.Tool, args json.RawMessage) json.RawMessage {
	args, spare := t.WithoutSpare(args)
	if len(spare) > 0 && !h.toldOfSpare {
		h.toldOfSpare = true
		h.job.Ledger.Notify(fmt.Sprintf("The skill %s gives %s arguments that it does not take, which are ignored: %.200q", h.skill.Name, t.Name, strings.Join(spare, ", ")))
	}
	return args
}

func (h *skillHost) Model(ctx context.Context, text string, only []string, check func(string) error) (string, error) {
	if err := h.job.Config().NeedModel(); err != nil {
		return "", err
	}
	switch {
	case h.conversation == nil:
		caller := h.caller()
		caller.Tools = slices.DeleteFunc(caller.Tools, func(t tool.Tool) bool { return only != nil && !slices.Contains(only, t.Name) })
		h.conversation = newSeparateConversation(caller, prompt.Skill, skillSteps)
	case only != nil:
		return "", fmt.Errorf("%w: only a run's first ctx.model can give tools", lua.ErrMisuse)
	case h.job.MustYield(0):
		return "", errTurnOver
	}
	for corrected := false; ; corrected = true {
		answer, err := h.conversation.say(ctx, text)
		switch {
		case err != nil:
			return "", err
		case h.conversation.cutShort && h.job.MustYield(0):
			return "", errTurnOver
		case h.conversation.cutShort:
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
	var questions []event.Question
	err := json.Unmarshal(raw, &questions)
	if err == nil {
		err = checkQuestions(questions)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", lua.ErrMisuse, err)
	}
	if !canAsk(h.job) {
		return nil, lua.ErrNobody
	}
	answers, record, err := ask(ctx, h.job, questions)
	if err != nil {
		return nil, err
	}
	return answers, h.job.Save(&journal.Record{Kind: journal.User, Proof: journal.UserInput, NotInConversation: true, Text: record})
}

func (h *skillHost) Goal() json.RawMessage { return plain.JSON(h.job.Ledger.Goal().Summary()) }

func (h *skillHost) Propose(ctx context.Context, p lua.Proposal) (string, error) {
	given := goal.Line{Verb: goal.Verb(p.Op), Objective: p.Objective, Checks: p.Checks, Protect: p.Protect}
	if err := takeOptions(&given, p.Options); err != nil {
		return "", err
	}
	line, err := proposedLine(given)
	if err != nil {
		return "", err
	}
	var earlier *baseline.Baseline
	if line.Verb == goal.VerbEdit {
		earlier = h.job.Ledger.View().Baseline
	} else if h.job.Person.CanApprove && h.job.Config().ModelProposed && mayPropose(h.job) == nil {
		switch err := seekApproval(ctx, h.job, "the skill "+h.skill.Name, line, p.Objective); {
		case err == nil:
			return "approved", nil
		case errors.Is(err, errDeclined), errors.Is(err, errEdited):
			return "declined", nil
		case !errors.Is(err, person.ErrUnattended):
			return "", err
		}
	}
	// The line must run as printed.
	if _, err := earlier.Protecting(ctx, h.job.Config().Home, h.job.Dir.Path, line.Protect); err != nil {
		return "", err
	}
	h.show(handOff, event.Plain)
	h.show(line.String(), event.Plain)
	return "printed", nil
}

func (h *skillHost) Print(text string) { h.show(text, event.Markdown) }

func (h *skillHost) show(text string, format event.Format) {
	h.printed = plain.Cut(h.printed+text+"\n", project.MaxOutputBytes)
	h.job.Ledger.Show(event.Output{Text: text, Format: format})
}
