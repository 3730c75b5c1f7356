package tool

import (
	"embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/provider"
)

//go:embed describe/*.md
var descriptions embed.FS

// define makes one of this package's tools. What it returns is a fact about the world.
func define[A any](name string, prepare func(A) (Call, error)) Tool {
	description, err := descriptions.ReadFile("describe/" + name + ".md")
	if err != nil {
		panic(err)
	}
	t := Define(name, string(description), prepare)
	t.Proves = journal.ExternalFact
	return t
}

// Define makes a tool whose arguments are the fields of A, so that its schema and its checks cannot drift apart.
// A field is required unless it is tagged omitempty, and a required string may be empty only if it is a pointer.
// The tag jsonschema describes a field, and the tag enum lists its values.
func Define[A any](name, description string, prepare func(A) (Call, error)) Tool {
	schema := schemaOf[A]()
	return Tool{
		Tool:  provider.Tool{Name: name, Description: strings.TrimSpace(description), Parameters: plain.JSON(schema)},
		Takes: append([]string{}, schema.PropertyOrder...),
		Prepare: func(raw json.RawMessage) (Call, error) {
			var args A
			if err := decode(name, raw, schema, &args); err != nil {
				return Call{}, err
			}
			call, err := prepare(args)
			call.Action.Tool, call.Args = name, args
			return call, err
		},
	}
}

// decode fills in the fields of the struct that into points to.
func decode(tool string, raw json.RawMessage, schema *jsonschema.Schema, into any) error {
	given, err := Arguments(raw, schema)
	if err == nil {
		given, err = known(given, schema, tool)
	}
	if err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		name := argumentName(field)
		// The types have been checked, so only a number can still fail.
		if given[name] != nil && json.Unmarshal(given[name], value.Addr().Interface()) != nil {
			return fmt.Errorf("argument %q is out of range", name)
		}
		if slices.Contains(schema.Required, name) && value.IsZero() {
			return fmt.Errorf(`argument %q is missing; %s needs "%s"`, name, tool, strings.Join(schema.Required, `", "`))
		}
	}
	return nil
}

func argumentName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func schemaOf[A any]() *jsonschema.Schema {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err)
	}
	for field := range reflect.TypeFor[A]().Fields() {
		property := schema.Properties[argumentName(field)]
		for _, value := range strings.Fields(field.Tag.Get("enum")) {
			property.Enum = append(property.Enum, value)
		}
	}
	simplify(schema)
	return schema
}

// simplify removes what some servers refuse in a schema: lists of types, and additionalProperties.
func simplify(schema *jsonschema.Schema) {
	if len(schema.Types) > 0 {
		schema.Type = schema.Types[len(schema.Types)-1] // The first one is "null".
		schema.Types = nil
	}
	schema.AdditionalProperties = nil
	if schema.Type == "object" && schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range schema.Properties {
		simplify(property)
	}
	if schema.Items != nil {
		simplify(schema.Items)
	}
}

// noteRoom is the part of a result that is held back for a closing note.
const noteRoom = 200

// outputLimit is never so small that a note would crowd out the result.
func outputLimit(maxOutput func() int) int { return max(maxOutput(), 2*noteRoom) }

// noted puts the tool's own remark on a line of its own after text.
func noted(text, format string, args ...any) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + "[" + fmt.Sprintf(format, args...) + "]"
}

func bounded(text string, limit int) string { return plain.Cut(validUTF8(text), limit) }

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func failure(err error, maxOutput func() int) Result {
	return Result{Output: bounded(err.Error(), outputLimit(maxOutput)), IsError: true}
}
