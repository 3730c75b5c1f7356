package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// Each tool's description and schema go with every request.
const (
	maxProvided   = 64
	maxParameters = 16 << 10
)

// readProvides reads the tools that a skill provides, in the order that it gives them.
func readProvides(l *lua.LState, v lua.LValue) (tools []wire.Tool, err error) {
	if err := wantType(wire.Provides, v, lua.LTTable); err != nil {
		return nil, err
	}
	table := v.(*lua.LTable)
	for key, definition := table.Next(lua.LNil); key != lua.LNil; key, definition = table.Next(key) {
		if key.Type() != lua.LTString || !isToolName(key.String()) {
			return nil, fmt.Errorf("the keys of provides are tools' names, of at most 64 ASCII letters, digits, _ and -; %.80q is not one", key.String())
		}
		if len(tools) == maxProvided {
			return nil, fmt.Errorf("a skill may provide at most %d tools", maxProvided)
		}
		tool, err := readTool(l, key.String(), definition)
		if err != nil {
			return nil, fmt.Errorf("provides.%s: %w", key, err)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// isToolName accepts only what every provider does.
func isToolName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func readTool(l *lua.LState, name string, v lua.LValue) (tool wire.Tool, err error) {
	definition, ok := v.(*lua.LTable)
	if !ok {
		return tool, errors.New("write { description = ..., parameters = ..., run = function(ctx, args) ... end }")
	}
	for key, _ := definition.Next(lua.LNil); key != lua.LNil; key, _ = definition.Next(key) {
		if !slices.Contains([]string{"description", "parameters", "run"}, key.String()) {
			return tool, fmt.Errorf("unknown field %.80q; a tool has description, parameters and run", key.String())
		}
	}
	tool.Name = name
	if tool.Description, err = shortText("description", definition.RawGetString("description")); err != nil {
		return tool, err
	}
	if tool.Parameters, _, err = parameters(l, definition); err != nil {
		return tool, fmt.Errorf("parameters is not a JSON Schema for an object: %w", err)
	}
	return tool, wantType("run", definition.RawGetString("run"), lua.LTFunction)
}

// parameters returns a tool's schema as the model is told it, and as arguments are checked against it.
func parameters(l *lua.LState, definition *lua.LTable) (json.RawMessage, *jsonschema.Resolved, error) {
	schema := l.NewTable()
	schema.RawSetString("type", lua.LString("object"))
	schema.RawSetString("properties", l.NewTable())
	switch given := definition.RawGetString("parameters").(type) {
	case *lua.LTable:
		for key, value := given.Next(lua.LNil); key != lua.LNil; key, value = given.Next(key) {
			schema.RawSet(key, value)
		}
	case *lua.LNilType:
	default:
		return nil, nil, fmt.Errorf("it is a %s", given.Type())
	}
	data, err := marshal(l, schema, listInSchema)
	if err != nil {
		return nil, nil, err
	}
	if len(data) > maxParameters {
		return nil, nil, errors.New("it is larger than the limit of 16 KiB")
	}
	resolved, err := resolve(data)
	if err != nil {
		return nil, nil, err
	}
	// Writing { path = { type = "string" } } is an easy mistake, and would be a schema that takes anything.
	if unknown := slices.Sorted(maps.Keys(resolved.Schema().Extra)); len(unknown) > 0 {
		return nil, nil, fmt.Errorf("%.80q is no keyword; put the arguments under properties", unknown[0])
	}
	return data, resolved, nil
}

// providedFunction returns the function behind a tool, if the arguments fit its schema.
// They are checked here, under the limits, because a schema can recurse without end.
func (s *script) providedFunction(name string, arguments any) (*lua.LFunction, *wire.Fault) {
	// A file may return something else each time that it is loaded.
	meta, fault := s.describe()
	if fault != nil {
		return nil, fault
	}
	if !slices.ContainsFunc(meta.Provides, func(t wire.Tool) bool { return t.Name == name }) {
		return nil, faultf(s.returnPlace(), "the skill no longer provides %s", name)
	}
	definition := s.table.RawGetString(wire.Provides).(*lua.LTable).RawGetString(name).(*lua.LTable)
	_, schema, _ := parameters(s.l, definition) // describe has just accepted it.
	if err := fits(schema, arguments); err != nil {
		return nil, expectedFault("the arguments do not fit the tool's schema: " + err.Error())
	}
	return definition.RawGetString("run").(*lua.LFunction), nil
}
