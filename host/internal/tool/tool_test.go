package tool

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

const testKey = "sk-test-0123456789abcdef"

type args = map[string]any

// A bench is a workspace with all seven tools.
type bench struct {
	testing.TB
	dir   string
	limit int
	shell *Shell
	tools []Tool
	// caller is whose calls these are. Without one each call stands alone.
	caller *Conversation
}

func newBench(t testing.TB, files map[string]string) *bench {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	b := &bench{TB: t, dir: dir, limit: 4000}
	limit := func() int { return b.limit }
	b.shell = &Shell{Workspace: dir, MaxOutput: limit, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=" + os.Getenv("GORACE")}}
	t.Cleanup(b.shell.Close)
	mask := func(text string) string { return strings.ReplaceAll(text, testKey, "[key]") }
	b.shell.Mask = mask
	hidden := func(_, path string) bool { return path == b.path("denied.txt") }
	b.tools = append(Files(FileOptions{Workspace: dir, MaxOutput: limit, Hidden: hidden, Mask: mask}), b.shell.Tools()...)
	for name, content := range files {
		b.write(name, content)
	}
	return b
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, content string) {
	check(b, os.MkdirAll(filepath.Dir(b.path(name)), 0o777))
	check(b, os.WriteFile(b.path(name), []byte(content), 0o666))
}

func (b *bench) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.path(name)); err != nil || string(got) != want {
		b.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (b *bench) tool(name string) Tool {
	for _, tool := range b.tools {
		if tool.Name == name {
			return tool
		}
	}
	panic(name)
}

func (b *bench) prepare(name string, a args) Call {
	b.Helper()
	raw, err := json.Marshal(a)
	check(b, err)
	call, err := b.tool(name).Prepare(raw)
	check(b, err)
	return call
}

func (b *bench) run(name string, a args) Result {
	b.Helper()
	r := b.prepare(name, a).Run(WithConversation(b.Context(), b.caller))
	if len(r.Output) > b.limit || !utf8.ValidString(r.Output) {
		b.Errorf("%s returned %d bytes, valid UTF-8: %v", name, len(r.Output), utf8.ValidString(r.Output))
	}
	return r
}

func (b *bench) returns(name string, a args, want string) {
	b.Helper()
	if r := b.run(name, a); r.IsError || r.Output != want {
		b.Errorf("%s %v = %+v, want %q", name, a, r, want)
	}
}

func (b *bench) fails(name string, a args, want string) {
	b.Helper()
	if r := b.run(name, a); !r.IsError || !strings.Contains(r.Output, want) {
		b.Errorf("%s %v = %+v, want an error with %q", name, a, r, want)
	}
}

func TestDefinitionsAreValidAndSmall(t *testing.T) {
	var names []string
	var wire []args
	for _, tool := range newBench(t, nil).tools {
		var schema jsonschema.Schema
		check(t, json.Unmarshal(tool.Parameters, &schema))
		_, err := schema.Resolve(nil)
		check(t, err)
		names = append(names, tool.Name)
		wire = append(wire, args{"type": "function", "function": args{"name": tool.Name, "description": tool.Description, "parameters": tool.Parameters}})
	}
	if got := strings.Join(names, " "); got != "read_file write_file edit glob grep_search run_shell_command shell_job" {
		t.Error(got)
	}
	raw, err := json.Marshal(wire)
	check(t, err)
	if t.Logf("%d bytes", len(raw)); len(raw) > 3800 {
		t.Error("the definitions take more than their 3,800 bytes of the first request")
	}
}

func TestBadArgumentsSayWhatToSend(t *testing.T) {
	b := newBench(t, nil)
	for _, c := range [][3]string{
		{"read_file", ``, `"file_path" is missing`},
		{"read_file", `null`, `"file_path" is missing`},
		{"read_file", `{`, "not valid JSON"},
		{"read_file", `["a"]`, "must be a JSON object"},
		{"read_file", `{"file_path":"a","limit":"five"}`, `"limit" must be of type integer`},
		{"read_file", `{"file_path":"a","limit":1.5}`, `"limit" must be of type integer`},
		{"read_file", `{"file_path":"a","limit":99999999999999999999}`, `"limit" is out of range`},
		{"read_file", `{"file_path":"a","file_path":"b"}`, `given twice`},
		{"read_file", `{"file_path":"a","File_Path":"b"}`, `given twice`},
		{"write_file", `{"file_path":"a","content":"x","append":true}`, `no argument "append"`},
		{"write_file", `{"file_path":"a","content":{"a":1}}`, `must be of type string`},
		{"run_shell_command", `{"command":"rm -r build","cwd":"web"}`, `no argument "cwd", so nothing was done; it takes "command", "timeout", "directory"`},
		{"read_file", `{"file_path":"a","offset":-1}`, "negative"},
		{"read_file", `{"file_path":"a\u0000"}`, "NUL"},
		{"write_file", `{"file_path":"a"}`, `"content" is missing`},
		{"write_file", `{"file_path":"a/","content":""}`, "name a file"},
		{"edit", `{"file_path":"a","old_string":"x"}`, `"new_string" is missing`},
		{"edit", `{"file_path":"a","old_string":"x","new_string":"x"}`, "the same"},
		{"glob", `{"pattern":"[a"}`, "not a valid glob"},
		{"grep_search", `{"pattern":"f("}`, "RE2"},
		{"run_shell_command", `{"command":" "}`, "blank"},
		{"run_shell_command", `{"command":"x","timeout":9000000000000000}`, "milliseconds"},
		{"shell_job", `{"id":"x","action":"kill"}`, "wait, output or stop"},
	} {
		if _, err := b.tool(c[0]).Prepare([]byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: %v, want %q", c[0], c[1], err, c[2])
		}
	}
	b.returns("write_file", args{"file_path": "a", "content": "", "unknown": nil, "description": "a caption"}, "Wrote 0 bytes to a.")
}

func TestACancelledCallDoesNothing(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, a := range map[string]args{
		"read_file": {"file_path": "a"}, "write_file": {"file_path": "a", "content": "new"},
		"edit": {"file_path": "a", "old_string": "old", "new_string": "new"},
		"glob": {"pattern": "a"}, "grep_search": {"pattern": "a"}, "run_shell_command": {"command": "echo new >a"},
	} {
		if r := b.prepare(name, a).Run(ctx); !r.IsError {
			t.Errorf("%s = %+v", name, r)
		}
	}
	b.holds("a", "old")
}
