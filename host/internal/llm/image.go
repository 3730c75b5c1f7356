package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qed/qed/plugins/provider"
)

const (
	// pixelsPerToken is Anthropic's figure. Most other models make fewer tokens of an image.
	pixelsPerToken = 750

	withheldNote = "\n[An image was left out here, because it could not be sent to you. Say so, and do not guess what it shows.]"
)

// imageSize is how many bytes of text would take as much of the context as the images do.
func imageSize(images []provider.Image) (n int) {
	for _, image := range images {
		n += image.Width*image.Height/pixelsPerToken*usualBytesPerToken + messageOverhead
	}
	return n
}

func hasImages(m provider.Message) bool { return len(m.Images) > 0 }

// Visible is the call with a note in place of each image that its model has refused.
func (c *Client) Visible(call Call) Call {
	if !slices.ContainsFunc(call.Messages, hasImages) {
		return call
	}
	call.Messages = slices.Clone(call.Messages)
	for i := range call.Messages {
		m := &call.Messages[i]
		images := m.Images
		m.Images = nil
		for _, image := range images {
			if _, withheld := c.known(call.Model).withheld.Load(image.ID); withheld {
				m.Text += withheldNote
			} else {
				m.Images = append(m.Images, image)
			}
		}
	}
	return call
}

// attempt goes on without the images if they cannot be sent, and tells both the user and the model.
// To fail instead would fail every later step too, as the images stay in the conversation.
func (c *Client) attempt(ctx context.Context, call Call) (Reply, error) {
	call = c.Visible(call)
	if !slices.ContainsFunc(call.Messages, hasImages) {
		return c.attemptAsIs(ctx, call)
	}
	why := "It reads only text."
	if !c.known(call.Model).facts.TextOnly {
		reply, err := c.attemptAsIs(ctx, call)
		if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Kind != provider.ImagesRefused {
			return reply, err
		}
		why = err.Error()
	}
	for _, m := range call.Messages {
		for _, image := range m.Images {
			c.known(call.Model).withheld.Store(image.ID, true)
		}
	}
	if call.Notice != nil {
		call.Notice(fmt.Sprintf("%s goes on without the images, and has been told so. %s /model chooses another.", call.Model, why))
	}
	return c.attemptAsIs(ctx, c.Visible(call))
}
