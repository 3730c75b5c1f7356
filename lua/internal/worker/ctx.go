package worker

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

func (w *worker) newCtx(l *lua.LState) *lua.LTable {
	ctx := l.NewTable()
	for name, f := range map[string]lua.LGFunction{
		"tool": func(l *lua.LState) int {
			return w.call(l, wire.Report{Call: "tool", Text: text(l), Value: encode(l, l.OptTable(2, l.NewTable()), listInside)})
		},
		"model": w.model,
		"ask": func(l *lua.LState) int {
			return w.call(l, wire.Report{Call: "ask", Value: encode(l, l.CheckTable(1), alwaysList)})
		},
		"goal": func(l *lua.LState) int { return w.call(l, wire.Report{Call: "goal"}) },
		"propose": func(l *lua.LState) int {
			return w.call(l, wire.Report{Call: "propose", Text: text(l), Value: encode(l, l.OptTable(2, l.NewTable()), listInside)})
		},
		"print": func(l *lua.LState) int {
			w.call(l, wire.Report{Call: "print", Text: text(l)})
			return 0
		},
	} {
		ctx.RawSetString(name, l.NewFunction(w.tracked(func(l *lua.LState) int {
			if l.Get(1) == ctx {
				l.RaiseError("write ctx.%s(...), with a dot", name)
			}
			return f(l)
		})))
	}
	return ctx
}

// text returns a call's first argument.
func text(l *lua.LState) string {
	s := l.CheckString(1)
	if len(s) > maxText {
		l.ArgError(1, "longer than the limit of 8 MiB")
	}
	return s
}

func (w *worker) call(l *lua.LState, r wire.Report) int {
	r.Line = w.line()
	return answer(l, w.exchange(r))
}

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
