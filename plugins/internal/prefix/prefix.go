// Package prefix finds how much of a conversation has been seen before, so that a step costs only what it adds.
// It knows nothing of what is saved that way.
package prefix

import (
	"bytes"
	"slices"

	"github.com/qed/qed/plugins/provider"
)

// Seen is a private copy of a conversation, so its owner need not trust callers to leave theirs unchanged.
type Seen []provider.Message

// Shared counts the messages at the start that are the same in both. It reads no text that both hold
// at one address, which is all of it when a conversation has only grown.
func (s Seen) Shared(messages []provider.Message) int {
	n := 0
	for n < len(s) && n < len(messages) && same(&s[n], &messages[n]) {
		n++
	}
	return n
}

// Add appends copies of messages.
func (s Seen) Add(messages []provider.Message) Seen {
	for _, m := range messages {
		m.Opaque, m.Calls = bytes.Clone(m.Opaque), slices.Clone(m.Calls)
		m.Images = slices.Clone(m.Images) // Their ids stand for their data.
		for i := range m.Calls {
			m.Calls[i].Opaque = bytes.Clone(m.Calls[i].Opaque)
		}
		s = append(s, m)
	}
	return s
}

func same(a, b *provider.Message) bool {
	return a.Role == b.Role && a.Text == b.Text && a.Reasoning == b.Reasoning && a.CallID == b.CallID && a.IsError == b.IsError &&
		bytes.Equal(a.Opaque, b.Opaque) && slices.EqualFunc(a.Calls, b.Calls, sameCall) && slices.EqualFunc(a.Images, b.Images, sameImage)
}

func sameImage(a, b provider.Image) bool { return a.ID == b.ID }

func sameCall(a, b provider.Call) bool {
	return a.ID == b.ID && a.Name == b.Name && a.Arguments == b.Arguments && bytes.Equal(a.Opaque, b.Opaque)
}
