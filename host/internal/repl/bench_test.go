package repl

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
	b.Run("unpaced", func(b *testing.B) { stream(b, 0) })
	b.Run("2000 a second", func(b *testing.B) { stream(b, time.Second/2000) })
}

// stream gives each run a session of its own, since a long conversation would be compacted.
func stream(b *testing.B, pace time.Duration) {
	p, model := served(b)
	var lag time.Duration
	for b.Loop() {
		b.StopTimer()
		s := p.start()
		s.Type("hi\r")
		<-model.asked
		b.StartTimer()
		began := time.Now()
		for i := range 10_000 {
			time.Sleep(time.Until(began.Add(time.Duration(i) * pace)))
			model.say <- fmt.Sprint(i%100, " ")
		}
		model.answer("finished")
		sent := time.Now()
		written(s, 0, "finished")
		lag += time.Since(sent)
		b.StopTimer()
		s.Kill()
		b.StartTimer()
	}
	b.ReportMetric(float64(lag.Milliseconds())/float64(b.N), "ms-behind")
}
