package hosttool

import (
	"context"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/plain"
)

// ReadyServers comes before j is given its tools. It brings up each unapproved MCP server once in a session.
func ReadyServers(ctx context.Context, j *job.Job) {
	for _, name := range j.Project.Unapproved() {
		switch {
		case ctx.Err() != nil || !j.Project.Raise(name):
		case canAsk(j):
			j.Ledger.Fail(0, ApproveServer(ctx, j.Parts, name))
		default:
			j.Ledger.Notify(fmt.Sprintf("The workspace's MCP server %q is not approved, so it was not started. "+
				"/mcp shows its entry, and /mcp approve %s approves it (headless: give that to -p).", name, plain.Line(name, 80)))
		}
	}
	j.Project.Servers.Await(ctx)
}

// ApproveServer asks first if it can. Where it cannot, only the user's own command may call it.
func ApproveServer(ctx context.Context, p job.Parts, name string) error {
	entry := p.Config().MCPServers[name]
	if p.Person.CanAsk {
		const yes = "Approve"
		answers, _ := p.Person.Ask(ctx, event.Question{ // No answer is a no.
			Header:   "MCP server",
			Question: fmt.Sprintf("Start %q, from %s? It gets your rights, outside any sandbox. Its entry: %s", name, entry.Source.Name, plain.JSON(entry)),
			Options:  []event.Option{{Label: "Not now"}, {Label: yes, Description: "until the entry changes"}},
		})
		if ctx.Err() != nil || !slices.Equal(answers, []string{yes}) {
			p.Ledger.Notify(fmt.Sprintf("The MCP server %q was not started. /mcp approve %s asks again.", name, plain.Line(name, 80)))
			return ctx.Err()
		}
	}
	return p.Project.ApproveServer(name, entry)
}
