package openai

import (
	"cmp"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// A reasoningReplay says how a model's earlier reasoning is sent back to it.
type reasoningReplay int

const (
	// reasoningAsReceived sends it in the form that it came in.
	reasoningAsReceived reasoningReplay = iota
	// reasoningAlways puts reasoning_content on every assistant message, if need be an empty one.
	reasoningAlways
	// reasoningNeverEmpty is for servers that refuse the empty one too.
	reasoningNeverEmpty
	reasoningNever
)

// The forms in which reasoning comes. Any other is the tag that opened it in the text. Sessions store these names.
const (
	inReasoningContent = "reasoning_content"
	inReasoning        = "reasoning"
	// inParts is a list of parts in place of the text, as Mistral sends.
	inParts = "parts"
	// inItem is a reasoning item of the Responses API that is not encrypted.
	inItem = "item"
)

const reasoningFiller = "(none)"

// addReasoning gives w the reasoning of m, which came in the given form.
func (w *chatMessage) addReasoning(m provider.Message, form string, d dialect) {
	switch {
	case d.reasoning == reasoningAlways:
		w.ReasoningContent = new(m.Reasoning)
	case d.reasoning == reasoningNeverEmpty && strings.TrimSpace(m.Reasoning) == "":
		w.ReasoningContent = new(reasoningFiller)
	case d.reasoning == reasoningNeverEmpty:
		w.ReasoningContent = new(m.Reasoning)
	case d.reasoning == reasoningNever, m.Reasoning == "":
	case form == inItem && d.responses, form == inReasoningContent && !d.responses:
		w.ReasoningContent = new(m.Reasoning)
	case form == inReasoning:
		w.Reasoning = m.Reasoning
	case form == inParts:
		w.thinkingPart = m.Reasoning
	case strings.HasPrefix(form, "<"):
		w.Content = new(form + m.Reasoning + "</" + form[1:] + m.Text)
	}
}

// withParts is the message as chat completions takes it, with a list of parts as its content if it has more than text.
func (w chatMessage) withParts() any {
	if w.thinkingPart == "" && len(w.images) == 0 {
		return w
	}
	var parts []any
	if w.thinkingPart != "" {
		parts = append(parts, map[string]any{"type": "thinking", "thinking": []part{{Type: "text", Text: w.thinkingPart}}})
	}
	if w.Content != nil {
		parts = append(parts, part{Type: "text", Text: *w.Content})
	}
	for _, image := range w.images {
		parts = append(parts, chatImage(image))
	}
	return struct {
		chatMessage
		Content []any `json:"content"`
	}{w, parts}
}

// reasoningIn returns the reasoning of a delta and its form. Servers that fill several fields put the same words in each.
func reasoningIn(d *delta, inContent string) (thinking, form string) {
	switch {
	case d.ReasoningContent != "":
		return d.ReasoningContent, inReasoningContent
	case d.Reasoning != "":
		return d.Reasoning, inReasoning
	case inContent != "":
		return inContent, inParts
	}
	return "", ""
}

// keptForm is the form to send the answer's reasoning back in, or "" if there is nothing to send.
func (a *answer) keptForm() string {
	if len(a.details) > 0 {
		return "" // The details hold the same words, and go back themselves.
	}
	return cmp.Or(a.reasoningForm, a.think.opener)
}
