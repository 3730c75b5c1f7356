package settings

import (
	"testing"
	"time"
)

func TestAMissingCachePriceIsTheInputPrice(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"providers": {"openai": {"prices": {
		"gpt-4.1": {"input": 2, "output": 8}, // a name with a dot stays whole
		"b": {"input": 2, "cachedInput": 0, "cacheWrite": 2.5, "output": 1e1},
	}}}}`)
	m.same(m.load().Providers["openai"].Prices, map[string]Price{"gpt-4.1": {2, 2, 2, 8}, "b": {2, 0, 2.5, 10}})
}

func TestABadPriceIsRefusedWithItsCause(t *testing.T) {
	for prices, cause := range map[string]string{
		`[]`:                                    "found a list",
		`{"input": 2, "output": 8}`:             `the model "input"`,
		`{"m": {"input": 2}}`:                   "input and output are required",
		`{"m": {"input": "$2", "output": 8}}`:   "input must be a number",
		`{"m": {"input": 2, "output": -8}}`:     "output must be a number",
		`{"m": {"input": 2, "cached_input":1}}`: `"cached_input" is none of those`,
	} {
		m := newMachine(t)
		m.write(m.user, `{"providers": {"openai": {"prices": `+prices+`}}}`)
		m.refuses(Options{}, "providers.openai.prices", cause)
	}
}

func TestTheVerifierMayBeSilentForAsLongAsTheWorker(t *testing.T) {
	for file, want := range map[string]time.Duration{
		`{"model.silenceSeconds": 5}`:                                       10 * time.Minute,
		`{"model.silenceSeconds": 3600}`:                                    time.Hour,
		`{"model.silenceSeconds": 3600, "goals.verifierTimeoutSeconds": 1}`: time.Second,
	} {
		m := newMachine(t)
		m.write(m.user, file)
		m.same(m.load().VerifierTimeout, want)
	}
}

func TestTheListSaysWhatAnUnsetModelKeyComesTo(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"model.silenceSeconds": 900}`)
	shown := map[string]string{}
	for _, entry := range m.load().List() {
		shown[entry.Key] = entry.Value
	}
	m.same(row{shown[keyEffort], shown[keyWindow], shown[keyVerifierSilence]}, row{"(the server's)", "(the model's own, else 128000)", "900"})
	m.same(shown["goals.notify"], "(none)")
}
