package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// Keys of the interpreter's registry, which scripts cannot reach.
const (
	nullKey   = "json.null"
	objectKey = "json.object"
)

func registered(l *lua.LState, key string) lua.LValue { return l.G.Registry.RawGetString(key) }

func openJSON(l *lua.LState) int {
	module := l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{
		"encode": func(l *lua.LState) int {
			l.Push(lua.LString(encode(l, l.CheckAny(1), alwaysList)))
			return 1
		},
		"decode": func(l *lua.LState) int {
			var v any
			if err := json.Unmarshal([]byte(l.CheckString(1)), &v); err != nil {
				return fail(l, "not JSON: "+err.Error())
			}
			l.Push(toLua(l, v))
			return 1
		},
		"object": func(l *lua.LState) int {
			t := l.OptTable(1, l.NewTable())
			t.Metatable = registered(l, objectKey)
			l.Push(t)
			return 1
		},
	})
	null := l.NewUserData()
	null.Metatable = l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{"__tostring": func(l *lua.LState) int {
		l.Push(lua.LString("null"))
		return 1
	}})
	module.RawSetString("null", null)
	l.G.Registry.RawSetString(nullKey, null)
	l.G.Registry.RawSetString(objectKey, l.NewTable())
	l.SetGlobal("json", module)
	return 0
}

func fail(l *lua.LState, message string) int {
	l.Push(lua.LNil)
	l.Push(lua.LString(message))
	return 2
}

// fromHost converts JSON that the host made, where null and nothing are both nil.
func fromHost(l *lua.LState, data json.RawMessage) lua.LValue {
	var v any
	if json.Unmarshal(data, &v) != nil || v == nil {
		return lua.LNil
	}
	return toLua(l, v)
}

// toLua leaves out an object's null fields, so that `if t.field` means what it seems to.
func toLua(l *lua.LState, v any) lua.LValue {
	switch v := v.(type) {
	case bool:
		return lua.LBool(v)
	case float64:
		return lua.LNumber(v)
	case string:
		return lua.LString(v)
	case []any:
		t := l.CreateTable(len(v), 0)
		for _, item := range v {
			t.Append(toLua(l, item))
		}
		return t
	case map[string]any:
		t := l.CreateTable(0, len(v))
		t.Metatable = registered(l, objectKey)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				t.RawSetString(key, toLua(l, v[key]))
			}
		}
		return t
	}
	return registered(l, nullKey)
}

// An emptyRule says whether an empty table is a list, from how deep it lies and the name of its field.
type emptyRule func(depth int, field string) bool

func alwaysList(int, string) bool         { return true }
func listInside(depth int, _ string) bool { return depth > 0 }
func listInSchema(_ int, field string) bool {
	return slices.Contains([]string{"required", "enum", "allOf", "anyOf", "oneOf", "prefixItems", "examples", "default", "const"}, field)
}

type encoder struct {
	bytes.Buffer
	l       *lua.LState
	scalars *json.Encoder
	isList  emptyRule
	// open are the tables that are being written.
	open []*lua.LTable
}

// encode is marshal for a function that Lua has called. It raises for a value that JSON cannot hold.
func encode(l *lua.LState, v lua.LValue, rule emptyRule) json.RawMessage {
	data, err := marshal(l, v, rule)
	if err != nil {
		l.RaiseError("cannot encode as JSON: %v", err)
	}
	return data
}

// marshal writes fields in the order that they were set.
func marshal(l *lua.LState, v lua.LValue, rule emptyRule) (json.RawMessage, error) {
	e := &encoder{l: l, isList: rule}
	e.scalars = json.NewEncoder(e)
	e.scalars.SetEscapeHTML(false)
	err := e.value(v, "")
	return e.Bytes(), err
}

func (e *encoder) value(v lua.LValue, field string) error {
	if text, _ := v.(lua.LString); e.Len()+len(text) > maxText {
		return errors.New("it is larger than the limit of 8 MiB")
	}
	switch v := v.(type) {
	case *lua.LTable:
		return e.table(v, field)
	case lua.LBool, lua.LNumber, lua.LString:
		if e.scalars.Encode(v) != nil {
			return fmt.Errorf("it holds the number %v", v)
		}
		e.Truncate(e.Len() - len("\n"))
	default:
		if v != lua.LNil && v != registered(e.l, nullKey) {
			return fmt.Errorf("it holds a %s", v.Type())
		}
		e.WriteString("null")
	}
	return nil
}

func (e *encoder) table(t *lua.LTable, field string) error {
	if slices.Contains(e.open, t) {
		return errors.New("a table contains itself")
	}
	if len(e.open) == maxDepth {
		return fmt.Errorf("tables are nested more than %d deep", maxDepth)
	}
	key, v := t.Next(lua.LNil)
	list := key.Type() == lua.LTNumber
	if key == lua.LNil {
		list = t.Metatable != registered(e.l, objectKey) && e.isList(len(e.open), field)
	}
	brackets := "{}"
	if list {
		brackets = "[]"
	}
	e.open = append(e.open, t)
	e.WriteByte(brackets[0])
	for n := 1; key != lua.LNil; n++ {
		if n > 1 {
			e.WriteByte(',')
		}
		name, named := key.(lua.LString)
		if list && key != lua.LNumber(n) || !list && !named {
			return errors.New("a table must be a list without gaps, or have only strings as keys")
		}
		if named {
			if err := e.value(name, ""); err != nil {
				return err
			}
			e.WriteByte(':')
		}
		if err := e.value(v, string(name)); err != nil {
			return err
		}
		key, v = t.Next(key)
	}
	e.WriteByte(brackets[1])
	e.open = e.open[:len(e.open)-1]
	return nil
}
