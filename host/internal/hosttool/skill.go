package hosttool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/permit"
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
	Start(ctx, j)
	text, err := skill.Run(ctx, &skillHost{job: j, skill: skill}, args)
	if err != nil || strings.TrimSpace(text) == "" {
		return "", err
	}
	return withApproval(j, text), noteFollowed(j, skill)
}

// noteFollowed remembers a Markdown skill, whose text a compaction would drop.
func noteFollowed(j *job.Job, skill *lua.Skill) error {
	if !skill.IsMarkdown() {
		return nil
	}
	return j.Save(&journal.Record{Kind: journal.Skill, Skill: &journal.SkillFact{Followed: skill.Path}})
}

// FollowedSkills tells the model, after a compaction, where to find the skills that it was last given. It is empty if there are none.
func FollowedSkills(j *job.Job) string {
	const most = 5
	files := j.Ledger.View().Skills.Followed
	if len(files) == 0 {
		return ""
	}
	return "You were following these skills, whose text is no longer here. Read again each that the work still needs:\n" +
		strings.Join(files[max(len(files)-most, 0):], "\n")
}

// RunOnComplete shows a skill a proposal and the results of its checks, and returns what the skill makes of them.
func RunOnComplete(ctx context.Context, j *job.Job, skill *lua.Skill, checks []lua.Check) (lua.Review, error) {
	p := j.Goal.Proposal
	completion := lua.Completion{Status: string(p.Status), Reason: p.Reason, Refs: p.Refs, Checks: checks}
	review, err := skill.Review(ctx, &skillHost{job: j, skill: skill, inHook: true}, completion)
	review.Refusal = plain.Cut(review.Refusal, maxReasonBytes)
	return review, err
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
	t := tool.Define("skill", describe("skill"), func(a args) (tool.Call, error) {
		run := func(ctx context.Context) tool.Result { return runForModel(ctx, j, a.Skill, a.Args) }
		return tool.Call{Action: permit.Action{Kind: permit.Harmless}, Title: strings.TrimSpace(a.Skill + " " + a.Args), Run: run}, nil
	})
	share := min(skillListChars/len(onOffer), skillLineChars)
	for _, skill := range onOffer {
		t.Description += "\n" + plain.Line(skill.Name+": "+skill.Description, max(share, len(skill.Name)+2))
	}
	return t
}

func runForModel(ctx context.Context, j *job.Job, name, args string) tool.Result {
	skill, err := j.Config().Skills().Find(strings.TrimPrefix(name, "/"))
	if err != nil {
		return tool.Failed(err)
	}
	if skill.UserOnly {
		return tool.Failed(fmt.Errorf("only the user may run %s", skill.Name))
	}
	approvedBefore := j.Approved != nil
	host := &skillHost{job: j, skill: skill}
	text, err := skill.Run(ctx, host, args)
	if err != nil {
		// The turn goes on, but what the user approved in this run falls with it.
		if !approvedBefore {
			ApprovedChange(ctx, j, err)
		}
		return tool.Failed(err)
	}
	if skill.IsMarkdown() {
		// Instructions with their middle cut out would mislead, so they get more room than other results, and lose only their end.
		config := j.Config()
		short := skill.Abridge(text, args, config.LLM.Room(config.Worker)/4)
		if err := noteFollowed(j, skill); err != nil {
			return tool.Failed(err)
		}
		return tool.Result{Output: withApproval(j, short), Truncated: short != text}
	}
	if host.printed != "" {
		text = "The skill showed this to the user, so do not repeat it:\n" + host.printed + "\n" + text
	}
	return resultOf(strings.TrimSpace(withApproval(j, text)), nil, j.Project.MaxOutput())
}
