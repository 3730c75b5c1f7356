package worker

import (
	_ "embed" // for the prompt
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/plugins/reply"
)

//go:embed schema.md
var schemaPrompt string

// model is ctx.model. Replies are validated here, under the limits, because a schema can recurse without end.
func (w *worker) model(l *lua.LState) int {
	call := wire.Report{Call: "model", Text: text(l)}
	opts := l.OptTable(2, l.NewTable())
	opts.ForEach(func(key, _ lua.LValue) {
		if key != lua.LString("schema") && key != lua.LString("tools") {
			l.RaiseError("ctx.model has no option %.80q; it has schema and tools", key.String())
		}
	})
	if tools := opts.RawGetString("tools"); tools != lua.LNil && json.Unmarshal(encode(l, tools, alwaysList), &call.Tools) != nil {
		l.RaiseError("the tools of ctx.model are a list of names")
	}
	if opts.RawGetString("schema") == lua.LNil {
		return w.call(l, call)
	}
	call.Value = encode(l, opts.RawGetString("schema"), listInSchema)
	schema, err := resolve(call.Value)
	if err != nil {
		l.RaiseError("bad schema: %v", err)
	}
	call.Text += "\n\n" + schemaPrompt + string(call.Value)
	order := w.exchange(call)
	for order.Check != nil {
		verdict := wire.Report{Checked: true}
		if _, err := validated(schema, *order.Check); err != nil {
			verdict.Text = err.Error()
		}
		order = w.exchange(verdict)
	}
	if order.Error != nil {
		return answer(l, order)
	}
	object, err := validated(schema, fromHost(l, order.Value).String())
	if err != nil {
		return fail(l, err.Error())
	}
	l.Push(toLua(l, object))
	return 1
}

func resolve(data json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, err
	}
	if schema.Type != "" && schema.Type != "object" {
		return nil, fmt.Errorf(`its type must be "object"; put the %s in a property`, schema.Type)
	}
	return schema.Resolve(nil)
}

func validated(schema *jsonschema.Resolved, text string) (map[string]any, error) {
	data, err := reply.LastObject(text)
	if err != nil {
		return nil, err
	}
	var object map[string]any
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, fmt.Errorf("the reply's JSON object is broken: %w", err)
	}
	if err := fits(schema, object); err != nil {
		return nil, fmt.Errorf("the reply does not fit the schema: %w", err)
	}
	return object, nil
}

// fits validates a value. A schema may ask for a null; otherwise a null field counts as the script will see it, which is absent.
func fits(schema *jsonschema.Resolved, value any) error {
	if schema.Validate(value) == nil {
		return nil
	}
	dropNulls(value)
	if err := schema.Validate(value); err != nil {
		return fmt.Errorf("%.2000s", err.Error())
	}
	return nil
}

func dropNulls(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	case map[string]any:
		for key, field := range v {
			if field == nil {
				delete(v, key)
			}
			dropNulls(field)
		}
	}
}
