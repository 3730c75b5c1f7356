package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// maxState bounds ctx.state, which travels with every call of the skill.
const maxState = 1 << 20

func (w *worker) newCtx(l *lua.LState) *lua.LTable {
	return w.newObject(l, "ctx", map[string]lua.LGFunction{
		"tool":    w.callWithOptions("tool"),
		"propose": w.callWithOptions("propose"),
		"model":   w.model,
		"ask": func(l *lua.LState) int {
			return w.call(l, wire.Report{Call: "ask", Value: encode(l, l.CheckTable(1), alwaysList)})
		},
		"goal":         w.callWithNothing("goal"),
		"conversation": w.callWithNothing("conversation"),
		"changes":      w.callWithNothing("changes"),
		"print":        w.tell("print"),
		"finding":      w.tell("finding"),
		"quote":        quote,
	})
}

// newObject returns a table of functions, which a script knows as name.
func (w *worker) newObject(l *lua.LState, name string, functions map[string]lua.LGFunction) *lua.LTable {
	object := l.NewTable()
	for field, f := range functions {
		object.RawSetString(field, l.NewFunction(w.tracked(func(l *lua.LState) int {
			if l.Get(1) == object {
				l.RaiseError("write %s.%s(...), with a dot", name, field)
			}
			return f(l)
		})))
	}
	return object
}

// callWithOptions makes a function that passes a string and an optional table to the host.
func (w *worker) callWithOptions(call string) lua.LGFunction {
	return func(l *lua.LState) int {
		return w.call(l, wire.Report{Call: call, Text: text(l), Value: encode(l, l.OptTable(2, l.NewTable()), listInside)})
	}
}

func (w *worker) callWithNothing(call string) lua.LGFunction {
	return func(l *lua.LState) int { return w.call(l, wire.Report{Call: call}) }
}

// tell makes a function that passes a string to the host and returns nothing, so that `return ctx.print(...)` is safe.
func (w *worker) tell(call string) lua.LGFunction {
	return func(l *lua.LState) int {
		w.call(l, wire.Report{Call: call, Text: text(l)})
		return 0
	}
}

// quote is ctx.quote. Inside single quotes a shell treats every character as text, except the closing quote.
func quote(l *lua.LState) int {
	word := text(l)
	if strings.Contains(word, "\x00") {
		l.ArgError(1, "a shell word cannot hold a zero byte")
	}
	l.Push(lua.LString("'" + strings.ReplaceAll(word, "'", `'\''`) + "'"))
	return 1
}

// text returns a call's first argument.
func text(l *lua.LState) string {
	s := l.CheckString(1)
	if len(s) > maxText {
		l.ArgError(1, "longer than the limit of 8 MiB")
	}
	return s
}

func (w *worker) call(l *lua.LState, r wire.Report) int { return answer(l, w.exchange(r)) }

// answer hands the host's answer to the script.
func answer(l *lua.LState, order wire.Order) int {
	if order.Error == nil {
		l.Push(fromHost(l, order.Value))
		return 1
	}
	if order.Misuse {
		l.RaiseError("%s", *order.Error)
	}
	return fail(l, *order.Error)
}

// optionsTable lays the settings' options over the skill's own.
func optionsTable(l *lua.LState, defaults lua.LValue, settings json.RawMessage) *lua.LTable {
	options := l.NewTable()
	for _, layer := range []lua.LValue{defaults, fromHost(l, settings)} {
		if t, ok := layer.(*lua.LTable); ok {
			t.ForEach(options.RawSet)
		}
	}
	return options
}

func stateTable(l *lua.LState, state wire.State) *lua.LTable {
	t := l.NewTable()
	for name, value := range state {
		t.RawSetString(name, fromHost(l, value))
	}
	return t
}

// encodeState encodes each field of ctx.state.
func encodeState(l *lua.LState, t *lua.LTable) (wire.State, error) {
	state, size := wire.State{}, 0
	for key, value := t.Next(lua.LNil); key != lua.LNil; key, value = t.Next(key) {
		name, ok := key.(lua.LString)
		if !ok {
			return nil, errors.New("its keys must be strings; put a list in a field")
		}
		data, err := marshal(l, value, alwaysList)
		if err != nil {
			return nil, err
		}
		size += len(name) + len(data)
		if size > maxState {
			return nil, errors.New("it is larger than the limit of 1 MiB")
		}
		state[string(name)] = data
	}
	return state, nil
}

// changedFields holds only what differs, so that a command does not undo what the skill's hooks stored while it ran.
func changedFields(before, after wire.State) wire.State {
	for name, old := range before {
		switch now, kept := after[name]; {
		case !kept:
			after[name] = json.RawMessage("null")
		case bytes.Equal(old, now):
			delete(after, name)
		}
	}
	return after
}
