package gate

import (
	"context"
	"sync"

	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// maxBatch bounds the calls that run at once, and so the requests that subagents make of a server at once.
const maxBatch = 8

func (c Caller) overlapOf(call provider.Call) tool.Overlap {
	t, _ := c.Find(call.Name) // A call of an unknown tool is made alone.
	return t.Overlap
}

// batch returns the calls at the front of a step that are made together: reads in a row, or subagents in a row with
// any reads among them, or else one call. So no call overtakes an edit or a command that the model put before it.
func (c Caller) batch(calls []provider.Call) []provider.Call {
	first := c.overlapOf(calls[0])
	n, atOnce := 1, 1
	for ; first != tool.Alone && n < len(calls) && atOnce < maxBatch; n++ {
		overlap := c.overlapOf(calls[n])
		if overlap == first {
			atOnce++
		} else if overlap != tool.Reads {
			break
		}
	}
	return calls[:n]
}

// callBatch is Call for the next batch of a step's calls. It records their results in the order of the calls,
// whichever ends first.
func (c Caller) callBatch(ctx context.Context, calls []provider.Call) (results []Result, err error) {
	calls = c.batch(calls)
	var running sync.WaitGroup
	defer running.Wait()
	// Once a result cannot be recorded, no other work may go on.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The first call runs on this goroutine. So does a read that follows a subagent, once that has ended,
	// since it must show what the subagent has written.
	finish := make([]func() Result, len(calls))
	for i, call := range calls {
		switch {
		case i == 0:
			finish[i] = c.begin(ctx, call)
		case c.overlapOf(call) == c.overlapOf(calls[0]):
			finish[i] = sync.OnceValue(c.begin(ctx, call))
			running.Go(func() { finish[i]() })
		default:
			finish[i] = func() Result { return c.begin(ctx, call)() }
		}
	}
	for i, call := range calls {
		// After a failure the rest is still gone through, so that every call that was shown is shown to end.
		result, unrecorded := c.end(ctx, call, finish[i]())
		if unrecorded != nil && err == nil {
			err = unrecorded
			cancel()
		}
		results = append(results, result)
	}
	return results, err
}
