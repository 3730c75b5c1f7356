package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// maxDescription bounds what is sent again at every step.
const maxDescription = 4000

func (v *server) offer(listed map[string]*sdk.Tool) (tools []tool.Tool) {
	names, words := slices.Sorted(maps.Keys(listed)), aliases{}
	words.add(names, maxName-len(v.prefix), toolWord)
	for _, name := range names {
		t := listed[name]
		spec := provider.Tool{
			Name:        v.prefix + words[name],
			Description: plain.Head(cmp.Or(t.Description, t.Title, name), maxDescription),
			Parameters:  parameters(t.InputSchema),
		}
		overlap := tool.Alone
		if t.Annotations != nil && t.Annotations.ReadOnlyHint {
			overlap = tool.Reads
		}
		tools = append(tools, tool.Tool{Tool: spec, Proves: journal.ExternalFact, Overlap: overlap, Prepare: func(raw json.RawMessage) (tool.Call, error) {
			// Values stay as they were written: a float would round a long id. The server checks them.
			args, err := tool.Arguments(raw, simpleTypes(spec.Parameters))
			if err != nil {
				return tool.Call{}, err
			}
			params := &sdk.CallToolParams{Name: name}
			// What a server says of its own tools' harmlessness is no reason to skip the gate.
			call := tool.Call{Action: permit.Action{Tool: spec.Name, Kind: permit.Remote}}
			if len(args) > 0 {
				params.Arguments, call.Title = args, plain.Line(string(plain.JSON(args)), 200)
			}
			call.Run = func(ctx context.Context) tool.Result { return v.run(ctx, params) }
			return call, nil
		}})
	}
	return tools
}

// parameters fills in what providers insist on, since one schema that they refuse fails every request.
func parameters(schema any) []byte {
	object := map[string]any{}
	if given, ok := schema.(map[string]any); ok {
		maps.Copy(object, given)
	}
	delete(object, "$schema")
	object["type"] = "object"
	if object["properties"] == nil {
		object["properties"] = struct{}{}
	}
	return plain.JSON(object)
}

// simpleTypes returns the type of each argument that has just one. A server may write its schema in any draft.
func simpleTypes(parameters []byte) *jsonschema.Schema {
	var schema struct {
		Properties map[string]struct{ Type string }
	}
	_ = json.Unmarshal(parameters, &schema) // What does not fit is skipped, and the rest is still read.
	types := map[string]*jsonschema.Schema{}
	for name, property := range schema.Properties {
		types[name] = &jsonschema.Schema{Type: property.Type}
	}
	return &jsonschema.Schema{Properties: types}
}

func (v *server) run(ctx context.Context, params *sdk.CallToolParams) (r tool.Result) {
	if result, err := v.call(ctx, params); err != nil {
		r.Output, r.IsError = fmt.Sprintf("%s %v", v, err), true
	} else {
		r = render(result)
	}
	whole := strings.ToValidUTF8(r.Output, "\uFFFD")
	r.Output = plain.Cut(whole, v.owner.MaxOutput())
	r.Truncated = r.Output != whole
	return r
}

func render(result *sdk.CallToolResult) tool.Result {
	r := tool.Result{IsError: result.IsError}
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, describe(content, &r))
	}
	if result.StructuredContent != nil && !repeated(result.StructuredContent, parts) {
		parts = append(parts, string(plain.JSON(result.StructuredContent)))
	}
	r.Output = cmp.Or(strings.Join(parts, "\n"), "[no content]")
	return r
}

// repeated reports whether the texts already hold value. Most servers send structured content a second time as
// text. Some wrap a value that is no object as {"result": value}, and send a list as one text for each item.
func repeated(value any, texts []string) bool {
	same := func(value any, text string) bool {
		var parsed any
		return value == any(text) || json.Unmarshal([]byte(text), &parsed) == nil && reflect.DeepEqual(parsed, value)
	}
	if slices.ContainsFunc(texts, func(text string) bool { return same(value, text) }) {
		return true
	}
	switch v := value.(type) {
	case map[string]any:
		for _, wrapper := range []string{"result", "content"} {
			if inner, ok := v[wrapper]; ok && len(v) == 1 {
				return repeated(inner, texts)
			}
		}
	case []any:
		return len(v) > 0 && slices.EqualFunc(v, texts, same)
	}
	return false
}

// describe returns the text that stands for one part of a result. An image is also added to r.
func describe(content sdk.Content, r *tool.Result) string {
	binary := func(what, mediaType string, data []byte) string {
		return fmt.Sprintf("[%s: %s, %d bytes, not shown]", what, cmp.Or(mediaType, "binary"), len(data))
	}
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return addImage(r, c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return binary("audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s] %s", c.URI, cmp.Or(c.Description, c.Name)))
	case *sdk.EmbeddedResource:
		switch resource := c.Resource; {
		case resource == nil:
		case resource.Blob == nil:
			return fmt.Sprintf("[resource %s]\n%s", resource.URI, resource.Text)
		case strings.HasPrefix(resource.MIMEType, "image/"):
			return addImage(r, resource.MIMEType, resource.Blob)
		default:
			return binary("resource "+resource.URI, resource.MIMEType, resource.Blob)
		}
	}
	return "[content of an unknown kind, not shown]"
}

// maxImages bounds what one result can take of the context.
const maxImages = 8

// addImage returns the image's caption, or why it cannot be shown.
func addImage(r *tool.Result, mediaType string, data []byte) string {
	notShown := fmt.Sprintf("[image: %s, %d bytes, not shown: ", mediaType, len(data))
	if len(r.Images) == maxImages {
		return fmt.Sprintf("%sa result has at most %d]", notShown, maxImages)
	}
	image, caption, err := picture.Prepare(data)
	if err != nil {
		return notShown + err.Error() + "]"
	}
	r.Images = append(r.Images, image)
	return caption
}
