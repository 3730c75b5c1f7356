package hosttool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/lua"
)

// This file has the part of ctx that needs a session, and the options of ctx.propose.

var _ lua.SessionHost = (*skillHost)(nil)

func (h *skillHost) State() map[string]json.RawMessage {
	return h.job.Ledger.View().Skills.States[h.skill.ID()]
}

func (h *skillHost) Store(fields map[string]json.RawMessage) error {
	return h.job.Save(&journal.Record{Kind: journal.Skill, Skill: &journal.SkillFact{ID: h.skill.ID(), State: fields}})
}

func (h *skillHost) Conversation() (messages []lua.Message) {
	for _, m := range h.job.Ledger.Messages("") {
		message := lua.Message{Role: string(m.Role), Text: m.Text}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, lua.ToolCall{Name: call.Name, Args: json.RawMessage(agent.Object(call.Arguments))})
		}
		messages = append(messages, message)
	}
	return messages
}

const maxSkillDiffBytes = 4 << 20

func (h *skillHost) Changes(ctx context.Context) (changes lua.Changes, _ error) {
	view := h.job.Ledger.View()
	if view.State.Goal == nil {
		return changes, errors.New("there is no Goal")
	}
	snapshot, err := view.Baseline.Snapshot()
	if err != nil {
		return changes, err
	}
	files, err := snapshot.Files(ctx)
	if err != nil {
		return changes, err
	}
	for _, file := range files {
		changes.Files = append(changes.Files, lua.ChangedFile{Path: workspace.Unquoted(file.Path), Status: string(file.Status)})
	}
	account, err := snapshot.Changes(ctx, maxSkillDiffBytes)
	if err != nil {
		return changes, err
	}
	h.job.Dir.Withhold(&account)
	var diff strings.Builder
	changes.Truncated = account.OmittedFiles+account.OmittedDiffs+account.CutDiffs > 0
	for _, file := range account.Files {
		if file.Diff != "" {
			fmt.Fprintf(&diff, "--- a/%s\n+++ b/%[1]s\n%s\n", file.Path, strings.TrimSuffix(file.Diff, "\n"))
		} else if file.Note != "" {
			fmt.Fprintf(&diff, "# %s: %s\n", file.Path, file.Note)
		}
	}
	changes.Diff = diff.String()
	return changes, nil
}

// takeOptions gives a proposed line the other options of ctx.propose. They come from the table that /goal itself reads,
// so a skill has each one that a user has.
func takeOptions(line *goal.Line, given map[string]json.RawMessage) error {
	known := map[string]goal.Option{}
	for _, o := range goal.FileOptions() {
		known[strings.ReplaceAll(strings.TrimPrefix(o.Name, "--"), "-", "_")] = o
	}
	delete(known, "check") // The API calls it checks.
	for _, name := range slices.Sorted(maps.Keys(given)) {
		o, found := known[name]
		if !found {
			return fmt.Errorf("%w: ctx.propose has no option %.80q; it has op, checks, %s",
				lua.ErrMisuse, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if err := takeOption(line, o, given[name]); err != nil {
			return fmt.Errorf("%w: the option %s of ctx.propose %w", lua.ErrMisuse, name, err)
		}
	}
	if line.Verb == goal.VerbEdit && line.Limits != (goal.Limits{}) {
		return fmt.Errorf("%w: an edit cannot change a Goal's limits", lua.ErrMisuse)
	}
	return nil
}

func takeOption(line *goal.Line, o goal.Option, value json.RawMessage) error {
	if o.Flag != nil {
		if json.Unmarshal(value, o.Flag(line)) != nil {
			return errors.New("must be true or false")
		}
		return nil
	}
	var values []string
	var text string
	switch {
	case o.Repeats && json.Unmarshal(value, &values) != nil:
		return errors.New("must be a list of strings")
	case o.Repeats:
	case json.Unmarshal(value, &text) == nil:
		values = []string{text}
	default:
		values = []string{string(value)}
	}
	for _, v := range values {
		if err := o.Take(line, v); err != nil {
			return err
		}
	}
	return nil
}
