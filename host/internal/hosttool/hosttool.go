// Package hosttool has the tools that the host itself carries out, rather than a directory or a server: those for
// the Goal, questions, subagents and skills. It also serves the calls that a running skill makes.
package hosttool

import (
	"context"
	"embed"
	"slices"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

//go:embed *.md
var descriptions embed.FS

// ForWorker returns the working model's tools in j. They are the same in every turn of a session, since any change
// would lose the prompt cache. Those that need a person refuse a call when nobody is there.
func ForWorker(j *job.Job) []tool.Tool {
	tools := append(subagentTools(j), agentTool(j), getGoalTool(j), updateGoalTool(j))
	if skills := j.Config().SkillsOnOffer; skills != nil {
		tools = append(tools, skillTool(j, skills))
	}
	if j.Person.CanAsk {
		tools = append(tools, askTool(j))
	}
	if j.Person.CanApprove && j.Config().ModelProposed {
		tools = append(tools, proposeTool(j))
	}
	return tools
}

// worldTools are those that act on files and processes, which subagents and skills may have too.
func worldTools(j *job.Job) []tool.Tool {
	return slices.Concat(j.Dir.Tools(), j.Project.Servers.Tools())
}

func subagentTools(j *job.Job) []tool.Tool { return append(worldTools(j), providedTools(j)...) }

// define makes a tool that needs no permission, since whatever it does to the world goes through the gate itself.
// title also checks the arguments.
func define[Args any](j *job.Job, name string, title func(Args) (string, error), run func(context.Context, Args) (string, error)) tool.Tool {
	return tool.Define(name, describe(name), func(args Args) (call tool.Call, err error) {
		call.Action.Kind = permit.Harmless
		call.Title, err = title(args)
		call.Run = func(ctx context.Context) tool.Result {
			output, err := run(ctx, args)
			return resultOf(output, err, j.Project.MaxOutput())
		}
		return call, err
	})
}

func describe(name string) string {
	description, err := descriptions.ReadFile(name + ".md")
	if err != nil {
		panic(err)
	}
	return string(description)
}

func resultOf(output string, err error, limit int) tool.Result {
	if err != nil {
		return tool.Failed(err)
	}
	return tool.Result{Output: plain.Cut(output, limit), Truncated: len(output) > limit}
}
