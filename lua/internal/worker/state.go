package worker

import (
	"context"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// maxDepth bounds the nesting of calls, of pcalls and of tables.
const maxDepth = 200

var globals = []string{
	"_G", "_VERSION", "assert", "error", "getmetatable", "ipairs", "json", "math", "next", "pairs", "pcall", "rawequal",
	"rawget", "rawset", "select", "setmetatable", "string", "table", "tonumber", "tostring", "type", "unpack", "xpcall",
}

func bareState() *lua.LState {
	return lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: maxDepth,
		// table.concat and unpack put every element on the stack.
		RegistrySize: 256, RegistryGrowStep: 1 << 17, RegistryMaxSize: 1 << 22,
	})
}

// newState returns an interpreter that holds nothing but globals.
func (w *worker) newState() *lua.LState {
	l := bareState()
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath, openJSON} {
		l.Push(l.NewFunction(open))
		l.Call(0, 0)
	}
	l.G.Global.ForEach(func(name, _ lua.LValue) {
		if !slices.Contains(globals, name.String()) {
			l.G.Global.RawSet(name, lua.LNil)
		}
	})
	l.SetFuncs(l.G.Global, map[string]lua.LGFunction{"pcall": w.pcall, "xpcall": w.xpcall})

	l.SetFuncs(l.GetGlobal("string").(*lua.LTable), map[string]lua.LGFunction{"gsub": gsub})
	rep := l.GetField(l.GetGlobal("string"), "rep").(*lua.LFunction)
	unbounded := rep.GFunction
	rep.GFunction = func(l *lua.LState) int {
		if float64(len(l.CheckString(1)))*float64(l.CheckNumber(2)) > maxMemory {
			w.exceeded.Store(new(wire.OutOfMemory))
			w.quitIfExceeded()
		}
		return unbounded(l)
	}
	unpack := l.GetGlobal("unpack").(*lua.LFunction)
	unpack.GFunction = w.tracked(unpack.GFunction)
	for _, name := range []string{"string", "table", "json"} {
		l.GetGlobal(name).(*lua.LTable).ForEach(func(_, v lua.LValue) {
			if f, ok := v.(*lua.LFunction); ok {
				f.GFunction = w.tracked(f.GFunction)
			}
		})
	}
	l.SetContext(hook{context.Background(), w})
	w.threads = []*lua.LState{l}
	return l
}

// tracked makes f leave its caller's place where the watch can read it.
func (w *worker) tracked(f lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		defer w.library.Store(w.library.Swap(new(w.place())))
		return f(l)
	}
}

// pcall calls on a thread of its own. An error closes every upvalue of its thread, so after the library's
// pcall has caught one, callers would no longer share their locals with their closures.
func (w *worker) pcall(l *lua.LState) int {
	l.CheckAny(1)
	if len(w.threads) >= maxDepth {
		l.RaiseError("stack overflow")
	}
	thread, cancel := l.NewThread()
	defer cancel()
	thread.SetContext(l.Context())
	w.threads = append(w.threads, thread)
	defer func() { w.threads = w.threads[:len(w.threads)-1] }()

	l.XMoveTo(thread, l.GetTop())
	err := thread.PCall(thread.GetTop()-1, lua.MultRet, nil)
	l.Push(lua.LBool(err == nil))
	if err != nil {
		l.Push(thrown(err))
	} else {
		thread.XMoveTo(l, thread.GetTop())
	}
	return l.GetTop()
}

func (w *worker) xpcall(l *lua.LState) int {
	handler := l.CheckFunction(2)
	l.Remove(2)
	w.pcall(l)
	if l.Get(1) == lua.LFalse {
		l.Insert(handler, 2)
		l.Call(1, 1)
	}
	return l.GetTop()
}
