package worker

import (
	"encoding/json"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// listTests reports the names of a file's tests, in the order that it gives them.
func (s *script) listTests() wire.Report {
	var names []string
	for key, v := s.table.Next(lua.LNil); key != lua.LNil; key, v = s.table.Next(key) {
		if key.Type() != lua.LTString || v.Type() != lua.LTFunction {
			return wire.Report{Fault: faultf(s.returnPlace(), `a file of tests returns { ["what it checks"] = function(t) ... end }`)}
		}
		names = append(names, key.String())
	}
	if names == nil {
		return wire.Report{Fault: faultf(s.returnPlace(), "the file has no tests")}
	}
	data, _ := json.Marshal(names) // Strings always can be.
	return wire.Report{Value: data}
}

func (w *worker) runTest(s *script, name string) wire.Report {
	l := s.l
	l.Push(s.table.RawGetString(name))
	l.Push(w.newObject(l, "t", map[string]lua.LGFunction{
		"qed":   w.callWithOptions("qed"),
		"read":  w.callWithOptions("read"),
		"shell": w.callWithOptions("shell"),
		"write": func(l *lua.LState) int {
			return w.call(l, wire.Report{Call: "write", Text: text(l), Value: encode(l, lua.LString(l.CheckString(2)), alwaysList)})
		},
		"equal":    equal,
		"contains": contains,
		"lacks":    lacks,
	}))
	if err := l.PCall(1, 0, nil); err != nil {
		return wire.Report{Fault: s.explain(err)}
	}
	return wire.Report{}
}

// equal compares tables by their content.
func equal(l *lua.LState) int {
	got, want := encode(l, l.Get(1), alwaysList), encode(l, l.Get(2), alwaysList)
	var gotValue, wantValue any
	if json.Unmarshal(got, &gotValue) != nil || json.Unmarshal(want, &wantValue) != nil || !reflect.DeepEqual(gotValue, wantValue) {
		l.RaiseError("got  %.1900s\nwant %.1900s", string(got), string(want))
	}
	return 0
}

func contains(l *lua.LState) int {
	if whole, part := l.CheckString(1), l.CheckString(2); !strings.Contains(whole, part) {
		l.RaiseError("%q is not in:\n%s", part, whole)
	}
	return 0
}

func lacks(l *lua.LState) int {
	if whole, part := l.CheckString(1), l.CheckString(2); strings.Contains(whole, part) {
		l.RaiseError("%q should not be in:\n%s", part, whole)
	}
	return 0
}
