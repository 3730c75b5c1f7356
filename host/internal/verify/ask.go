package verify

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/settings"
)

//go:embed verifier.md
var instructions string

const maxShrinks = 5

// askVerifier asks again with less evidence each time that the model turns out to hold less.
func (h *hearing) askVerifier(ctx context.Context) error {
	c, index, v := h.Config(), h.Ledger.View().Evidence, h.verdict
	current := func() settings.Model { return h.Config().Verifier() }
	call := llm.Call{Model: c.Verifier(), Current: current, Silence: c.VerifierTimeout, Watcher: h.Watcher(true)}
	found := evidence.Seen{Findings: v.Findings, Checks: slices.Concat(v.Checks, v.FreshChecks), LastChange: h.seen.LastChange}
	found.Changes = func(size int) evidence.Changes { return h.changes(ctx, size) }
	found.Dir, found.Context = h.Dir.Path, func() []workspace.Document { return h.contextFiles(ctx) }
	v.Verifier = call.Model.String()
	size := evidence.RequestBytes(c.LLM.Room(call.Model))
	// A request of this size would hold no evidence at all.
	leastBytes := len(instructions) + len(h.Goal.Objective)
	if size <= leastBytes {
		return fmt.Errorf("the context window of %s, of %d tokens, has no room for evidence (see model.contextWindow)", call.Model, c.LLM.Window(call.Model))
	}
	for shrinks := 0; ; shrinks++ {
		packet, err := index.Packet(h.Goal, found, size-len(instructions))
		if err != nil {
			return err
		}
		err = Ask(ctx, c.LLM, call, packet, v)
		if err == nil {
			return nil
		}
		if errors.Is(err, llm.ErrSwapped) {
			return h.askVerifier(ctx)
		}
		size = min(size*3/4, evidence.RequestBytes(c.LLM.Room(call.Model)))
		if !llm.Overflowed(err) || shrinks == maxShrinks || size <= leastBytes {
			return fmt.Errorf("the verifier gave no verdict (%w)", err)
		}
	}
}

func (h *hearing) contextFiles(ctx context.Context) (masked []workspace.Document) {
	for _, file := range h.Baseline.ContextFiles(ctx, h.Dir.Path, h.Dir.Policy()) {
		file.Text = h.Ledger.Mask(file.Text)
		masked = append(masked, file)
	}
	return masked
}

// changes says so when they cannot be told, which the verifier must not take for none.
func (h *hearing) changes(ctx context.Context, size int) evidence.Changes {
	c := evidence.Changes{Running: abridge(h.Dir.Shell.Alive(), size/4)}
	snapshot, err := h.Baseline.Snapshot()
	if err == nil {
		c.Changes, err = snapshot.Changes(ctx, size-len(plain.JSON(c.Running)))
		h.Dir.Withhold(&c.Changes)
	}
	if err != nil {
		c.Unknown = err.Error()
	}
	return c
}

// abridge keeps the commands that fit in about size bytes of JSON, and counts the rest.
func abridge(commands []string, size int) (kept []string) {
	const longest = 500
	for n, command := range commands {
		command = plain.Cut(command, longest)
		size -= len(plain.JSON(command))
		if size < 0 {
			return append(kept, fmt.Sprintf("[%d not shown]", len(commands)-n))
		}
		kept = append(kept, command)
	}
	return kept
}
