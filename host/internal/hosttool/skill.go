package hosttool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
)

// The list of skills is sent at every step, so with many skills each gets fewer words.
const (
	skillListChars = 6000
	skillLineChars = 400
)

// RunSkill runs a skill for the user, and returns what it has for the model, if anything.
func RunSkill(ctx context.Context, j *job.Job, skill *lua.Skill, args string) (string, error) {
	if slices.ContainsFunc(skill.Tools, func(name string) bool { return strings.HasPrefix(name, mcp.Prefix) }) {
		ReadyServers(ctx, j)
	}
	text, err := skill.Run(ctx, &skillHost{job: j, skill: skill}, args)
	if err != nil || strings.TrimSpace(text) == "" {
		return "", err
	}
	return withApproval(j, text), nil
}

// RunOnComplete shows a skill a proposal, and returns its reason to refuse, if it has one.
func RunOnComplete(ctx context.Context, j *job.Job, skill *lua.Skill, p *goal.Proposal) (string, error) {
	reason, err := skill.OnComplete(ctx, &skillHost{job: j, skill: skill}, plain.JSON(p))
	return plain.Cut(reason, maxReasonBytes), err
}

func withApproval(j *job.Job, text string) string {
	if j.Approved != nil {
		return text + "\n" + approvedReply
	}
	return text
}

func skillTool(j *job.Job, onOffer []*lua.Skill) tool.Tool {
	type args struct {
		Skill string `json:"skill"`
		Args  string `json:"args,omitempty"`
	}
	t := define(j, "skill",
		func(a args) (string, error) { return strings.TrimSpace(a.Skill + " " + a.Args), nil },
		func(ctx context.Context, a args) (string, error) { return runForModel(ctx, j, a.Skill, a.Args) })
	share := min(skillListChars/len(onOffer), skillLineChars)
	for _, skill := range onOffer {
		t.Description += "\n" + plain.Line(skill.Name+": "+skill.Description, max(share, len(skill.Name)+2))
	}
	return t
}

func runForModel(ctx context.Context, j *job.Job, name, args string) (string, error) {
	skill, err := j.Config().Skills().Find(strings.TrimPrefix(name, "/"))
	if err != nil {
		return "", err
	}
	if skill.UserOnly {
		return "", fmt.Errorf("only the user may run %s", skill.Name)
	}
	approvedBefore := j.Approved != nil
	host := &skillHost{job: j, skill: skill}
	text, err := skill.Run(ctx, host, args)
	if err != nil {
		// The turn goes on, but what the user approved in this run falls with it.
		if !approvedBefore {
			ApprovedChange(ctx, j, err)
		}
		return "", err
	}
	if host.printed != "" {
		text = "The skill showed this to the user, so do not repeat it:\n" + host.printed + "\n" + text
	}
	return strings.TrimSpace(withApproval(j, text)), nil
}
