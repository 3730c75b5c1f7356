package lua

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/lua/internal/wire"
)

// A Test is one function in a file NAME_test.lua of a skill's folder.
type Test struct {
	Name string
	// file stands for the file of tests, which the worker loads as it would a skill.
	file   *Skill
	script *wire.Script
}

// A TestHost carries out a test's calls of t, in a scratch workspace. An error fails the test at the line of the call.
type TestHost interface {
	Write(path, text string) error
	// Read returns nil if there is no such file.
	Read(path string) (*string, error)
	// Shell returns the output of a command, which must exit 0.
	Shell(ctx context.Context, command string) (string, error)
	// Qed gives qed one input, and returns what became of it.
	Qed(ctx context.Context, input string, options json.RawMessage) (any, error)
}

// Tests returns the skill's tests, by file and then in the order that they are written.
func (s *Skill) Tests(ctx context.Context) ([]Test, error) {
	files, err := s.luaFiles(func(string) bool { return true })
	if err != nil {
		return nil, s.fail(err.Error())
	}
	var tests []Test
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, testSuffix) {
			continue
		}
		test := Test{
			file:   &Skill{Name: s.Name, Path: filepath.Join(s.Folder(), name)},
			script: &wire.Script{Source: files[name], Folder: s.Folder(), Modules: files},
		}
		r, err := test.do(ctx, wire.ListTests, nil)
		var names []string
		if err = cmp.Or(err, json.Unmarshal(r.Value, &names)); err != nil {
			return nil, err
		}
		for _, test.Name = range names {
			tests = append(tests, test)
		}
	}
	return tests, nil
}

// Run returns why the test failed, with the file and line, or nil.
func (t Test) Run(ctx context.Context, h TestHost) error {
	_, err := t.do(ctx, wire.Test, func(ctx context.Context, r wire.Report, _ func(string) error) (any, error) {
		value, err := serveTest(ctx, h, r)
		if err != nil {
			return nil, testFailure{err}
		}
		return value, nil
	})
	return err
}

// A testFailure is raised in the script as a misuse is, but keeps its own words.
type testFailure struct{ error }

func (testFailure) Is(target error) bool { return target == ErrMisuse }

func serveTest(ctx context.Context, h TestHost, r wire.Report) (any, error) {
	switch r.Call {
	case "write":
		var text string
		if err := json.Unmarshal(r.Value, &text); err != nil {
			return nil, err
		}
		return nil, h.Write(r.Text, text)
	case "read":
		return h.Read(r.Text)
	case "shell":
		return h.Shell(ctx, r.Text)
	case "qed":
		return h.Qed(ctx, r.Text, r.Value)
	}
	return nil, fmt.Errorf("there is no t.%s", r.Call)
}

func (t Test) do(ctx context.Context, entry string, serve server) (wire.Report, error) {
	return doInNewWorker(ctx, t.file, wire.Invocation{Path: t.file.Path, Script: t.script, Entry: entry, Member: t.Name}, serve)
}
