package llm

import (
	"fmt"
	"math"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// mostCallDollars is far above any real call. A server that reports more is not believed.
const mostCallDollars = 100_000

// sound puts right what a plugin reported, so that no sum of it can go down or overflow.
func sound(u provider.Usage) provider.Usage {
	u.Input, u.Output, u.Cached, u.CacheWritten = max(u.Input, 0), max(u.Output, 0), max(u.Cached, 0), max(u.CacheWritten, 0)
	if !u.HasCost || math.IsNaN(u.CostUSD) || u.CostUSD < 0 || u.CostUSD > mostCallDollars {
		u.CostUSD, u.HasCost, u.CostEstimated = 0, false, false
	}
	return u
}

// price gives u the cost that the server reported, or else one from the user's prices, or else an estimate.
func (c *Client) price(model settings.Model, u provider.Usage) provider.Usage {
	tokens := float64(u.Input + u.Output)
	if tokens == 0 {
		return u
	}
	k := c.known(model)
	if u.HasCost {
		c.learn(model, func(k *knowledge) { k.reportsCost, k.dollarsPerToken = true, u.CostUSD/tokens })
	}
	switch price, listed := c.settings.Providers[model.Provider].Prices[model.Name]; {
	case u.HasCost && (!u.CostEstimated || !listed):
	case listed:
		u.CostUSD, u.HasCost, u.CostEstimated = costAt(price, u), true, false
	case k.facts.Price != nil:
		u.CostUSD, u.HasCost, u.CostEstimated = costAt(*k.facts.Price, u), true, true
	case k.reportsCost:
		// The report comes last, so an answer that broke off has none.
		u.CostUSD, u.HasCost, u.CostEstimated = k.dollarsPerToken*tokens, true, true
	}
	return u
}

func costAt(price settings.Price, u provider.Usage) float64 {
	plain := max(u.Input-u.Cached-u.CacheWritten, 0)
	perMillion := float64(plain)*price.Input + float64(u.Cached)*price.CachedInput +
		float64(u.CacheWritten)*price.CacheWrite + float64(u.Output)*price.Output
	return perMillion / 1e6
}

// NeedPrice returns an error that names the setting to give, unless the model's calls can be priced.
func (c *Client) NeedPrice(model settings.Model) error {
	entry := c.settings.Providers[model.Provider]
	_, listed := entry.Prices[model.Name]
	// OpenRouter reports the cost of every call.
	if k := c.known(model); listed || k.facts.Price != nil || k.reportsCost || hostOf(model.Provider, entry) == openRouterHost {
		return nil
	}
	return fmt.Errorf("--max-cost needs the price of %s. Give it in providers.%s.prices in your settings, in dollars for a million tokens: "+
		`{%q: {"input": 2, "output": 10}}`, model, model.Provider, model.Name)
}
