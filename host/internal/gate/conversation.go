package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// Offers is what a model is told of the caller's tools.
func (c Caller) Offers() (offers []provider.Tool) {
	for _, t := range c.Tools {
		offers = append(offers, t.Tool)
	}
	return offers
}

// Turn returns a turn of the session's model whose calls go through the gate. The caller adds the conversation.
func (c Caller) Turn() *agent.Turn {
	config := c.Job.Config()
	t := &agent.Turn{
		LLM:              config.LLM,
		Model:            func() settings.Model { return c.Job.Config().Worker },
		Effort:           c.Job.Project.Effort,
		System:           c.Job.Ledger.Mask(config.System + config.StartContext),
		Tools:            c.Offers(),
		Watcher:          c.Job.Watcher(c.By != ""),
		MaxRequestTokens: config.SessionTokenLimit,
		Skip:             c.skip,
	}
	watch := &repeats{results: map[digest]digest{}}
	t.Call = func(ctx context.Context, calls []provider.Call) (int, bool, error) {
		results, err := c.callBatch(ctx, calls)
		looping := false
		for _, result := range results {
			// Any other conversation has a limit on its steps, so it is only warned.
			looping = watch.note(result) && c.By == ""
		}
		if looping && c.Job.Ticket.Goal != "" {
			c.Job.Stop = watch.stop
		} else if looping {
			c.Job.Ledger.Notify(watch.stop.Reason + " Its turn was ended.")
		}
		return len(results), results[0].EndsTurn || looping, err
	}
	t.Remark = func() *journal.Record {
		warning := watch.warning
		watch.warning = ""
		return c.remark(t.History, warning)
	}
	return t
}

// remark is what the host has to tell the model before its next step, or nil: a new approval mode, the instructions of the
// folders that it has touched for the first time, and a warning.
// It is a message of its own, which no tool's output can imitate.
func (c Caller) remark(history *agent.History, warning string) *journal.Record {
	r := &journal.Record{Kind: journal.Prompt}
	var texts []string
	mode := c.Job.Config().Mode
	if text := c.modeRemark(permit.Mode(history.Mode()), mode); text != "" {
		texts, r.Mode = append(texts, text), string(mode)
	}
	for _, path := range c.Files.TakeTouched() {
		for _, folder := range c.Job.Dir.FoldersTo(path) {
			if history.Instructed(folder) || slices.Contains(r.Folders, folder) {
				continue
			}
			text, notices := c.Job.Dir.Instructions(folder)
			c.Job.NotifyOnce(notices...)
			if text != "" {
				texts = append(texts, text+"\n\n(From qed: these apply to your work in "+folder+". Go on with it.)")
				r.Folders = append(r.Folders, folder)
			}
		}
	}
	r.Text = strings.TrimSpace(strings.Join(append(texts, warning), "\n\n"))
	if r.Text == "" {
		return nil
	}
	return r
}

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
