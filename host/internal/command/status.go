package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// nextTurn has the tools that the user's next turn would have.
func nextTurn(p job.Parts) gate.Caller {
	return gate.Caller{Tools: hosttool.ForWorker(&job.Job{Parts: p})}
}

// ToolNames names the tools that the user's next turn would have.
func ToolNames(p job.Parts) []string { return nextTurn(p).Names() }

// Info describes the session as it is now.
func Info(p job.Parts) event.Info {
	c, view := p.Config(), p.Ledger.View()
	info := event.Info{ID: p.Ledger.ID(), Workspace: p.Dir.Path, Mode: c.Mode, Effort: p.Project.Effort(), Trusted: c.Trusted, Usage: view.Usage, Turns: view.Turns}
	info.Cost = view.Cost
	info.InModels = p.Project.Pool.Spent()
	if c.Worker.Name != "" {
		info.Model = c.Worker.String()
	}
	return info
}

func stats(_ context.Context, r request) error {
	info, c := Info(r.Parts), r.Config()
	card := goal.Card{Heading: "Session " + info.ID}
	card.Add("Model", info.Model)
	card.Add("Effort", info.Effort)
	if c.Verifier() != c.Worker {
		card.Add("Verifier", c.Verifier().String())
	}
	card.Add("Approval", string(info.Mode))
	card.Add("Turns", strconv.Itoa(info.Turns)+" in this run")
	card.Add("Tokens", fmt.Sprintf("%s in (%s cached), %s out in this run", plain.Count(info.Usage.Input), plain.Count(info.Usage.Cached), plain.Count(info.Usage.Output)))
	if info.Usage.Input > 0 {
		card.Add("Cost", info.Cost.Explained())
	}
	size := llm.Size(llm.Call{System: c.System, Tools: nextTurn(r.Parts).Offers(), Messages: r.Ledger.Messages(c.Worker.Provider)})
	card.Add("Context", fmt.Sprintf("about %s of %s tokens", plain.Count(int64(c.LLM.Tokens(c.Worker, size))), plain.Count(int64(c.LLM.Window(c.Worker)))))
	if g := r.Ledger.Goal(); g != nil {
		card.Add("Goal", string(g.Status)+" · "+g.Usage())
	}
	r.Ledger.Show(event.CardOutput(card))
	return nil
}

func jobs(_ context.Context, r request) error {
	commands := r.Dir.Shell.Alive()
	text := "Running:"
	switch {
	case r.args != "" && !strings.EqualFold(r.args, "stop"):
		return refusal.New("/jobs takes only stop")
	case len(commands) == 0:
		text = "Nothing is running in the background."
	case r.args != "":
		r.Dir.Shell.StopJobs()
		text = "Stopped:"
	}
	for _, command := range commands {
		text += "\n  " + plain.Line(command, 200)
	}
	r.Ledger.Print("%s", text)
	return nil
}
