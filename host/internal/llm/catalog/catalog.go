// Package catalog knows the context windows and list prices of hosted models, from a table that is built into qed.
// The table is searched where it lies, so it costs no time at the start and no memory. The package contacts nothing.
package catalog

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/settings"
)

// To bring the table up to date, name a newer release here and run go generate.
//go:generate go run ./generate v0.52.86 models.txt

//go:embed models.txt
var table string

// Facts are what the table says of a model. The zero value is that of a model which it lacks.
type Facts struct {
	// Window is the context window, and MaxOutput a limit on one answer that the model accepts. Both are in tokens.
	Window, MaxOutput int
	// TextOnly means that the model takes no images.
	TextOnly bool
	// Price is nil if the table has none.
	Price *settings.Price
}

// makers are the hosts of those who make the models. A gateway of which nothing is known is taken to pass calls on to them.
var makers = []string{
	"api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "api.deepseek.com", "api.x.ai",
	"api.moonshot.ai", "api.z.ai", "api.minimax.io", "dashscope-intl.aliyuncs.com",
}

// Lookup finds a model as the server at host offers it, or else as its maker does.
func Lookup(host, model string) Facts {
	if facts := find(host, model); facts.Window > 0 {
		return facts
	}
	// Gateways put the maker before the name, as in anthropic/NAME.
	model = model[strings.LastIndexByte(model, '/')+1:]
	for _, maker := range makers {
		if facts := find(maker, model); facts.Window > 0 {
			return facts
		}
	}
	return Facts{}
}

// find takes a model and its dated snapshots for the same, if the table has only one of them.
func find(host, model string) Facts {
	_, rows, _ := strings.Cut(table, "@"+host+"\n")
	rows, _, _ = strings.Cut(rows, "@")
	var similar Facts
	for row := range strings.Lines(rows) {
		switch name, values, _ := strings.Cut(row, " "); {
		case name == model:
			return parse(values)
		case isSnapshot(name, model), isSnapshot(model, name):
			similar = parse(values)
		}
	}
	return similar
}

func isSnapshot(name, of string) bool {
	date, ok := strings.CutPrefix(name, of)
	if !ok {
		return false
	}
	_, err := time.Parse("20060102", strings.ReplaceAll(date, "-", ""))
	return err == nil
}

func parse(values string) (facts Facts) {
	var p settings.Price
	// A row that ends early has no price.
	if _, err := fmt.Sscan(values, &facts.Window, &facts.MaxOutput, &facts.TextOnly, &p.Input, &p.CachedInput, &p.CacheWrite, &p.Output); err == nil {
		facts.Price = &p
	}
	return facts
}
