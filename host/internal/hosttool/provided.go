package hosttool

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins/provider"
)

// usableTools leaves out a tool that could pass for another, with the model or in a rule.
func usableTools(pinned *lua.Pinned) (usable, unusable []lua.Tool) {
	for _, t := range pinned.Tools() {
		// A bare name is a valid rule only if it stands for one of qed's own tools, or for an MCP server's.
		builtIn := permit.CheckRule(t.Name) == nil
		if builtIn || slices.ContainsFunc(usable, func(earlier lua.Tool) bool { return earlier.Name == t.Name }) {
			unusable = append(unusable, t)
		} else {
			usable = append(usable, t)
		}
	}
	return usable, unusable
}

// providedTools are those that skills provide. No skill gets them, so none can reach past its own list of tools.
func providedTools(j *job.Job) (tools []tool.Tool) {
	usable, _ := usableTools(j.Config().Pinned)
	for _, t := range usable {
		tools = append(tools, tool.Tool{
			Tool:    provider.Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters},
			Proves:  journal.DeliveredOutput,
			Prepare: func(raw json.RawMessage) (tool.Call, error) { return prepareProvided(j, t, raw) },
		})
	}
	return tools
}

// prepareProvided only mends the types of the arguments, as for any tool. The skill's worker checks them against the schema.
func prepareProvided(j *job.Job, t lua.Tool, raw json.RawMessage) (tool.Call, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(t.Parameters, &schema); err != nil {
		return tool.Call{}, err
	}
	given, err := tool.Arguments(raw, &schema)
	if err != nil {
		return tool.Call{}, err
	}
	args := json.RawMessage("{}")
	if given != nil {
		args = plain.JSON(given)
	}
	return tool.Call{
		// Whatever the tool does to the world is a call of its own, and passes the gate then.
		Action: permit.Action{Tool: t.Name, Kind: permit.Harmless},
		Title:  string(args),
		Args:   args,
		Run: func(ctx context.Context) tool.Result {
			output, err := t.Run(ctx, &skillHost{job: j, skill: t.Skill}, args)
			return resultOf(output, err, j.Project.MaxOutput())
		},
	}, nil
}
