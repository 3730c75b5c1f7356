package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// The commands in this file decide what may run: the approval mode, trust, and MCP servers.

func approvalMode(_ context.Context, r request) error {
	if r.args == "" {
		lines := []string{fmt.Sprintf("The approval mode is %s. /approval-mode NAME changes it:", r.Config().Mode)}
		for _, mode := range permit.Modes {
			lines = append(lines, fmt.Sprintf("  %-10s %s", mode, mode.Meaning()))
		}
		r.Ledger.Print("%s", strings.Join(lines, "\n"))
		return nil
	}
	if strings.EqualFold(r.args, "next") {
		return nextMode(r)
	}
	mode, err := permit.ParseMode(strings.ToLower(r.args))
	if err != nil {
		return refusal.Of(err)
	}
	if err := SetMode(r.Parts, mode); err != nil {
		return err
	}
	r.Ledger.Print("The approval mode is %s for this session.", mode)
	return nil
}

// nextMode is Shift-Tab. It passes over yolo, which must be asked for by name, and a sandbox that cannot be had.
func nextMode(r request) error {
	modes := slices.DeleteFunc(slices.Clone(permit.Modes), func(mode permit.Mode) bool {
		return mode == permit.Yolo || r.Dir.Supports(mode) != nil
	})
	mode := modes[(slices.Index(modes, r.Config().Mode)+1)%len(modes)]
	if err := SetMode(r.Parts, mode); err != nil {
		return err
	}
	r.Ledger.Print("%s mode %s.", mode, mode.Meaning())
	return nil
}

// SetMode changes the approval mode from the next call on.
func SetMode(p job.Parts, mode permit.Mode) error {
	if err := p.Dir.Supports(mode); err != nil {
		return err
	}
	return p.Project.SetMode(mode)
}

func trust(_ context.Context, r request) error {
	notices, err := r.Project.Trust()
	if err != nil {
		return err
	}
	r.Ledger.Hide(r.Config().Keys()...)
	r.Ledger.Notify(notices...)
	r.Ledger.Print("Trusted %s and everything in it.", r.Config().Project)
	return hosttool.KeepPins(r.Parts)
}

func mcp(ctx context.Context, r request) (err error) {
	verb, name, _ := strings.Cut(r.args, " ")
	verb, name = strings.ToLower(verb), strings.TrimSpace(name)
	switch {
	case r.args == "" || verb == "list" && name == "":
	case verb == "approve" && name != "":
		err = approveServer(ctx, r, name)
	case verb == "restart" && name != "":
		err = r.Project.RestartServer(name)
	default:
		err = refusal.New("/mcp takes nothing, approve NAME or restart NAME")
	}
	if err == nil {
		r.Project.Servers.Await(ctx)
		r.Ledger.Print("%s", r.Ledger.Mask(serverList(r)))
	}
	return err
}

func approveServer(ctx context.Context, r request, name string) error {
	if r.Config().ServerApproved(name) {
		return nil
	}
	if !slices.Contains(r.Project.Unapproved(), name) {
		return refusal.New("there is no MCP server %q to approve; /mcp lists them%s", name, r.Project.ServersHint())
	}
	err := hosttool.ApproveServer(ctx, r.Parts, name)
	if c := r.Config(); err == nil && c.ServerApproved(name) {
		r.Ledger.Print("Approved %q: %s", name, plain.JSON(c.MCPServers[name]))
	}
	return err
}

func serverList(r request) string {
	var lines []string
	for _, server := range r.Project.Servers.Statuses() {
		lines = append(lines, server.Name+": "+server.State)
		for _, t := range server.Tools {
			lines = append(lines, "  "+t.Name+"  "+plain.Line(t.Description, 60))
		}
	}
	for _, name := range r.Project.Unapproved() {
		lines = append(lines, fmt.Sprintf("%s: not approved; /mcp approve %[1]s allows this entry\n  %s", name, plain.JSON(r.Config().MCPServers[name])))
	}
	if lines == nil {
		return "There are no MCP servers. Add them under mcpServers in the settings" + r.Project.ServersHint() + "."
	}
	return strings.Join(lines, "\n")
}
