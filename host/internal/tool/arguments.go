package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"github.com/qed/qed/host/internal/plain"
)

// remarks are what other agents' tools take as a caption for a call. They say nothing of what it is to do.
var remarks = []string{"description", "explanation", "justification"}

// Arguments reads a call's arguments. No arguments mean {}. A value of the wrong type is converted to the one that
// schema gives it, where that loses nothing. The error tells a model what to send instead.
func Arguments(raw json.RawMessage, schema *jsonschema.Schema) (map[string]json.RawMessage, error) {
	raw = bytes.TrimSpace(raw)
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return nil, nil
	case !json.Valid(raw):
		return nil, fmt.Errorf("the arguments are not valid JSON (%w); send the call again with one complete JSON object", json.Unmarshal(raw, new(any)))
	case typeOf(raw) != "object":
		return nil, fmt.Errorf("the arguments must be a JSON object, but got: %s", typeOf(raw))
	}
	args, err := members(raw)
	for name, value := range args {
		args[name] = convert(value, schema.Properties[name])
	}
	return args, err
}

// members takes apart a valid JSON object. Unlike json.Unmarshal, it does not let a second value replace the first,
// and it copies no value, of which one may be a whole file.
func members(object json.RawMessage) (map[string]json.RawMessage, error) {
	root, err := hujson.Parse(object)
	parsed, ok := root.Value.(*hujson.Object)
	if err != nil || !ok {
		return nil, errors.Join(errors.New("the arguments cannot be read"), err)
	}
	all := map[string]json.RawMessage{}
	for _, member := range parsed.Members {
		literal, _ := member.Name.Value.(hujson.Literal)
		name, value := literal.String(), object[member.Value.StartOffset:member.Value.EndOffset]
		if earlier, ok := all[name]; ok && !bytes.Equal(earlier, value) {
			return nil, fmt.Errorf("argument %.80q is given twice, with different values; send one", name)
		}
		all[name] = value
	}
	return all, nil
}

// typeOf names the type of a valid JSON value.
func typeOf(value json.RawMessage) string {
	switch value[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(value, ".eE") {
		return "number"
	}
	return "integer"
}

func hasType(value json.RawMessage, want string) bool {
	got := typeOf(value)
	return got == want || got == "integer" && want == "number"
}

// convert returns value as the type that schema wants, or as it was if that would change its meaning.
func convert(value json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	if schema == nil || schema.Type == "" || hasType(value, schema.Type) {
		return value
	}
	switch got, want := typeOf(value), schema.Type; {
	case got == "string":
		var text string
		_ = json.Unmarshal(value, &text)
		text = strings.TrimSpace(text)
		if want == "boolean" {
			text = strings.ToLower(text)
		}
		if inner := json.RawMessage(text); json.Valid(inner) && typeOf(inner) != "string" {
			if inner = convert(inner, schema); hasType(inner, want) {
				return inner
			}
		}
		// Text that starts as a list does may be a broken one.
		if want == "array" && schema.Items != nil && schema.Items.Type == "string" && text != "" && text[0] != '[' {
			return slices.Concat([]byte("["), value, []byte("]"))
		}
	case got == "number" && want == "integer":
		const exact = 1 << 53
		if n, err := strconv.ParseFloat(string(value), 64); err == nil && n == math.Trunc(n) && math.Abs(n) < exact {
			return strconv.AppendInt(nil, int64(n), 10)
		}
	case want == "string" && (got == "integer" || got == "number" || got == "boolean"):
		return plain.JSON(string(value))
	case want == "array" && string(value) == "{}": // Lua has one empty table for both.
		return json.RawMessage("[]")
	}
	return value
}

// known checks an object's members against a schema that lists them all, and returns them under the schema's names.
// An argument that would be dropped is an error, because the call would then do something other than was asked.
func known(args map[string]json.RawMessage, schema *jsonschema.Schema, owner string) (map[string]json.RawMessage, error) {
	checked := map[string]json.RawMessage{}
	for _, given := range slices.Sorted(maps.Keys(args)) {
		value := args[given]
		i := slices.IndexFunc(schema.PropertyOrder, func(name string) bool { return strings.EqualFold(name, given) })
		switch {
		case typeOf(value) == "null", i < 0 && (string(value) == `""` || slices.Contains(remarks, given)):
			continue
		case i < 0 && len(schema.PropertyOrder) == 0:
			return nil, fmt.Errorf("%s takes no arguments, so nothing was done; call it again without %.80q", owner, given)
		case i < 0:
			return nil, fmt.Errorf(`%s has no argument %.80q, so nothing was done; it takes "%s"`, owner, given, strings.Join(schema.PropertyOrder, `", "`))
		}
		name := schema.PropertyOrder[i]
		if _, twice := checked[name]; twice {
			return nil, fmt.Errorf("argument %q is given twice; send one", name)
		}
		var err error
		if checked[name], err = conforming(value, schema.Properties[name], name); err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// conforming converts and checks one argument, with all that it holds.
func conforming(value json.RawMessage, schema *jsonschema.Schema, name string) (json.RawMessage, error) {
	value = convert(value, schema)
	switch {
	case schema.Type != "" && !hasType(value, schema.Type):
		return nil, fmt.Errorf("argument %q must be of type %s, but got: %s", name, schema.Type, plain.Line(plain.Head(string(value), 200), 40))
	case schema.Type == "array" && schema.Items != nil:
		var items []json.RawMessage
		err := json.Unmarshal(value, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = conforming(items[i], schema.Items, fmt.Sprintf("%s[%d]", name, i))
		}
		return plain.JSON(items), err
	case schema.Type == "object" && len(schema.PropertyOrder) > 0:
		inner, err := members(value)
		if err == nil {
			inner, err = known(inner, schema, name)
		}
		return plain.JSON(inner), err
	}
	return value, nil
}
