package schema

import "testing"

func TestSchemasThatServersRefuseAreRewritten(t *testing.T) {
	for name, c := range map[string]struct{ given, want string }{
		"none":          {``, `{"properties":{},"type":"object"}`},
		"not an object": {`true`, `{"properties":{},"type":"object"}`},
		"no properties": {`{"type":"object"}`, `{"properties":{},"type":"object"}`},
		"alternatives": {
			`{"properties":{"a":{}},"oneOf":[{"properties":{"op":{"const":1}},"required":["op"]},{"properties":{"op":{"const":2}}}]}`,
			`{"properties":{"a":{},"op":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		},
		"parts that all apply": {
			`{"required":["a"],"allOf":[{"properties":{"a":{}}},{"properties":{"b":{"maximum":9007199254740993}},"required":["b"]}]}`,
			`{"properties":{"a":{},"b":{"maximum":9007199254740993}},"required":["a","b"],"type":"object"}`,
		},
		"references in a circle": {
			`{"anyOf":[{"$ref":"#/$defs/A"},{"$ref":"#/none"}],"$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}}}`,
			`{"$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}},"properties":{"a":{}},"type":"object"}`,
		},
		"arrays with no items": {
			`{"type":"object","properties":{"type":{"type":"array","items":{"anyOf":[{"type":["array","null"]}]}},"b":{"default":{"type":"array"}}}}`,
			`{"properties":{"b":{"default":{"type":"array"}},"type":{"items":{"anyOf":[{"items":{},"type":["array","null"]}]},"type":"array"}},"type":"object"}`,
		},
	} {
		if got := string(Portable([]byte(c.given))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestASoundSchemaKeepsItsBytes(t *testing.T) {
	const sound = `{"type": "object", "properties": {"z": {"type": "array", "items": {}}, "a": {"anyOf": [{}]}}, "required": ["z"]}`
	for range 2 {
		if got := string(Portable([]byte(sound))); got != sound {
			t.Errorf("got %s", got)
		}
	}
}

func FuzzRewritingTwiceChangesNothing(f *testing.F) {
	f.Add(`{"oneOf":[{"$ref":"#/$defs/A"}],"$defs":{"A":{"properties":{"a":{"type":"array"}}}}}`)
	f.Add(`{"$ref":"#/properties/a","properties":{"a":{"properties":{"b":{"type":[{}]}}}}}`)
	f.Fuzz(func(t *testing.T, given string) {
		once := Portable([]byte(given))
		if twice := Portable(once); string(twice) != string(once) {
			t.Errorf("%s became %s", once, twice)
		}
	})
}

// The first request pays this once for each tool.
func BenchmarkFirstLookAtASoundSchema(b *testing.B) {
	sound := []byte(`{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},` +
		`"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["file_path","old_string","new_string"]}`)
	for b.Loop() {
		rewritten.Clear()
		Portable(sound)
	}
}
