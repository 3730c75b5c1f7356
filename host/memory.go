package host

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A Goal spends nearly all of its time waiting for a model or a command, and a batch may hold twenty that do.
// Go's runtime would keep several megabytes of garbage in each of their processes for minutes.
const (
	trimInterval = time.Second
	// A process that allocates less than quietBytes in an interval is waiting.
	quietBytes = 64 << 10
	// worthTrimming is how much must have been allocated since the last trim. Less would not pay for the collector's own tables.
	worthTrimming = 3 << 20
)

// Most of what a step allocates is garbage by the next, so collecting sooner than Go's default costs little time
// and lowers the peak of a large edit by a tenth. Start-up collects later instead: at the default, a collection
// comes just before the first request, and delays it by 2 ms.
const (
	gcPercent        = 40
	startUpGCPercent = 200
	startUpTime      = 100 * time.Millisecond
)

// collectSooner leaves the collector alone if the user has set GOGC.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(startUpGCPercent)
		time.AfterFunc(startUpTime, func() { debug.SetGCPercent(gcPercent) })
	}
}

// trimWhileWaiting gives unused memory back to the system whenever the process has gone quiet. It ends with the process.
func trimWhileWaiting() {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastLook, atLastTrim uint64
	for range time.Tick(trimInterval) {
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atLastLook < quietBytes && now-atLastTrim > worthTrimming {
			// The first collection only moves what pools hold to where the second frees it.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
			atLastTrim = now
		}
		atLastLook = now
	}
}
