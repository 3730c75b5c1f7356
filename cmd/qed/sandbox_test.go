package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// condition gives scripts [landlock], [npm], [python3] and [gradle]. In CI on Linux all hold, so that a lack fails the script.
func condition(name string) (bool, error) {
	required := os.Getenv("CI") != "" && runtime.GOOS == "linux"
	switch name {
	case "landlock":
		version, err := ll.LandlockGetABIVersion()
		return required || err == nil && version >= 4, nil
	case "npm", "python3", "gradle":
		_, err := exec.LookPath(name)
		return required || err == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// BenchmarkSandboxStep compares the median time from one request to the next, in a turn of 200 echo commands.
// The model answers at once, and the writable folders are the default ones.
func BenchmarkSandboxStep(b *testing.B) {
	if ok, _ := condition("landlock"); !ok {
		b.Skip("this needs Landlock")
	}
	steps := map[string][]time.Duration{}
	for b.Loop() {
		for _, mode := range []string{"yolo", "sandbox"} {
			steps[mode] = append(steps[mode], timeSteps(b, mode)...)
		}
	}
	median := func(mode string) float64 {
		slices.Sort(steps[mode])
		return steps[mode][len(steps[mode])/2].Seconds() * 1000
	}
	b.ReportMetric(median("yolo"), "yolo-ms")
	b.ReportMetric(median("sandbox"), "sandbox-ms")
	b.ReportMetric(median("sandbox")/median("yolo"), "sandbox/yolo")
}

func timeSteps(b *testing.B, mode string) (steps []time.Duration) {
	b.Helper()
	const calls = 200
	var requests []time.Time
	m := newMachine(b)
	m.respond(func(mock.Kind, []byte) delta {
		requests = append(requests, time.Now())
		n := len(requests)
		if n > calls {
			return says("Done.")
		}
		return callsTool(n, "run_shell_command", map[string]any{"command": fmt.Sprint("echo ", n)})
	})
	m.run(0, "--approval-mode", mode, "-p", "Count.")
	if ran := bytes.Count(m.sessionFile(), []byte(`"exitCode":0`)); ran != calls {
		b.Fatalf("%d of %d commands ran in %s mode", ran, calls, mode)
	}
	for i := range calls {
		steps = append(steps, requests[i+1].Sub(requests[i]))
	}
	return steps
}
