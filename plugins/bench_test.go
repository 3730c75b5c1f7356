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

// BenchmarkHop is a round trip to a provider that does no work: with a conversation that is all new to it,
// and with one that differs from the last only at its end.
func BenchmarkHop(b *testing.B) {
	for _, c := range []struct {
		name                   string
		messages, size, change int
	}{
		{"least", 2, 0, 0}, {"100KB_new", 100, 1000, 0}, {"100KB_step", 100, 1000, 98},
		{"2000messages_1MB_new", 2000, 500, 0}, {"2000messages_1MB_step", 2000, 500, 1998},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := newPool(b, nil)
			req := &provider.Request{Model: "pid"}
			text := strings.Repeat("x", c.size)
			for range c.messages / 2 {
				req.Messages = append(req.Messages,
					provider.Message{Role: provider.RoleAssistant, Calls: []provider.Call{{ID: "call00001", Name: "edit", Arguments: text}}},
					provider.Message{Role: provider.RoleTool, CallID: "call00001", Text: text})
			}
			must(answer(p, "probe", req))
			b.ReportAllocs()
			for changed := &req.Messages[c.change]; b.Loop(); {
				changed.IsError = !changed.IsError
				must(answer(p, "probe", req))
			}
		})
	}
}
