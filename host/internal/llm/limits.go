package llm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

const (
	usualBytesPerToken = 4
	// No tokenizer packs ordinary text this tightly, so a count that implies it is of a truncated request.
	impossibleBytesPerToken = 12
	// Prose seldom packs this tightly, and seldom by chance to the size of a context window.
	unlikelyBytesPerToken = 5
	// Windows are multiples of windowStep, and a server that cuts a request to one is off by at most windowSlack.
	windowStep, windowSlack = 1024, 4
	// Smaller counts say little: they are mostly template, or a placeholder from a proxy.
	tellingTokens = 1500

	messageOverhead = 16
)

// Size is the bytes of text in a call, with an allowance for its images.
func Size(call Call) int {
	n := len(call.System)
	for _, t := range call.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Parameters) + messageOverhead
	}
	for i := range call.Messages {
		m := &call.Messages[i]
		n += len(m.Text) + len(m.Reasoning) + imageSize(m.Images) + messageOverhead
		for _, c := range m.Calls {
			n += len(c.Name) + len(c.Arguments) + messageOverhead
		}
	}
	return n
}

// denseSize is Size without what may rightly cost next to no tokens: reasoning, which most providers do not send
// back, images, and runs of one blank or punctuation mark.
func denseSize(call Call) int {
	n := Size(call)
	for _, m := range call.Messages {
		n -= len(m.Reasoning) + imageSize(m.Images)
		for i := 1; i < len(m.Text); i++ {
			if b := m.Text[i]; b == m.Text[i-1] && strings.IndexByte(" \t\n-=_*#.", b) >= 0 {
				n--
			}
		}
	}
	return n
}

// Room estimates the model's context window in bytes.
func (c *Client) Room(model settings.Model) int {
	return int(float64(c.Window(model)) * c.known(model).bytesPerToken)
}

// Tokens estimates what the model makes of so many bytes.
func (c *Client) Tokens(model settings.Model, bytes int) int {
	return int(float64(bytes)/c.known(model).bytesPerToken) + 1
}

func (c *Client) fillUsage(u *provider.Usage, call Call, sent, received int) {
	if u.Input == 0 {
		u.Input = int64(c.Tokens(call.Model, sent))
	}
	if u.Output == 0 && received > 0 {
		u.Output = int64(c.Tokens(call.Model, received))
	}
}

// learnFromAnswer returns an overflow if the server dropped part of the request without saying so.
func (c *Client) learnFromAnswer(call Call, sent int, counted int64) error {
	c.answered.Store(true)
	if counted < tellingTokens {
		return nil
	}
	ratio := float64(sent) / float64(counted)
	most := counted * impossibleBytesPerToken
	if (counted+windowSlack)%windowStep <= 2*windowSlack {
		most = counted * unlikelyBytesPerToken
	}
	if int64(sent) < most || int64(denseSize(call)) < most {
		c.learn(call.Model, func(k *knowledge) { k.bytesPerToken = min(max(ratio, 1), usualBytesPerToken) })
		return nil
	}
	c.learn(call.Model, func(k *knowledge) { k.provenWindow = int(counted) })
	message := fmt.Sprintf("%s read only %d tokens of about %d: the server truncates requests. Using that as its context window; raise it on the server if you can",
		call.Model, counted, c.Tokens(call.Model, sent))
	if call.Notice != nil {
		call.Notice(message + ".")
	}
	return &provider.Error{Kind: provider.ContextOverflow, Message: message, ContextWindow: int(counted)}
}

func (c *Client) learnFromError(call Call, sent int, err error) {
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || failure.Kind == provider.Unreachable {
		return
	}
	c.answered.Store(true)
	if failure.Kind != provider.ContextOverflow {
		return
	}
	window := c.Window(call.Model)
	if failure.ContextWindow <= 0 {
		window = min(window, max(c.Tokens(call.Model, sent)*3/4, tellingTokens))
		c.learn(call.Model, func(k *knowledge) { k.provenWindow = window })
		return
	}
	window = min(window, failure.ContextWindow)
	c.learn(call.Model, func(k *knowledge) {
		// The request was more tokens than the window, which bounds the size of one.
		k.provenWindow, k.bytesPerToken = window, max(min(k.bytesPerToken, float64(sent)/float64(window)), 1)
	})
}
