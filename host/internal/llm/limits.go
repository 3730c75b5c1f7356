package llm

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// limits are what a model's answers and errors have shown. Zero is not known.
type limits struct {
	window        int
	bytesPerToken float64
}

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

// Size is the bytes of text in a call.
func Size(call Call) int {
	n := len(call.System)
	for _, t := range call.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Parameters) + messageOverhead
	}
	for i := range call.Messages {
		m := &call.Messages[i]
		n += len(m.Text) + len(m.Reasoning) + messageOverhead
		for _, c := range m.Calls {
			n += len(c.Name) + len(c.Arguments) + messageOverhead
		}
	}
	return n
}

// denseSize is Size without what may rightly cost next to no tokens: reasoning, which most providers do not send
// back, and runs of one blank or punctuation mark.
func denseSize(call Call) int {
	n := Size(call)
	for _, m := range call.Messages {
		n -= len(m.Reasoning)
		for i := 1; i < len(m.Text); i++ {
			if b := m.Text[i]; b == m.Text[i-1] && strings.IndexByte(" \t\n-=_*#.", b) >= 0 {
				n--
			}
		}
	}
	return n
}

func (c *Client) limits(model settings.Model) limits {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.learned[model]
	return limits{
		window:        cmp.Or(l.window, c.settings.Providers[model.Provider].ContextWindow, c.settings.ContextWindow),
		bytesPerToken: cmp.Or(l.bytesPerToken, usualBytesPerToken),
	}
}

func (c *Client) learn(model settings.Model, l limits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.learned[model]
	c.learned[model] = limits{cmp.Or(l.window, old.window), cmp.Or(l.bytesPerToken, old.bytesPerToken)}
	c.answered.Store(true)
}

// Window is the model's context window in tokens.
func (c *Client) Window(model settings.Model) int { return c.limits(model).window }

// Room estimates the model's context window in bytes.
func (c *Client) Room(model settings.Model) int {
	l := c.limits(model)
	return int(float64(l.window) * l.bytesPerToken)
}

// Tokens estimates what the model makes of so many bytes.
func (c *Client) Tokens(model settings.Model, bytes int) int {
	return int(float64(bytes)/c.limits(model).bytesPerToken) + 1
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
	if counted < tellingTokens {
		c.learn(call.Model, limits{})
		return nil
	}
	ratio := float64(sent) / float64(counted)
	most := counted * impossibleBytesPerToken
	if (counted+windowSlack)%windowStep <= 2*windowSlack {
		most = counted * unlikelyBytesPerToken
	}
	if int64(sent) < most || int64(denseSize(call)) < most {
		c.learn(call.Model, limits{bytesPerToken: min(max(ratio, 1), usualBytesPerToken)})
		return nil
	}
	c.learn(call.Model, limits{window: int(counted)})
	message := fmt.Sprintf("%s read only %d tokens of about %d: the server truncates requests. Using that as its context window; raise it on the server if you can",
		call.Model, counted, c.Tokens(call.Model, sent))
	if call.Notice != nil {
		call.Notice(message + ".")
	}
	return &provider.Error{Kind: provider.ContextOverflow, Message: message, ContextWindow: int(counted)}
}

func (c *Client) learnFromError(call Call, sent int, err error) {
	var failure *provider.Error
	if !errors.As(err, &failure) {
		return
	}
	switch failure.Kind {
	case provider.Unreachable:
	case provider.ContextOverflow:
		l := c.limits(call.Model)
		if failure.ContextWindow > 0 {
			l.window = min(l.window, failure.ContextWindow)
			l.bytesPerToken = max(min(l.bytesPerToken, float64(sent)/float64(l.window)), 1)
		} else {
			l.window = min(l.window, max(c.Tokens(call.Model, sent)*3/4, tellingTokens))
		}
		c.learn(call.Model, l)
	default:
		c.learn(call.Model, limits{})
	}
}
