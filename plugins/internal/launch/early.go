package launch

import (
	"context"
	"sync/atomic"
)

// early is a plugin that was started before qed knew which one it needs.
var early atomic.Pointer[Process]

// StartEarly starts a bundled plugin, which [Prepare] hands out if it is asked for the very same command.
// A failure is not reported, since the usual launch will meet it too.
func StartEarly(plugin string) {
	c, err := Bundled(plugin, nil)
	if err != nil {
		return
	}
	p, err := Prepare(c)
	if err != nil {
		return
	}
	p.AddEnv(CookieName + "=" + CookieValue)
	if err := p.Start(context.Background()); err != nil {
		p.RemoveSocket()
		return
	}
	early.Store(p)
}

// StopEarly ends the plugin that was started early, unless it has been put to use.
func StopEarly() {
	if p := early.Swap(nil); p != nil {
		p.discard()
	}
}

func (p *Process) discard() {
	// It has done no work, so there is no reason to wait until it notices that its input has ended.
	_ = p.process.Kill()
	_ = p.Wait(context.Background())
	p.RemoveSocket()
}
