package worker

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/qed/qed/lua/internal/wire"
)

const (
	maxMemory = 256 << 20
	maxCPU    = 10 * time.Second
	// maxLoadCPU is lower because a start waits for each new skill to be described.
	maxLoadCPU = time.Second
	// maxText bounds a prompt, and anything else that is passed to the host.
	maxText = 8 << 20
	tick    = 5 * time.Millisecond
)

func limitMemory() error {
	// Garbage is collected before it can count against the skill.
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	return backstop()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// allow starts the watch over a stretch of work.
func (w *worker) allow(cpu time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running, w.began, w.allowed = true, cpuTime(), cpu
	w.ticker.Reset(tick)
}

// watch notices a passed limit. The interpreter then quits at its next instruction, where it knows the line.
// A library function or the compiler may never reach one, so watch quits for those.
func (w *worker) watch() {
	const patience = int(2 * time.Second / tick)
	memory := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	waited := 0
	for range w.ticker.C {
		metrics.Read(memory)
		w.mu.Lock()
		switch {
		case !w.running:
		case w.exceeded.Load() != nil:
			waited++
			if place := w.library.Load(); place != nil {
				w.quit(*place)
			} else if waited > patience {
				w.quit(wire.Place{})
			}
		case memory[0].Value.Uint64()+memory[1].Value.Uint64() > maxMemory:
			w.exceeded.Store(new(wire.OutOfMemory))
		case cpuTime()-w.began > w.allowed:
			reason := fmt.Sprintf("the skill went past its limit of %.0f s of CPU", w.allowed.Seconds())
			if w.allowed == maxLoadCPU {
				reason += " for loading"
			}
			w.exceeded.Store(&reason)
		}
		w.mu.Unlock()
	}
}

// quit reports the limit that was passed and exits, which no pcall can catch. The caller holds mu.
func (w *worker) quit(place wire.Place) {
	_ = w.out.Encode(wire.Report{Fault: &wire.Fault{Place: place, Reason: *w.exceeded.Load()}, Last: true})
	os.Exit(1)
}

// quitIfExceeded is for the goroutine that runs Lua.
func (w *worker) quitIfExceeded() {
	if w.exceeded.Load() != nil {
		w.mu.Lock()
		w.quit(w.place())
	}
}

// A hook gets control before each instruction, since that is when the interpreter asks its context for Done.
type hook struct {
	context.Context
	w *worker
}

func (h hook) Done() <-chan struct{} {
	h.w.quitIfExceeded()
	return nil
}
