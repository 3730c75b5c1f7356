package plugins

import (
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// BenchmarkStart runs from launch to the first answer, and reports closing apart.
func BenchmarkStart(b *testing.B) {
	newPool(b, nil)
	var closing time.Duration
	for b.Loop() {
		p := NewPool(&settings.Settings{})
		must(p.Models(b.Context(), "replay"))
		b.StopTimer()
		start := time.Now()
		p.Close()
		closing += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(closing)/float64(b.N), "close-ns/op")
}

// BenchmarkHop is a round trip to a provider that does no work, with the collector set as for a bundled one.
func BenchmarkHop(b *testing.B) {
	for _, c := range []struct {
		name           string
		messages, size int
	}{{"empty", 0, 0}, {"100KB", 100, 1000}, {"2000messages_1MB", 2000, 500}} {
		b.Run(c.name, func(b *testing.B) {
			p := newPool(b, map[string]settings.Provider{"probe": {Env: map[string]string{"GOGC": "200"}}})
			req := &provider.Request{Model: "pid"}
			text := strings.Repeat("x", c.size)
			for range c.messages / 2 {
				req.Messages = append(req.Messages,
					provider.Message{Role: provider.RoleAssistant, Calls: []provider.Call{{ID: "call00001", Name: "edit", Arguments: text}}},
					provider.Message{Role: provider.RoleTool, CallID: "call00001", Text: text})
			}
			must(answer(p, "probe", req))
			b.ReportAllocs()
			for b.Loop() {
				must(answer(p, "probe", req))
			}
		})
	}
}
