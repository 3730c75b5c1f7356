package repl

import (
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkAttachToTenThousandCalls times qed attach from its start until the end of the transcript is on the screen.
func BenchmarkAttachToTenThousandCalls(b *testing.B) {
	const read = `{"name": "read_file", "args": {"file_path": "notes.txt"}}`
	step := `{"calls": [` + strings.Repeat(read+",", 99) + read + `]},`
	p := scripted(b, `"worker": [`+strings.Repeat(step, 100)+`{"text": "All read."}]`)
	p.write("notes.txt", strings.Repeat("a line of the notes\n", 20))
	p.write("system.json", `{"model": {"maxToolCallsPerTurn": 0}}`)
	p.env = append(p.env, "QED_SYSTEM_SETTINGS="+filepath.Join(p.dir, "system.json"))
	id := p.inBackground("-p", "read the notes")
	p.script("wait", id)
	attach := func(b *testing.B) {
		for b.Loop() {
			s := p.attach(id)
			written(s, 0, "goes on from here")
			b.StopTimer()
			s.Type("\x04")
			s.Exit(0)
			b.StartTimer()
		}
	}
	b.Run("stopped", attach)
	// The session keeps running for as long as one terminal is attached.
	written(p.attach(id), 0, "goes on from here")
	b.Run("running", attach)
}
