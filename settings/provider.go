package settings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"
)

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Efforts lists the values of model.reasoningEffort, from least to most.
func Efforts() []string { return slices.Clone(efforts) }

// keyCommand may be empty, so that a higher scope can take a lower one's command away.
var keyCommand = text{"a shell command that prints the key, on one line", func(s string) bool { return s == "" || isLine(s) }}

// A Price is what a model costs, in US dollars for a million tokens.
type Price struct {
	Input       float64 `json:"input"`
	CachedInput float64 `json:"cachedInput"`
	CacheWrite  float64 `json:"cacheWrite"`
	Output      float64 `json:"output"`
}

// priceList is an object that gives a Price to each model's name.
type priceList struct{}

const priceExample = `{"input": 2, "cachedInput": 0.2, "cacheWrite": 2.5, "output": 10}`

func (priceList) read(v hujson.Value) (any, error) {
	obj, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf(`must be an object such as {"MODEL": %s}; found %s`, priceExample, found(v))
	}
	prices := make(map[string]Price, len(obj.Members))
	for _, m := range obj.Members {
		model, _ := literal(m.Name, '"')
		price, err := readPrice(m.Value)
		if err != nil {
			return nil, fmt.Errorf("must give the model %.80q dollars for a million tokens, like %s; %w", model, priceExample, err)
		}
		prices[model] = price
	}
	return prices, nil
}

func readPrice(v hujson.Value) (Price, error) {
	const mostDollars = 1_000_000
	obj, ok := v.Value.(*hujson.Object)
	if !ok {
		return Price{}, fmt.Errorf("found %s", found(v))
	}
	given := map[string]float64{}
	for _, m := range obj.Members {
		name, _ := literal(m.Name, '"')
		if !slices.Contains([]string{"input", "cachedInput", "cacheWrite", "output"}, name) {
			return Price{}, fmt.Errorf("%.40q is none of those", name)
		}
		digits, isNumber := literal(m.Value, '0')
		dollars, err := strconv.ParseFloat(digits, 64)
		if !isNumber || err != nil || dollars < 0 || dollars > mostDollars {
			return Price{}, fmt.Errorf("%s must be a number from 0 to %d, and is %s", name, mostDollars, found(m.Value))
		}
		given[name] = dollars
	}
	input, hasInput := given["input"]
	output, hasOutput := given["output"]
	if !hasInput || !hasOutput {
		return Price{}, errors.New("input and output are required")
	}
	orInput := func(name string) float64 {
		if dollars, ok := given[name]; ok {
			return dollars
		}
		return input
	}
	return Price{Input: input, CachedInput: orInput("cachedInput"), CacheWrite: orInput("cacheWrite"), Output: output}, nil
}
