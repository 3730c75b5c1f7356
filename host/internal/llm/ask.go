package llm

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/plugins/reply"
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
		answer, err := c.Complete(ctx, call)
		if err != nil {
			return err
		}
		if call.Wasted != nil {
			call.Wasted(answer.Usage)
		}
		text := reply.WithoutReasoning(answer.Text)
		if call.Whole && answer.CutOff {
			err = &Fault{Problem: "it was cut off at the limit on its tokens, so be briefer", Correctable: true}
		} else {
			err = read(text)
		}
		var fault *Fault
		if corrected || !errors.As(err, &fault) || !fault.Correctable {
			return err
		}
		call.Messages = append(call.Messages,
			provider.Message{Role: provider.RoleAssistant, Text: cmp.Or(strings.TrimSpace(text), "(nothing)")},
			provider.Message{Role: provider.RoleUser, Text: Correction(fault.Problem)})
	}
}

// Correction asks a model to mend its structured reply.
func Correction(problem string) string {
	return "That reply cannot be used: " + problem + ". Send the whole JSON object again, corrected, and nothing else."
}
