package hosttool

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
)

// callHook calls a hook in each pinned skill that has it.
func callHook(ctx context.Context, j *job.Job, hook lua.Hook, arguments ...any) []lua.Outcome {
	host := func(skill *lua.Skill) lua.Host { return &skillHost{job: j, skill: skill, inHook: true} }
	return j.Project.Hooks.Call(ctx, hook, j.Config().Pinned.With(hook), host, arguments...)
}

// gather calls a hook that cannot refuse. It tells the user of each failure, and returns the texts under their skills' names.
func gather(ctx context.Context, j *job.Job, hook lua.Hook, arguments ...any) string {
	var texts []string
	for _, o := range callHook(ctx, j, hook, arguments...) {
		switch {
		case o.Err != nil && ctx.Err() != nil:
			j.Ledger.Notify(fmt.Sprintf("The %s of the skill %s was stopped before it had finished.", hook, o.Skill.Name))
		case o.Err != nil:
			j.Ledger.Notify(fmt.Sprintf("The %s of the skill %s failed: %v", hook, o.Skill.Name, o.Err))
		case strings.TrimSpace(o.Text) != "":
			texts = append(texts, "From the skill "+o.Skill.Name+": "+strings.TrimSpace(o.Text))
		}
	}
	return plain.Cut(j.Ledger.Mask(strings.Join(texts, "\n\n")), j.Project.MaxOutput())
}

// Start runs the on_start hooks, unless an earlier job has. It comes before a turn or a skill.
// What they return joins the system prompt, where it outlasts compaction and /clear, and reaches subagents.
func Start(ctx context.Context, j *job.Job) {
	if config := j.Config(); config.Started || config.Pinned.With(lua.OnStart) == nil {
		return
	}
	text := gather(ctx, j, lua.OnStart)
	if text != "" {
		text = "\n" + text + "\n"
	}
	if ctx.Err() == nil {
		j.Project.SetStartContext(text)
	}
}

// ToolHooks returns the before_tool and after_tool hooks for the gate, or nil if there are none.
func ToolHooks(j *job.Job) gate.Hooks {
	pinned := j.Config().Pinned
	if pinned.With(lua.BeforeTool) == nil && pinned.With(lua.AfterTool) == nil {
		return nil
	}
	return toolHooks{j}
}

type toolHooks struct{ job *job.Job }

func (h toolHooks) Before(ctx context.Context, name string, args json.RawMessage) string {
	outcomes := callHook(ctx, h.job, lua.BeforeTool, lua.ToolCall{Name: name, Args: args})
	if len(outcomes) == 0 {
		return ""
	}
	o := outcomes[0]
	refusal := fmt.Sprintf("Denied by the skill %s: %s", o.Skill.Name, o.Text)
	if o.Err != nil {
		refusal = fmt.Sprintf("Denied, because the before_tool of the skill %s failed: %v", o.Skill.Name, o.Err)
	}
	if ctx.Err() != nil {
		refusal = "Not run: the turn was cancelled."
	}
	return plain.Cut(h.job.Ledger.Mask(refusal), min(maxReasonBytes, h.job.Project.MaxOutput()))
}

func (h toolHooks) After(ctx context.Context, name string, args json.RawMessage, r tool.Result) string {
	result := lua.ToolResult{Output: r.Output, ExitCode: r.ExitCode, Truncated: r.Truncated, Failed: r.IsError}
	return gather(ctx, h.job, lua.AfterTool, lua.ToolCall{Name: name, Args: args}, result)
}

// HasStopHooks reports whether any skill wants to hear that a Goal has stopped.
func HasStopHooks(p job.Parts) bool { return p.Config().Pinned.With(lua.OnStop) != nil }

// Stopped runs the on_stop hooks.
func Stopped(ctx context.Context, j *job.Job, g *goal.Goal, receipt string) {
	gather(ctx, j, lua.OnStop, struct {
		*goal.Summary
		Receipt string `json:"receipt"`
	}{g.Summary(), receipt})
}
