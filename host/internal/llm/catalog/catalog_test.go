package catalog

import (
	"reflect"
	"strings"
	"testing"
)

func TestAModelIsFoundUnderItsOtherNames(t *testing.T) {
	for _, c := range []struct{ host, name, maker, listed string }{
		{"llm.example.com", "gpt-5", "api.openai.com", "gpt-5"},
		{"llm.example.com", "openai/gpt-5", "api.openai.com", "gpt-5"},
		{"api.openai.com", "gpt-5-2025-08-07", "api.openai.com", "gpt-5"},
		{"api.anthropic.com", "claude-haiku-4-5", "api.anthropic.com", "claude-haiku-4-5-20251001"},
	} {
		if got, want := Lookup(c.host, c.name), find(c.maker, c.listed); want.Price == nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s at %s: got %+v, want %+v", c.name, c.host, got, want)
		}
	}
	if Lookup("", "gpt-5").TextOnly || !Lookup("", "deepseek-v4-pro").TextOnly {
		t.Error("the models that take images are not told from the others")
	}
	for _, unknown := range []string{"", "gpt", "gpt-5-mine", "qwen3:8b", "@api.openai.com"} {
		if got := Lookup("api.openai.com", unknown); got != (Facts{}) {
			t.Errorf("%q: got %+v", unknown, got)
		}
	}
}

func TestEveryRowIsSoundAndEveryMakerIsListed(t *testing.T) {
	for row := range strings.Lines(table) {
		if _, values, _ := strings.Cut(row, " "); row[0] != '#' && row[0] != '@' {
			facts := parse(values)
			if p := facts.Price; facts.Window <= 0 || p != nil && (p.CachedInput > p.Input || p.CacheWrite < p.Input || p.Output <= 0) {
				t.Errorf("unsound: %s", row)
			}
		}
	}
	for _, maker := range makers {
		if strings.Count(table, "\n@"+maker+"\n") != 1 {
			t.Errorf("%s is not listed exactly once", maker)
		}
	}
}

// This is the slowest lookup, since it reads the rows of every maker.
func BenchmarkLookupOfAnUnknownModel(b *testing.B) {
	for b.Loop() {
		Lookup("llm.example.com", "unknown")
	}
}
