package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/provider"
)

// A Fault is what is wrong with a structured reply.
type Fault struct {
	Problem string
	// Correctable faults earn one more call.
	Correctable bool
}

func (f *Fault) Error() string { return f.Problem }

// Ask makes a side call whose one message is input as JSON, and hands the reply's text to read. After a
// correctable [*Fault] it asks once more, naming the fault. The cost of every call goes to call.Wasted.
func (c *Client) Ask(ctx context.Context, call Call, input any, read func(text string) error) error {
	call.Messages = []provider.Message{{Role: provider.RoleUser, Text: string(plain.JSON(input))}}
	for corrected := false; ; corrected = true {
		reply, err := c.Complete(ctx, call)
		if err != nil {
			return err
		}
		if call.Wasted != nil {
			call.Wasted(reply.Usage)
		}
		text := withoutReasoning(reply.Text)
		var fault *Fault
		if err := read(text); corrected || !errors.As(err, &fault) || !fault.Correctable {
			return err
		}
		call.Messages = append(call.Messages,
			provider.Message{Role: provider.RoleAssistant, Text: cmp.Or(strings.TrimSpace(text), "(nothing)")},
			provider.Message{Role: provider.RoleUser, Text: "That reply cannot be used: " + fault.Problem + ". Send the whole JSON object again, corrected, and nothing else."})
	}
}

// A tag counts only at the edge of a line, where it cannot be inside a JSON string.
var reasoningTags = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?ism)^\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\z)|\A.*</think(?:ing)?>\s*$`)
})

// withoutReasoning drops what a provider has left in the text between think tags.
func withoutReasoning(text string) string { return reasoningTags().ReplaceAllString(text, "") }

// LastObject returns the last JSON object in text that is not inside another, or nil. It also returns nil if an
// object is begun after that one and never closed, since the reply's real answer was then cut off.
func LastObject(text string) json.RawMessage {
	var last json.RawMessage
	for {
		i := strings.IndexByte(text, '{')
		if i < 0 {
			return last
		}
		var object json.RawMessage
		err := json.NewDecoder(strings.NewReader(text[i:])).Decode(&object)
		var syntax *json.SyntaxError
		switch {
		case err == nil:
			last, text = object, text[i+len(object):]
		case !errors.As(err, &syntax):
			return nil
		default:
			if strings.HasPrefix(strings.TrimSpace(text[i+1:]), `"`) {
				last = nil
			}
			text = text[i+max(int(syntax.Offset)-1, 1):]
		}
	}
}
