package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// longestField bounds a description or a hint.
const longestField = 4096

// Describe evaluates source in this process, with no globals and no limits. It is only for source that ships with qed.
func Describe(path, source string) (wire.Meta, *wire.Fault) {
	s := load(bareState(), path, &wire.Script{Source: source})
	if s.fault != nil {
		return wire.Meta{}, s.fault
	}
	return s.describe()
}

func (s *script) describe() (wire.Meta, *wire.Fault) {
	meta, err := readMeta(s.l, s.table)
	if err != nil {
		return wire.Meta{}, faultf(s.returnPlace(), "%v", err)
	}
	return meta, nil
}

// readMeta refuses unknown fields, or a misspelt hook would be a check that never runs.
func readMeta(l *lua.LState, skill *lua.LTable) (meta wire.Meta, err error) {
	functions := strings.Join(wire.Functions, ", ")
	for key, v := skill.Next(lua.LNil); key != lua.LNil; key, v = skill.Next(key) {
		switch field := key.String(); {
		case field == "description":
			meta.Description, err = shortText(field, v)
		case field == "argument_hint":
			meta.Hint, err = shortText(field, v)
		case field == "tools":
			meta.Tools, err = names(v)
		case field == "options":
			err = wantType(field, v, lua.LTTable)
		case field == wire.Provides:
			meta.Provides, err = readProvides(l, v)
		case slices.Contains(wire.Functions, field):
			meta.Functions = append(meta.Functions, field)
			err = wantType(field, v, lua.LTFunction)
		default:
			err = fmt.Errorf("unknown field %.80q; a skill has description, argument_hint, tools, options, provides, %s", field, functions)
		}
		if err != nil {
			return meta, err
		}
	}
	if meta.Functions == nil && meta.Provides == nil {
		return meta, fmt.Errorf("a skill needs at least one of provides, %s", functions)
	}
	return meta, nil
}

func wantType(field string, v lua.LValue, want lua.LValueType) error {
	if v.Type() != want {
		return fmt.Errorf("%s must be a %s, not a %s", field, want, v.Type())
	}
	return nil
}

func shortText(field string, v lua.LValue) (string, error) {
	if len(v.String()) > longestField {
		return "", fmt.Errorf("%s is longer than the limit of %d bytes", field, longestField)
	}
	return v.String(), wantType(field, v, lua.LTString)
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
