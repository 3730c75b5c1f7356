package goal

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Money is counted in billionths of a US dollar, so that sums are exact and one cheap token still counts.
const nanosPerDollar = 1_000_000_000

// A Cost is what some model calls cost together. The zero value is that of no calls.
type Cost struct {
	// Nanos is the sum of the calls that have a price, in billionths of a US dollar.
	Nanos int64
	// Estimated means that some price came from qed's table, and neither from the server nor from the user.
	Estimated bool
	// Incomplete means that some call has no price.
	Incomplete bool
}

// CostOf is the cost of one call, whose price is nil if it has none.
func CostOf(dollars *float64, estimated bool) Cost {
	if dollars == nil {
		return Cost{Incomplete: true}
	}
	return Cost{Nanos: int64(math.Round(*dollars * nanosPerDollar)), Estimated: estimated}
}

// Plus adds two costs.
func (c Cost) Plus(more Cost) Cost {
	return Cost{c.Nanos + more.Nanos, c.Estimated || more.Estimated, c.Incomplete || more.Incomplete}
}

// USD is the cost for programs. It is nil unless every call has a price, so that nobody takes a part for the whole.
func (c Cost) USD() *float64 {
	if c.Incomplete {
		return nil
	}
	return new(float64(c.Nanos) / nanosPerDollar)
}

// String is the cost for people, such as "$0.42", "~$0.42" for an estimate, or "at least $0.42".
// It is empty if nothing is known.
func (c Cost) String() string {
	amount := dollars(c.Nanos)
	if c.Estimated {
		amount = "~" + amount
	}
	switch {
	case c.Incomplete && c.Nanos == 0:
		return ""
	case c.Incomplete:
		return "at least " + amount
	}
	return amount
}

// Explained is String with its marks put into words.
func (c Cost) Explained() string {
	const setting = "providers.NAME.prices"
	switch {
	case c.String() == "":
		return "unknown; " + setting + " gives a model its price"
	case c.Incomplete:
		return c.String() + "; some calls have no price in " + setting
	case c.Estimated:
		return c.String() + ", estimated from list prices; " + setting + " makes it exact"
	}
	return c.String()
}

// dollars shows cents, and below one cent as many digits as keep the amount from reading as nothing.
func dollars(nanos int64) string {
	amount, digits := float64(nanos)/nanosPerDollar, 2
	if 0 < amount && amount < 0.01 {
		digits = 1 - int(math.Floor(math.Log10(amount)))
	}
	return "$" + strconv.FormatFloat(amount, 'f', digits, 64)
}

// Cost is what the Goal's calls have cost, side calls included.
func (g *Goal) Cost() Cost {
	// Counting the priced tokens also covers a Goal that was begun by a version of qed that knew no prices.
	return Cost{Nanos: g.Money.Used, Estimated: g.CostEstimated, Incomplete: g.PricedTokens < g.Tokens.Used+g.SideTokens.Used}
}

// CostWindow is the cost and its window. It is empty if neither is known.
func (g *Goal) CostWindow() string {
	cost := g.Cost().String()
	switch {
	case g.Money.Limit > 0 && cost == "":
		return "?/" + dollars(g.Money.Limit)
	case g.Money.Limit > 0:
		return cost + "/" + dollars(g.Money.Limit)
	case g.PricedTokens == 0:
		return ""
	}
	return cost
}

// CostInWords is the cost and its window, with the marks explained. It is empty if no cost is known.
func (g *Goal) CostInWords() string {
	switch {
	case g.PricedTokens == 0:
		return ""
	case g.Money.Limit > 0:
		return g.Cost().Explained() + "; the limit is " + dollars(g.Money.Limit)
	}
	return g.Cost().Explained()
}

// NeedsPrices reports whether the Goal has a cost window once it is set or resumed with the given options.
// g is nil for a new Goal.
func (g *Goal) NeedsPrices(options Limits) bool {
	return options.Cost > 0 || options.Cost == 0 && g != nil && g.Money.Limit > 0
}

// takeDollars reads an amount as people write one, with or without its sign.
func takeDollars(into *int64, value string) error {
	const mostDollars = 1_000_000
	if value == "-1" {
		*into = -1
		return nil
	}
	nanos := scaled(strings.TrimPrefix(value, "$"), nanosPerDollar)
	if nanos != nil && nanos.Sign() > 0 && nanos.Cmp(big.NewInt(mostDollars*nanosPerDollar)) <= 0 {
		*into = nanos.Int64()
		return nil
	}
	return fmt.Errorf("takes US dollars above 0 and up to %d, such as 5 or 0.50, or -1 for no limit, not %.80q", mostDollars, value)
}

// dollarsTyped is the text that takeDollars reads as nanos.
func dollarsTyped(nanos int64) string {
	if nanos < 0 {
		return "-1"
	}
	return strconv.FormatFloat(float64(nanos)/nanosPerDollar, 'f', -1, 64)
}
