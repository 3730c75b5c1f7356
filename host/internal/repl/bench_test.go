package repl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/repl/ptytest"
)

// written waits on the raw output, since reading the emulator's screen would cost more than qed does.
func written(s *ptytest.Screen, from int, text string) {
	s.Until(text, func() bool { return strings.Contains(s.Raw()[from:], text) })
}

func BenchmarkPromptAppears(b *testing.B) {
	p := scripted(b, `"worker": []`)
	for b.Loop() {
		s := p.launch("--trust")
		written(s, 0, "\r> ")
		b.StopTimer()
		s.Kill()
		b.StartTimer()
	}
}

func BenchmarkEscStopsAStream(b *testing.B) {
	p, model := served(b)
	s := p.start()
	for b.Loop() {
		b.StopTimer()
		from := len(s.Raw())
		s.Type("hi\r")
		<-model.asked
		model.say <- "streaming"
		written(s, from, "streaming")
		b.StartTimer()
		s.Type("\x1b")
		written(s, from, "Interrupted.")
	}
}

func BenchmarkTenThousandTokens(b *testing.B) {
	p, model := served(b)
	s := p.start()
	for b.Loop() {
		from := len(s.Raw())
		s.Type("hi\r")
		<-model.asked
		for i := range 10_000 {
			model.say <- fmt.Sprint(i%100, " ")
		}
		model.answer("finished")
		written(s, from, "finished")
	}
}
