package worker

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/skills"
)

// A script is a Lua file that has been loaded into an interpreter of its own.
type script struct {
	*wire.Script
	path string
	l    *lua.LState
	// table is what the file returned, unless there is a fault.
	table *lua.LTable
	fault *wire.Fault
	// ctx is made for the first call.
	ctx *lua.LTable
	// modules holds what each required file returned, by path. The value is nil while the file loads.
	modules map[string]lua.LValue
}

func load(l *lua.LState, file string, source *wire.Script) *script {
	s := &script{Script: source, path: file, l: l, modules: map[string]lua.LValue{}}
	l.SetGlobal("require", l.NewFunction(s.require))
	chunk, fault := compile(l, file, s.Source)
	if fault != nil {
		s.fault = fault
		return s
	}
	defer l.SetTop(0)
	l.Push(chunk)
	if err := l.PCall(0, 1, nil); err != nil {
		s.fault = s.explain(err)
		return s
	}
	if s.table, _ = l.Get(-1).(*lua.LTable); s.table == nil {
		s.fault = faultf(s.returnPlace(), "the file must return a table such as { description = ..., run = ... }, not %s", l.Get(-1).Type())
	}
	return s
}

func compile(l *lua.LState, file, source string) (*lua.LFunction, *wire.Fault) {
	if strings.HasPrefix(source, "#!") {
		source = "--" + source
	}
	chunk, err := l.Load(strings.NewReader(source), file)
	if err == nil {
		return chunk, nil
	}
	if raised, ok := errors.AsType[*lua.ApiError](err); ok && raised.Cause != nil {
		err = raised.Cause
	}
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		if syntax.Pos.Line == parse.EOF {
			last := strings.Count(strings.TrimRight(source, "\n"), "\n") + 1
			return nil, faultf(wire.Place{File: file, Line: last}, "%s at the end of the file", syntax.Message)
		}
		return nil, faultf(wire.Place{File: file, Line: syntax.Pos.Line}, "%s near %.80q", syntax.Message, syntax.Token)
	}
	if invalid, ok := errors.AsType[*lua.CompileError](err); ok {
		return nil, faultf(wire.Place{File: file, Line: invalid.Line}, "%s", invalid.Message)
	}
	return nil, faultf(wire.Place{File: file}, "%v", err)
}

// require is Lua's function of that name. It reads no disk, so what runs is what the host has read and pinned.
func (s *script) require(l *lua.LState) int {
	name := l.CheckString(1)
	file, source, err := s.findModule(name)
	if err != nil {
		l.RaiseError("there is no module %.80q: %v", name, err)
	}
	value, known := s.modules[file]
	if known && value == nil {
		l.RaiseError("the module %q requires itself, or has failed to load before", name)
	}
	if !known {
		s.modules[file] = nil
		chunk, fault := compile(l, file, source)
		if fault != nil {
			l.Error(lua.LString(fmt.Sprintf("%s:%d: %s", file, fault.Line, fault.Reason)), 0)
		}
		l.Push(chunk)
		l.Push(lua.LString(name))
		l.Call(1, 1)
		if value = l.Get(-1); value == lua.LNil {
			value = lua.LTrue
		}
		s.modules[file] = value
	}
	l.Push(value)
	return 1
}

func (s *script) findModule(name string) (file, source string, err error) {
	stem := strings.ReplaceAll(name, ".", "/")
	if rest, bundled := strings.CutPrefix(stem, "bundled/"); bundled {
		data, err := skills.Files.ReadFile(rest + ".lua")
		if err != nil {
			return "", "", errors.New("`qed skills` lists the bundled skills")
		}
		return stem + ".lua", string(data), nil
	}
	for _, file := range []string{stem + ".lua", stem + "/init.lua"} {
		if source, found := s.Modules[file]; found {
			return path.Join(s.Folder, file), source, nil
		}
	}
	return "", "", fmt.Errorf(`require("a.b") loads a/b.lua from the skill's own folder, %s`, s.Folder)
}

// returnPlace is the file's own return statement, or else its last line.
func (s *script) returnPlace() wire.Place {
	source := "\n" + strings.TrimRight(s.Source, "\n")
	if i := strings.LastIndex(source, "\nreturn"); i >= 0 {
		source = source[:i+1]
	}
	return wire.Place{Line: strings.Count(source, "\n")}
}

// definition is where a function begins.
func (s *script) definition(f *lua.LFunction) wire.Place {
	if f.IsG {
		return s.returnPlace()
	}
	return wire.Place{File: f.Proto.SourceName, Line: f.Proto.LineDefined}
}

func faultf(place wire.Place, format string, args ...any) *wire.Fault {
	return &wire.Fault{Place: place, Reason: fmt.Sprintf("%.4000s", fmt.Sprintf(format, args...))}
}

func expectedFault(reason string) *wire.Fault {
	return &wire.Fault{Reason: fmt.Sprintf("%.4000s", reason), Expected: true}
}

// thrown returns the value that an error of the interpreter carries.
func thrown(err error) lua.LValue {
	if raised, ok := errors.AsType[*lua.ApiError](err); ok {
		return raised.Object
	}
	return lua.LString(err.Error())
}

// explain finds the place and the reason in an error that a script raised.
func (s *script) explain(err error) *wire.Fault {
	raised, ok := errors.AsType[*lua.ApiError](err)
	if !ok {
		return faultf(wire.Place{}, "%v", err)
	}
	reason := strings.TrimSpace(raised.Object.String())
	if !lua.LVCanConvToString(raised.Object) {
		reason = "raised a " + raised.Object.Type().String() + " as an error"
	}
	// The first of the script's files that the message or the trace names is the innermost.
	trace := reason + "\n" + raised.StackTrace
	var place wire.Place
	first := len(trace)
	for _, file := range append(slices.Collect(maps.Keys(s.modules)), s.path) {
		if i := strings.Index(trace, file+":"); i >= 0 && i < first {
			first, place = i, wire.Place{File: file}
			_, _ = fmt.Sscanf(trace[i+len(file):], ":%d:", &place.Line) // Without a number, no line is blamed.
		}
	}
	return faultf(place, "%s", strings.TrimPrefix(reason, fmt.Sprintf("%s:%d: ", place.File, place.Line)))
}
