package settings

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"
)

// A kind is a type of value.
type kind interface {
	// read returns the Go value, or an error that says what is accepted. The error never repeats
	// free text, which may be a secret in the wrong place.
	read(v hujson.Value) (any, error)
}

func literal(v hujson.Value, kind hujson.Kind) (string, bool) {
	l, ok := v.Value.(hujson.Literal)
	return l.String(), ok && l.Kind() == kind
}

// found describes a value that was refused.
func found(v hujson.Value) string {
	switch v.Value.Kind() {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "a string"
	}
	return fmt.Sprintf("%.40s", v.Value)
}

type whole struct {
	least, most int64
	canBeOff    bool
}

func (w whole) read(v hujson.Value) (any, error) {
	digits, ok := literal(v, '0')
	n, err := strconv.ParseFloat(digits, 64)
	inRange := n >= float64(w.least) && n <= float64(w.most) || w.canBeOff && n == -1
	if ok && err == nil && inRange && n == math.Trunc(n) {
		return int64(n), nil
	}
	off := ""
	if w.canBeOff {
		off = ", or -1 for no limit"
	}
	return nil, fmt.Errorf("must be a whole number from %d to %d%s; found %s", w.least, w.most, off, found(v))
}

type boolean struct{}

func (boolean) read(v hujson.Value) (any, error) {
	if k := v.Value.Kind(); k == 't' || k == 'f' {
		return k == 't', nil
	}
	return nil, fmt.Errorf("must be true or false; found %s", found(v))
}

type oneOf []string

var approvalModes = oneOf{"plan", "default", "auto-edit", "sandbox", "yolo"}

func (o oneOf) read(v hujson.Value) (any, error) {
	s, ok := literal(v, '"')
	if s = strings.TrimSpace(s); ok && slices.Contains(o, s) {
		return s, nil
	}
	return nil, fmt.Errorf("must be one of: %s", strings.Join(o, ", "))
}

// A text is a string of some shape. Spaces around it do not count.
type text struct {
	want  string
	valid func(string) bool
}

var (
	modelName    = text{`a model name such as "gpt-5" or "ollama:qwen3:8b"`, isLine}
	skillName    = text{"a skill's name", isLine}
	commandName  = text{"a program's name or path", isLine}
	pluginName   = text{"a plugin's name, or its path from this file", isLine}
	variableName = text{"the name of an environment variable (not the key itself), or empty", isVariable}
	webAddress   = text{"a URL that starts with http:// or https://", isWebAddress}
	folder       = text{"a path that is absolute or starts with ~/", isRooted}
	rule         = text{`a rule such as "Bash(go test *)"`, func(s string) bool { return s != "" }}
)

func (t text) read(v hujson.Value) (any, error) {
	s, ok := literal(v, '"')
	if !ok {
		return nil, fmt.Errorf("must be %s; found %s", t.want, found(v))
	}
	if s = strings.TrimSpace(s); !t.valid(s) {
		return nil, fmt.Errorf("must be %s", t.want)
	}
	return s, nil
}

func isLine(s string) bool { return s != "" && !strings.ContainsFunc(s, unicode.IsControl) }

func isRooted(s string) bool { return filepath.IsAbs(s) || s == "~" || strings.HasPrefix(s, "~/") }

func isVariable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func isWebAddress(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// A scalar is any string, spaces and all, or a number or truth value that stands for its own spelling.
type scalar struct{}

func (scalar) read(v hujson.Value) (any, error) {
	if s, ok := scalarText(v); ok {
		return s, nil
	}
	return nil, fmt.Errorf("must be a string; found %s", found(v))
}

func scalarText(v hujson.Value) (string, bool) {
	l, ok := v.Value.(hujson.Literal)
	return l.String(), ok && l.Kind() != 'n'
}

// A listOf is a list whose items read as strings.
type listOf struct{ item kind }

func (l listOf) read(v hujson.Value) (any, error) {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		return nil, fmt.Errorf("must be a list of strings in [ ]; found %s", found(v))
	}
	items := make([]string, len(array.Elements))
	for i, element := range array.Elements {
		item, err := l.item.read(element)
		if err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
		items[i], _ = item.(string)
	}
	return items, nil
}

// rules is a kind of its own because the host's parser has the last word on each item.
type rules struct{}

func (rules) read(v hujson.Value) (any, error) { return listOf{rule}.read(v) }

// pairs is an object of strings, in whose values the given characters are forbidden.
type pairs struct{ forbidden string }

var (
	headers     = pairs{"\x00\r\n"}
	environment = pairs{"\x00"}
)

func (p pairs) read(v hujson.Value) (any, error) {
	obj, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("must be an object of strings in { }; found %s", found(v))
	}
	result := make(map[string]string, len(obj.Members))
	for _, m := range obj.Members {
		name, _ := literal(m.Name, '"')
		value, ok := scalarText(m.Value)
		switch {
		case !isLine(name) || strings.ContainsAny(name, "=: "):
			return nil, errors.New(`must have names without spaces, "=" or ":"`)
		case !ok:
			return nil, fmt.Errorf("must give %.60q a string; found %s", name, found(m.Value))
		case strings.ContainsAny(value, p.forbidden):
			return nil, fmt.Errorf("must give %.60q a value without any of %q", name, p.forbidden)
		}
		result[name] = value
	}
	return result, nil
}

// object is any JSON object. It is kept as text, so that no merge reaches inside it.
type object struct{}

type jsonText string

func (object) read(v hujson.Value) (any, error) {
	if v.Value.Kind() != '{' {
		return nil, fmt.Errorf("must be an object in { }; found %s", found(v))
	}
	v = v.Clone()
	v.Minimize()
	return jsonText(v.Pack()), nil
}
