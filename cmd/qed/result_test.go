package main_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// An output is one object of the json and stream-json formats.
type output map[string]any

// readOutput reads either format, and holds it to what is true of every run: one result, which comes last.
func readOutput(stdout string) ([]output, error) {
	if !strings.HasPrefix(stdout, "[") {
		stdout = "[" + strings.ReplaceAll(strings.TrimSuffix(stdout, "\n"), "\n", ",") + "]"
	}
	var objects []output
	if err := json.Unmarshal([]byte(stdout), &objects); err != nil {
		return nil, fmt.Errorf("stdout is neither json nor stream-json: %w", err)
	}
	if len(objects) == 0 {
		return nil, errors.New("stdout has no result")
	}
	for i, o := range objects {
		if last := i == len(objects)-1; last != (o["type"] == "result") {
			return nil, fmt.Errorf("object %d of %d has the type %v", i+1, len(objects), o["type"])
		}
		if o["session_id"] != objects[0]["session_id"] {
			return nil, fmt.Errorf("object %d has another session_id", i+1)
		}
	}
	return objects, nil
}

// field is the value at a dotted path: a string as it is, anything else as JSON, and empty if there is none.
func (o output) field(path string) string {
	var value any = map[string]any(o)
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		var ok bool
		if value, ok = parent[key]; !ok {
			return ""
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return strings.TrimSpace(b.String())
}

func checkResult(ts *testscript.TestScript, args []string) {
	objects, err := readOutput(ts.ReadFile("stdout"))
	ts.Check(err)
	for _, arg := range args {
		i := strings.IndexAny(arg, "=~")
		if i < 0 {
			ts.Fatalf("%q is neither PATH=TEXT nor PATH~PATTERN", arg)
		}
		got, want := objects[len(objects)-1].field(arg[:i]), arg[i+1:]
		ok := got == want
		if arg[i] == '~' {
			ok, err = regexp.MatchString(want, got)
			ts.Check(err)
		}
		if !ok {
			ts.Fatalf("%s is %q, want %s", arg[:i], got, arg[i:])
		}
	}
}
