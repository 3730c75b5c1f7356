// Package schema rewrites a tool's JSON Schema into a form that every server takes. One tool that a server
// objects to fails every request, and an MCP server may offer any schema. The result may allow more than the
// original did, since the tool checks its own arguments anyway. The package knows nothing else of qed.
package schema

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

type object = map[string]any

// rewritten holds the result for each schema, because the same tools are sent at every step.
var rewritten sync.Map

// Portable returns a schema of type "object" with no alternatives at the top, in which every array has "items".
// A schema that is like that already comes back byte for byte.
func Portable(schema json.RawMessage) json.RawMessage {
	if known, ok := rewritten.Load(string(schema)); ok {
		return known.(json.RawMessage)
	}
	result := json.RawMessage(bytes.Clone(schema))
	top := decode(schema)
	flatten(top)
	addItems(top)
	if !reflect.DeepEqual(top, decode(schema)) {
		result, _ = json.Marshal(top) // Every value came out of a JSON parser.
	}
	rewritten.Store(string(schema), result)
	return result
}

// decode takes whatever is not an object for a schema that says nothing.
func decode(schema []byte) object {
	var top object
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	if decoder.Decode(&top) != nil || top == nil {
		return object{}
	}
	return top
}

// flatten makes top a plain object that has the properties of all its branches.
func flatten(top object) {
	f := flattener{top: top, properties: map[string][]any{}, followed: map[string]bool{}}
	f.collect(top, true)
	own, _ := top["properties"].(object)
	if own == nil {
		own = object{}
	}
	for name, choices := range f.properties {
		switch {
		case own[name] != nil:
		case len(choices) == 1:
			own[name] = choices[0]
		default:
			own[name] = object{"anyOf": choices}
		}
	}
	top["type"], top["properties"] = "object", own
	if len(f.required) > 0 {
		top["required"] = f.required
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "$ref", "enum", "const", "not"} {
		delete(top, keyword)
	}
}

type flattener struct {
	top object
	// properties holds the different schemas that the branches give to each property.
	properties map[string][]any
	required   []any
	// followed holds the references that were read, which may form a circle.
	followed map[string]bool
}

// collect reads one branch. What it requires is required only if the branch always applies.
func (f *flattener) collect(value any, always bool) {
	branch, _ := value.(object)
	properties, _ := branch["properties"].(object)
	for name, property := range properties {
		f.properties[name] = appendNew(f.properties[name], property)
	}
	if required, _ := branch["required"].([]any); always {
		for _, name := range required {
			f.required = appendNew(f.required, name)
		}
	}
	if ref, _ := branch["$ref"].(string); strings.HasPrefix(ref, "#/") && !f.followed[ref] {
		f.followed[ref] = true
		f.collect(f.resolve(ref), always)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := branch[keyword].([]any)
		for _, b := range branches {
			f.collect(b, always && keyword == "allOf")
		}
	}
}

func (f *flattener) resolve(ref string) any {
	var value any = f.top
	for name := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		parent, _ := value.(object)
		value = parent[name]
	}
	return value
}

func appendNew(list []any, value any) []any {
	if slices.ContainsFunc(list, func(old any) bool { return reflect.DeepEqual(old, value) }) {
		return list
	}
	return append(list, value)
}

// addItems lets every array that says nothing of its items hold anything. It goes only where schemas stand,
// so that a default or an example is left alone.
func addItems(value any) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			addItems(item)
		}
		return
	}
	schema, _ := value.(object)
	types, _ := schema["type"].([]any)
	if (schema["type"] == "array" || slices.Contains(types, "array")) && schema["items"] == nil {
		schema["items"] = object{}
	}
	for keyword, inner := range schema {
		switch keyword {
		case "items", "prefixItems", "contains", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			addItems(inner)
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := inner.(object)
			for _, s := range named {
				addItems(s)
			}
		}
	}
}
