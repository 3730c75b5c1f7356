package main

import (
	"encoding/json"
	"slices"

	"github.com/qed/qed/plugins/provider"
)

const opaqueVersion = 1

// opaque is what an answer needs, beside its text and calls, to be sent back as it came. Sessions store it.
type opaque struct {
	Version int `json:"anthropic"`
	// Afresh marks an answer that was made without the thinking before it. A signature can be tied to the model,
	// the account, the system prompt, the tools and every earlier block, and only the server knows which.
	// Once it has refused the old thinking, that has to stay out for the new to remain valid.
	Afresh bool   `json:"afresh,omitempty"`
	Layout []slot `json:"layout,omitempty"`
}

// A slot is a whole block of thinking, or the place of the next call or of so many bytes of the text.
// Thinking that was shown as text has those bytes too, and they are not sent back a second time.
type slot struct {
	block
	Bytes int `json:"bytes,omitempty"`
}

// encode returns nil when there is nothing to keep.
func (o opaque) encode() []byte {
	if !o.Afresh && !slices.ContainsFunc(o.Layout, slot.isThinking) {
		return nil
	}
	o.Version = opaqueVersion
	data, _ := json.Marshal(o) // It holds only strings and numbers.
	return data
}

// keptFor decodes the opaque data that still counts, message by message. What it cannot read is left out.
func keptFor(messages []provider.Message, afresh bool) []opaque {
	kept := make([]opaque, len(messages))
	for i := len(messages) - 1; i >= 0 && !afresh; i-- {
		var o opaque
		if data := messages[i].Opaque; data != nil && json.Unmarshal(data, &o) == nil && o.Version == opaqueVersion {
			kept[i], afresh = o, o.Afresh
		}
	}
	return kept
}

// arrange puts text and calls back among the thinking. Whatever has no slot comes last.
func (o opaque) arrange(text string, calls []block) []block {
	var content []block
	for _, s := range o.Layout {
		n := max(min(s.Bytes, len(text)), 0)
		switch {
		case s.isThinking():
			content, text = append(content, s.block), text[n:]
		case s.Type == "text":
			content, text = append(content, textBlocks(text[:n])...), text[n:]
		case s.Type == "tool_use" && len(calls) > 0:
			content, calls = append(content, calls[0]), calls[1:]
		}
	}
	return slices.Concat(content, textBlocks(text), calls)
}
