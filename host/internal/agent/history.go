package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/plugins/provider"
)

// A History is the conversation: the view of the journal that the model reads. Until a Reset it only grows at the end.
type History struct {
	messages []provider.Message
	// makers names the provider of each assistant message.
	makers     []string
	callIDs    map[string]bool
	unanswered []provider.Call
	// instructed lists the folders whose context files the conversation holds.
	instructed []string
	// mode is the approval mode that the conversation last told of, if any.
	mode string
}

// Apply takes in the journal's next record.
func (h *History) Apply(r *journal.Record) {
	if r.NotInConversation {
		return
	}
	switch r.Kind {
	case journal.Reset:
		*h = History{}
		if r.Text != "" {
			h.add(provider.Message{Role: provider.RoleUser, Text: r.Text, Images: r.Images}, "")
		}
	case journal.User, journal.Prompt:
		h.instructed = append(h.instructed, r.Folders...)
		h.mode = cmp.Or(r.Mode, h.mode)
		h.add(provider.Message{Role: provider.RoleUser, Text: strings.TrimSpace(r.Text + "\n\n" + r.Context), Images: r.Images}, "")
	case journal.Assistant:
		m := provider.Message{Role: provider.RoleAssistant, Text: r.Text, Reasoning: r.Answer.Reasoning, Opaque: r.Answer.Opaque}
		if h.callIDs == nil {
			h.callIDs = map[string]bool{}
		}
		for _, c := range r.Answer.Calls {
			m.Calls = append(m.Calls, provider.Call(c))
			h.callIDs[c.ID] = true
		}
		h.add(m, r.Answer.Provider)
		h.unanswered = m.Calls
	case journal.Note:
		// It follows its result before any request is made, so no message that has been sent changes.
		if last := len(h.messages) - 1; last >= 0 && h.messages[last].Role == provider.RoleTool {
			h.messages[last].Text += "\n\n" + r.Text
		}
	case journal.Result:
		if i := slices.IndexFunc(h.unanswered, func(c provider.Call) bool { return c.ID == r.Outcome.CallID }); i >= 0 {
			h.giveUp(i)
			h.unanswered = h.unanswered[1:]
			h.add(provider.Message{Role: provider.RoleTool, CallID: r.Outcome.CallID, Text: Content(r), IsError: r.Outcome.IsError, Images: r.Images}, "")
		}
	}
}

// giveUp answers the first n open calls. Only a journal that was mended by hand goes on without their results.
func (h *History) giveUp(n int) {
	for _, c := range h.unanswered[:n] {
		h.Apply(Unrun(c, Interrupted))
	}
}

func (h *History) add(m provider.Message, maker string) {
	if m.Role != provider.RoleTool {
		h.giveUp(len(h.unanswered))
	}
	h.messages, h.makers = append(h.messages, m), append(h.makers, maker)
}

// Content is a Result record as the model reads it.
func Content(r *journal.Record) string {
	text := r.Text
	if r.Outcome.IsError {
		text = "Error: " + text
	}
	if code := r.Outcome.ExitCode; code != nil {
		text = strings.TrimPrefix(strings.TrimSuffix(text, "\n")+"\n", "\n") + "[exit code " + strconv.Itoa(*code) + "]"
	}
	if text == "" {
		text = "(no output)"
	}
	if r.Evidence != 0 {
		text = "[" + evidence.ID(r.Evidence) + "] " + text
	}
	return text
}

// Interrupted answers a call whose end was never recorded.
const Interrupted = "Interrupted: qed stopped before this call's result was recorded. It may have run in part, in full or not at all, and was not run again."

// Unrun is the result of a call that has none of its own.
func Unrun(c provider.Call, why string) *journal.Record {
	return &journal.Record{Kind: journal.Result, Text: why, Outcome: &journal.Outcome{CallID: c.ID, Tool: c.Name, IsError: true}}
}

// Unanswered lists the calls that still need a result.
func (h *History) Unanswered() []provider.Call { return h.unanswered }

// Instructed reports whether the conversation holds the context file of a folder.
func (h *History) Instructed(folder string) bool { return slices.Contains(h.instructed, folder) }

// Mode is the approval mode that the model has last been told of, or "".
func (h *History) Mode() string { return h.mode }

// Len counts the messages.
func (h *History) Len() int { return len(h.messages) }

// For returns the messages without the reasoning and opaque data of providers other than the named one.
func (h *History) For(name string) []provider.Message {
	foreign := func(maker string) bool { return maker != "" && maker != name }
	if !slices.ContainsFunc(h.makers, foreign) {
		return slices.Clip(h.messages)
	}
	messages := slices.Clone(h.messages)
	for i := range messages {
		if m := &messages[i]; foreign(h.makers[i]) {
			m.Reasoning, m.Opaque, m.Calls = "", nil, slices.Clone(m.Calls)
			for j := range m.Calls {
				m.Calls[j].Opaque = nil
			}
		}
	}
	return messages
}

// LoadImages gives their data to the images of a conversation that has been read back. Doing that last spares
// reading those that a compaction has dropped. The model is told of an image that is no longer there.
func (h *History) LoadImages(read func(provider.Image) ([]byte, error)) {
	for i := range h.messages {
		m := &h.messages[i]
		described := m.Images
		m.Images = nil
		for _, image := range described {
			var err error
			if image.Data, err = read(image); err == nil {
				m.Images = append(m.Images, image)
			} else {
				m.Text += "\n[An image of this message is no longer stored, so you cannot see it.]"
			}
		}
	}
}
