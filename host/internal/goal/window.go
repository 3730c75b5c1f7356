package goal

import (
	"fmt"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

const msPerMinute = int64(time.Minute / time.Millisecond)

// A Meter is an amount used and its window.
type Meter struct {
	Used int64 `json:"used"`
	// Limit is zero when there is no window.
	Limit int64 `json:"limit,omitempty"`
	// Size is what the window renews by if an option set it, and zero if the settings did.
	Size int64 `json:"size,omitempty"`
}

// Limits are sizes of windows: -1 is none, and zero is not given. Cost is in billionths of a US dollar.
type Limits struct{ Tokens, Turns, Minutes, Cost int64 }

func (m Meter) spent() bool { return m.Limit > 0 && m.Used >= m.Limit }

// grant opens a window on top of what was used if an option asks for one, or if it is due.
func (m *Meter) grant(option, setting int64, due bool) {
	if option == 0 && !due {
		return
	}
	if option != 0 {
		m.Size = max(option, 0)
		setting = option
	}
	switch {
	case m.Size > 0:
		m.Limit = m.Used + m.Size
	case setting > 0:
		m.Limit = m.Used + setting
	default:
		m.Limit = 0
	}
}

// grant arms every window of a new Goal, or renews the spent ones.
func (g *Goal) grant(options, settings Limits, all bool) {
	due := all || g.tokensSpent()
	g.Tokens.grant(options.Tokens, settings.Tokens, due)
	g.SideTokens.grant(options.Tokens, settings.Tokens, due)
	g.Turns.grant(options.Turns, settings.Turns, all || g.Turns.spent())
	g.Time.grant(options.Minutes*msPerMinute, settings.Minutes*msPerMinute, all || g.Time.spent())
	g.Money.grant(options.Cost, settings.Cost, all || g.Money.spent())
	g.WoundDown, g.Unmetered = false, false
}

func (g *Goal) tokensSpent() bool { return g.Tokens.spent() || g.SideTokens.spent() }

func (g *Goal) moneySpent() bool { return g.Money.spent() || g.Unmetered }

// moneyOverrun reports whether the cost is past its limit by a tenth of the window, which is all that a hand-over may add.
func (g *Goal) moneyOverrun() bool {
	return g.Unmetered || g.Money.spent() && g.Money.Used-g.Money.Limit >= g.Money.Size/10
}

// Spent names the first window that is used up, or returns "".
func (g *Goal) Spent() (kind LimitKind, reason string) {
	switch {
	case g.Tokens.spent():
		return TokenBudget, fmt.Sprintf("The token budget is spent (%s).", g.Tokens.format(plain.Count))
	case g.SideTokens.spent():
		return TokenBudget, fmt.Sprintf("Subagents, verifier and checkpointer have spent the token budget (%s).", g.SideTokens.format(plain.Count))
	case g.Money.spent():
		return CostBudget, fmt.Sprintf("The cost budget is spent (%s).", g.CostWindow())
	case g.Unmetered:
		return CostBudget, "A model call had no price, so the cost budget cannot be kept to. Give the model one in providers.NAME.prices, or resume with --max-cost -1."
	case g.Turns.spent():
		return TurnBudget, fmt.Sprintf("The turn budget is spent (%s).", g.Turns.format(number))
	case g.Time.spent():
		return TimeBudget, fmt.Sprintf("The time budget is spent (%s).", g.Time.format(span))
	}
	return "", ""
}

// Charged returns g with a bill added. A bill for another Goal changes nothing.
func (g *Goal) Charged(b Billed) *Goal {
	if g == nil || g.ID != b.Goal {
		return g
	}
	next := *g
	if b.SideCall {
		next.SideTokens.Used += b.Tokens
	} else {
		next.Tokens.Used += b.Tokens
	}
	next.Money.Used += b.Cost.Nanos
	next.CostEstimated = g.CostEstimated || b.Cost.Estimated
	switch {
	case !b.Cost.Incomplete:
		next.PricedTokens += b.Tokens
	case g.Money.Limit > 0:
		// There is no turn to hand over in either, since nobody could say what it cost.
		next.Unmetered, next.WoundDown = true, true
	}
	return &next
}
