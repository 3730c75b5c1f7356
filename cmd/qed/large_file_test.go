package main_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// BenchmarkLargeFile reports the peak memory of the host and its plugin together, over a turn with one large change.
func BenchmarkLargeFile(b *testing.B) {
	lines := func(bytes int, line string) string { return strings.Repeat(line, bytes/len(line)) }
	replace := map[string]any{"file_path": "f", "old_string": "old", "new_string": "new", "replace_all": true}
	for _, c := range []struct {
		name, file, tool string
		args             map[string]any
	}{
		{"replace_all", lines(15e6, "an old line\n"), "edit", replace},
		{"replace_all_crlf", lines(15e6, "old\r\n"), "edit", replace},
		{"write", lines(10e6, "an old line\n"), "write_file", map[string]any{"file_path": "f", "content": lines(10e6, "a \"new\" line of a table, 12345\n")}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				g, step := newGauged(b), 0
				g.lay("f", c.file)
				g.respond(func(kind mock.Kind, _ []byte) delta {
					if step++; step == 1 {
						return callsTool(step, c.tool, c.args)
					}
					if kind == mock.Worker {
						g.halt()
					}
					return says("It is changed.")
				})
				g.start("-p", "Change the file.")
				g.at(func() {
					peak, _ := g.cost()
					b.ReportMetric(peak, "peak-MiB")
					status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.cmd.Process.Pid))
					b.Log(string(peakKiB.Find(status)))
				})
				must(b, <-g.exited)
				if after, err := os.ReadFile(filepath.Join(g.workspace, "f")); err != nil || bytes.Contains(after, []byte("old")) {
					b.Fatalf("the file was not changed (%v)", err)
				}
			}
		})
	}
}
