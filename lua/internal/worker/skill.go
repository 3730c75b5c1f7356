package worker

import (
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/qed/qed/lua/internal/wire"
)

func (w *worker) do(job *wire.Job) wire.Report {
	w.allow(maxLoadCPU)
	l := w.newState()
	skill, meta, fault := load(l, job)
	if fault != nil || job.Entry == "" {
		return wire.Report{Meta: meta, Fault: fault}
	}
	entry, ok := skill.RawGetString(job.Entry).(*lua.LFunction)
	if !ok {
		return wire.Report{Fault: faultf(0, "the skill has no %s function", job.Entry)}
	}
	w.allow(maxCPU)
	l.Push(entry)
	l.Push(w.newCtx(l))
	l.Push(fromHost(l, job.Argument))
	if err := l.PCall(2, 2, nil); err != nil {
		return wire.Report{Fault: explain(err, job)}
	}
	text, err := result(job.Entry, l.Get(-2), l.Get(-1))
	if err == nil {
		return wire.Report{Text: text}
	}
	line := returnLine(job.Source)
	if !entry.IsG {
		line = entry.Proto.LineDefined
	}
	return wire.Report{Fault: faultf(line, "%s %v", job.Entry, err)}
}

// result reads what an entry returned. It is strict, since false or "" from on_complete could mean either verdict.
func result(entry string, first, second lua.LValue) (string, error) {
	text, isText := first.(lua.LString)
	switch {
	case first == lua.LNil && second != lua.LNil:
		return "", fmt.Errorf("failed: %.2000s", second.String())
	case first == lua.LNil:
		return "", nil
	case !isText:
		return "", fmt.Errorf("returned a %s; it must return a string or nothing", first.Type())
	case len(text) > maxText:
		return "", errors.New("returned more than the limit of 8 MiB")
	case entry == wire.OnComplete && strings.TrimSpace(string(text)) == "":
		return "", errors.New("returned an empty string; return a reason to refuse, or nothing")
	}
	return string(text), nil
}

// Describe evaluates source in this process, with no globals and no limits. It is only for source that ships with qed.
func Describe(path, source string) (wire.Meta, *wire.Fault) {
	_, meta, fault := load(bareState(), &wire.Job{Path: path, Source: source})
	return meta, fault
}

func load(l *lua.LState, job *wire.Job) (skill *lua.LTable, meta wire.Meta, fault *wire.Fault) {
	source := job.Source
	if strings.HasPrefix(source, "#!") {
		source = "--" + source
	}
	chunk, err := l.Load(strings.NewReader(source), job.Path)
	if err == nil {
		l.Push(chunk)
		err = l.PCall(0, 1, nil)
	}
	if err != nil {
		return nil, meta, explain(err, job)
	}
	skill, ok := l.Get(-1).(*lua.LTable)
	if !ok {
		return nil, meta, faultf(returnLine(source), "the file must return a table such as { description = ..., run = ... }, not %s", l.Get(-1).Type())
	}
	if meta, err = readMeta(skill); err != nil {
		return nil, wire.Meta{}, faultf(returnLine(source), "%v", err)
	}
	return skill, meta, nil
}

// readMeta refuses unknown fields, or a misspelt on_complete would be a check that never runs.
func readMeta(skill *lua.LTable) (meta wire.Meta, err error) {
	const longest = 4096
	for key, v := skill.Next(lua.LNil); key != lua.LNil; key, v = skill.Next(key) {
		want := lua.LTFunction
		switch key.String() {
		case "description":
			want, meta.Description = lua.LTString, v.String()
		case "argument_hint":
			want, meta.Hint = lua.LTString, v.String()
		case "tools":
			want = lua.LTTable
			if meta.Tools, err = names(v); err != nil {
				return meta, err
			}
		case wire.Run:
			meta.Runs = true
		case wire.OnComplete:
			meta.Checks = true
		default:
			return meta, fmt.Errorf("unknown field %.80q; a skill has description, argument_hint, tools, run and on_complete", key.String())
		}
		if v.Type() != want {
			return meta, fmt.Errorf("%s must be a %s, not a %s", key, want, v.Type())
		}
		if len(v.String()) > longest {
			return meta, fmt.Errorf("%s is longer than the limit of %d bytes", key, longest)
		}
	}
	if !meta.Runs && !meta.Checks {
		return meta, errors.New("a skill needs a run or an on_complete function")
	}
	return meta, nil
}

func names(v lua.LValue) (list []string, err error) {
	const most, longest = 1000, 200
	bad := errors.New(`tools must be a list of tool names, such as { "read_file" }`)
	t, ok := v.(*lua.LTable)
	if !ok {
		return nil, bad
	}
	for key, v := t.Next(lua.LNil); key != lua.LNil; key, v = t.Next(key) {
		name, ok := v.(lua.LString)
		if !ok || key.Type() != lua.LTNumber || len(name) > longest || len(list) == most {
			return nil, bad
		}
		list = append(list, string(name))
	}
	return list, nil
}

// returnLine returns the line of the file's own return statement, or else its last.
func returnLine(source string) int {
	source = "\n" + strings.TrimRight(source, "\n")
	if i := strings.LastIndex(source, "\nreturn"); i >= 0 {
		source = source[:i+1]
	}
	return strings.Count(source, "\n")
}

func faultf(line int, format string, args ...any) *wire.Fault {
	return &wire.Fault{Line: line, Reason: fmt.Sprintf("%.4000s", fmt.Sprintf(format, args...))}
}

// thrown returns the value that an error of the interpreter carries.
func thrown(err error) lua.LValue {
	if raised, ok := errors.AsType[*lua.ApiError](err); ok {
		return raised.Object
	}
	return lua.LString(err.Error())
}

// explain finds the line and the reason in an error of the interpreter.
func explain(err error, job *wire.Job) *wire.Fault {
	raised, ok := errors.AsType[*lua.ApiError](err)
	if !ok {
		return faultf(0, "%v", err)
	}
	if syntax, ok := errors.AsType[*parse.Error](raised.Cause); ok {
		if syntax.Pos.Line == parse.EOF {
			return faultf(strings.Count(strings.TrimRight(job.Source, "\n"), "\n")+1, "%s at the end of the file", syntax.Message)
		}
		return faultf(syntax.Pos.Line, "%s near %.80q", syntax.Message, syntax.Token)
	}
	if compile, ok := errors.AsType[*lua.CompileError](raised.Cause); ok {
		return faultf(compile.Line, "%s", compile.Message)
	}
	reason := strings.TrimSpace(raised.Object.String())
	if !lua.LVCanConvToString(raised.Object) {
		reason = "raised a " + raised.Object.Type().String() + " as an error"
	}
	line := 0
	if _, rest, ok := strings.Cut(reason+"\n"+raised.StackTrace, job.Path+":"); ok {
		_, _ = fmt.Sscanf(rest, "%d:", &line) // Without a number, no line is blamed.
	}
	return faultf(line, "%s", strings.TrimPrefix(reason, fmt.Sprintf("%s:%d: ", job.Path, line)))
}
