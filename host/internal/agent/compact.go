package agent

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

//go:embed compact.md
var compactInstructions string

const (
	summaryShrinks = 4
	shortestPart   = 200
)

// Compact replaces the conversation with the model's summary of it.
func (t *Turn) Compact(ctx context.Context) error {
	model := t.Model()
	call := llm.Call{Model: model, Current: t.Model, System: compactInstructions, Watcher: t.Watcher}
	call.Text = nil
	before := llm.Size(llm.Call{Messages: t.History.messages})

	var summary string
	size := t.LLM.Room(model) / 2
	for shrinks := 0; ; shrinks++ {
		input := map[string]any{"conversation": digest(t.History.messages, size)}
		err := t.LLM.Ask(ctx, call, input, func(text string) error {
			summary = strings.TrimSpace(text)
			if summary == "" {
				return &llm.Fault{Problem: "it holds no notes"}
			}
			return nil
		})
		if err == nil {
			break
		}
		if errors.Is(err, llm.ErrSwapped) {
			return t.Compact(ctx)
		}
		if !llm.Overflowed(err) || shrinks == summaryShrinks {
			return fmt.Errorf("the conversation could not be compacted: %w", err)
		}
		size = min(size, t.LLM.Room(model)) / 2
	}

	room := t.LLM.Room(model)
	text := "The conversation so far was replaced by these notes on it:\n\n" + plain.Cut(summary, room/8)
	task := t.Task()
	// Half a message would get a confident answer to the wrong question.
	if len(task) > room*3/4 {
		return errors.Join(t.Save(&journal.Record{Kind: journal.Reset, Text: text}), t.tooLong(model, task))
	}
	if task != "" {
		text += "\n\nCarry on with this:\n\n" + task
	}
	if err := t.Save(&journal.Record{Kind: journal.Reset, Text: text, Images: t.TaskImages}); err != nil {
		return err
	}
	t.Watcher.Notice(fmt.Sprintf("Compacted the conversation from about %s tokens to %s.",
		plain.Count(int64(t.LLM.Tokens(model, before))), plain.Count(int64(t.LLM.Tokens(model, len(text))))))
	return nil
}

var errTooLong = errors.New("does not fit the context window")

// tooLong is the error for a message that no compaction can make room for.
func (t *Turn) tooLong(model settings.Model, message string) error {
	tokens, window := t.LLM.Tokens(model, len(message)), t.LLM.Window(model)
	advice := "Put it in a file and name that"
	if tokens < window/4 {
		advice = "They and the tools fill most of it, so a larger window is needed"
	}
	return fmt.Errorf("the message, of about %s tokens, %w of %s (%s tokens; see model.contextWindow) beside qed's instructions. %s",
		plain.Count(int64(tokens)), errTooLong, model, plain.Count(int64(window)), advice)
}

type part struct {
	Role provider.Role `json:"role"`
	Text string        `json:"text"`
}

// digest fits the conversation into size bytes. It shortens long messages first, and only then drops the oldest.
// The first message holds the request or the last summary, so it stays and has a share of its own.
func digest(messages []provider.Message, size int) []part {
	if len(messages) == 0 {
		return nil
	}
	const overhead = 40
	first := part{messages[0].Role, plain.Cut(messages[0].Text, size/4)}
	size -= len(first.Text)
	var parts []part
	for _, m := range messages[1:] {
		// Nothing longer than the whole digest can be kept, and a call may hold a large file.
		text := m.Text
		for _, c := range m.Calls {
			text += fmt.Sprintf("\n[calls %s %s]", c.Name, plain.Cut(c.Arguments, max(size, shortestPart)))
		}
		parts = append(parts, part{m.Role, text})
	}
	total := func(limit int) (n int) {
		for _, p := range parts {
			n += min(len(p.Text), limit) + overhead
		}
		return n
	}
	limit := max(size, shortestPart)
	for limit > shortestPart && total(limit) > size {
		limit = max(limit*3/4, shortestPart)
	}
	from := len(parts)
	for ; from > 0; from-- {
		p := &parts[from-1]
		p.Text = plain.Cut(p.Text, limit)
		size -= len(p.Text) + overhead
		if size < 0 {
			break
		}
	}
	kept := []part{first}
	if from > 0 {
		kept = append(kept, part{provider.RoleUser, fmt.Sprintf("[%d messages left out]", from)})
	}
	return append(kept, parts[from:]...)
}
