package gate

import (
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/prompt"
)

// modeRemark tells a model that last heard of the mode told about the present one. It is empty unless either is a
// mode that changes what the model can do. The system prompt cannot say it, as that must never change.
func (c Caller) modeRemark(told, now permit.Mode) string {
	switch {
	case now == told:
		return ""
	case now == permit.Plan && c.By == "" && c.Job.Ticket.Goal == "":
		return prompt.Planning
	case now == permit.Plan:
		return prompt.ReadOnly
	case now == permit.Sandbox:
		return prompt.Sandboxed(c.Job.Config().SandboxNetwork)
	case told == permit.Plan || told == permit.Sandbox:
		return prompt.ModeEnded(string(told))
	}
	return ""
}
