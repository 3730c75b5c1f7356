package llm

import (
	"cmp"
	"net/url"
	"slices"
	"sync"

	"github.com/qed/qed/host/internal/llm/catalog"
	"github.com/qed/qed/settings"
)

// knowledge is what the table says of a model, and what its answers and errors have shown. Zero is not known.
type knowledge struct {
	facts catalog.Facts
	// toldWindow is the window that the server has named, and provenWindow one that an overflow has shown.
	toldWindow, provenWindow int
	bytesPerToken            float64
	// reportsCost means that the server has priced a call, the latest of them at dollarsPerToken.
	reportsCost     bool
	dollarsPerToken float64
	// withheld holds the ids of the images that the model has refused. Each later image gets a try of its own,
	// since the cause may have been their number rather than the model.
	withheld *sync.Map
}

// largestUnasked bounds a window that the user has not set, because a larger context costs more at every step.
const largestUnasked = 200_000

const openRouterHost = "openrouter.ai"

// Window is the model's context window in tokens. A setting wins over the server's word and the table, but no
// setting makes a server take what it has refused.
func (c *Client) Window(model settings.Model) int {
	k := c.known(model)
	window := c.settings.Providers[model.Provider].ContextWindow
	if window == 0 && !c.settings.ContextWindowSet {
		window = min(cmp.Or(k.toldWindow, k.facts.Window), largestUnasked)
	}
	window = cmp.Or(window, c.settings.ContextWindow)
	return min(window, cmp.Or(k.provenWindow, window))
}

func (c *Client) known(model settings.Model) knowledge {
	return c.learn(model, func(*knowledge) {})
}

// learn changes what is known of model, and returns the result.
func (c *Client) learn(model settings.Model, change func(*knowledge)) knowledge {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.learned[model]
	if k == nil {
		k = &knowledge{facts: c.lookUp(model), bytesPerToken: usualBytesPerToken, withheld: &sync.Map{}}
		c.learned[model] = k
	}
	change(k)
	return *k
}

func (c *Client) lookUp(model settings.Model) catalog.Facts {
	// A model on the user's own machine may bear a hosted one's name, but has neither its window nor its price.
	if slices.Contains([]string{"ollama", "llamacpp", "replay"}, model.Provider) {
		return catalog.Facts{}
	}
	return catalog.Lookup(hostOf(model.Provider, c.settings.Providers[model.Provider]), model.Name)
}

func hostOf(name string, entry settings.Provider) string {
	if name == "openrouter" {
		return openRouterHost // It is still that behind a proxy.
	}
	u, err := url.Parse(entry.BaseURL)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// learnWindow takes a server's word. A new size means that the server was started anew, which voids what it refused before.
func (c *Client) learnWindow(model settings.Model, window int) {
	c.learn(model, func(k *knowledge) {
		if k.toldWindow != 0 && k.toldWindow != window {
			k.provenWindow = 0
		}
		k.toldWindow = window
	})
}
