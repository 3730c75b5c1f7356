// Package worker runs skills, in a process of its own that the host can kill. It knows nothing of where skills
// come from, and leaves it to the host to decide whether a call is allowed.
package worker

import (
	"encoding/json"
	"os"
	"sync"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

type worker struct {
	orders chan wire.Order
	// kept holds the scripts that stay loaded between invocations, by path.
	kept map[string]*script
	// threads are the skill's own and one for each pcall under way, innermost last.
	threads []*lua.LState
	// library is the place that called the library function now running, or nil.
	library atomic.Pointer[wire.Place]
	// exceeded is set once, when a limit is passed.
	exceeded atomic.Pointer[string]

	// mu guards the output and the fields below.
	mu      sync.Mutex
	out     *json.Encoder
	ticker  *time.Ticker
	running bool
	// began is the process's CPU time when the invocation began, and allowed what the invocation may add.
	began, allowed time.Duration
}

// Serve takes invocations from stdin until it closes, as it does when the host dies. The process must then exit:
// that is the only way to stop a script inside a library function, and so what ends the goroutines started here.
func Serve() error {
	if err := limitMemory(); err != nil {
		return err
	}
	// Setting t[n] fills the array part up to n. Indexes beyond this go to the hash part.
	lua.MaxArrayIndex = 1 << 22
	w := &worker{
		orders: make(chan wire.Order),
		kept:   map[string]*script{},
		out:    json.NewEncoder(os.Stdout),
		ticker: time.NewTicker(tick),
	}
	w.out.SetEscapeHTML(false)
	go w.watch()
	go func() {
		for order := range w.orders {
			w.doAll(order)
		}
	}()
	for in := json.NewDecoder(os.Stdin); ; {
		var order wire.Order
		if in.Decode(&order) != nil {
			return nil
		}
		w.orders <- order
	}
}

// report sends r. The watch rests from then on, so that waiting uses no CPU.
func (w *worker) report(r wire.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exceeded.Load() != nil {
		w.quit(w.place())
	}
	w.running = false
	w.ticker.Stop()
	_ = w.out.Encode(r) // If the host is gone, Serve is about to return.
}

// exchange sends r and waits for the host.
func (w *worker) exchange(r wire.Report) wire.Order {
	r.Place = w.place()
	w.report(r)
	order := <-w.orders
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = true
	w.ticker.Reset(tick)
	return order
}

// place returns the line of Lua that is running, if any. Only the goroutine that runs Lua may call it.
func (w *worker) place() wire.Place {
	for i := len(w.threads) - 1; i >= 0; i-- {
		for level := 0; ; level++ {
			frame, ok := w.threads[i].GetStack(level)
			if !ok {
				break
			}
			if _, err := w.threads[i].GetInfo("Sl", frame, lua.LNil); err == nil && frame.CurrentLine > 0 {
				return wire.Place{File: frame.Source, Line: frame.CurrentLine}
			}
		}
	}
	return wire.Place{}
}
