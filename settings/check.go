package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"
)

// maxUnknown is how many unknown keys of one file are worth a line each.
const maxUnknown = 20

// A checker holds one file against the table. Only what it accepts, spelled as the table spells it,
// is ever merged, so no other spelling can reach a key.
type checker struct {
	*file
	scope string
	// foreign marks a file of Qwen Code's, where only shared keys concern us.
	foreign   bool
	checkRule func(string) error

	values   map[string]any
	places   map[string][]hujson.Value
	warnings []string
	ignored  map[string]bool
	unknown  int
}

func (c *checker) check() error { return c.checkAt(nil, c.root) }

// checkAt checks the part of the file that is at path.
func (c *checker) checkAt(path []string, v hujson.Value) error {
	c.values, c.places, c.ignored = map[string]any{}, map[string][]hujson.Value{}, map[string]bool{}
	if err := c.visit(path, v); err != nil {
		return err
	}
	if c.unknown > maxUnknown {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: %d more unknown keys", c.path, c.unknown-maxUnknown))
	}
	return nil
}

func (c *checker) visit(path []string, v hujson.Value) error {
	spelled, dotted := pattern(path), strings.Join(path, ".")
	rows := c.rows(spelled, len(path) == 0)
	obj, isObject := v.Value.(*hujson.Object)
	isLeaf := len(rows) == 1 && len(rows[0].name) <= len(spelled)
	isNull := v.Value.Kind() == 'n'

	if c.scope == scopeWorkspace && (isLeaf || !isObject) && c.ignoreRestricted(rows, path, v) {
		return nil
	}
	switch {
	case isLeaf && rows[0].name == spelled:
		return c.accept(rows[0], path, v)
	case isLeaf || len(rows) == 0 || !isObject && !strings.HasPrefix(rows[0].name, spelled):
		c.warnUnknown(path, v)
		return nil
	case !isObject && (isNull || c.foreign):
		return nil
	case !isObject:
		return fmt.Errorf("%s: %.100q must be an object in { }, with keys such as %s; found %s", c.at(v), dotted, rows[0].name, found(v))
	}
	for _, m := range obj.Members {
		name, _ := literal(m.Name, '"')
		if err := c.visit(slices.Concat(path, c.steps(path, name)), m.Value); err != nil {
			return err
		}
	}
	return nil
}

// steps splits a member's name at its dots. Those in the name of a provider or server stay, unless a
// field follows: "gpt-4.1" is one step and "gpt-4.1.baseUrl" is two.
func (c *checker) steps(path []string, name string) []string {
	if len(path) == 2 && inSkillOptions(path) {
		return []string{name}
	}
	if len(path) != 1 || !named(path[0]) {
		return strings.Split(name, ".")
	}
	if i := strings.LastIndexByte(name, '.'); i >= 0 {
		if steps := []string{name[:i], name[i+1:]}; len(c.rows(pattern(slices.Concat(path, steps)), false)) > 0 {
			return steps
		}
	}
	return []string{name}
}

// rows returns the keys at or below a path, in any letter case; or the one key that the path runs past.
func (c *checker) rows(spelled string, isRoot bool) []key {
	var rows []key
	for _, k := range table {
		if (!c.foreign || k.is(shared)) && (isRoot || within(k.name, spelled) || within(spelled, k.name)) {
			rows = append(rows, k)
		}
	}
	return rows
}

func within(name, parent string) bool {
	n := len(parent)
	return len(name) >= n && strings.EqualFold(name[:n], parent) && (len(name) == n || name[n] == '.')
}

// ignoreRestricted warns of the restricted keys that a workspace's value would set or wipe, and
// reports whether that leaves nothing to check.
func (c *checker) ignoreRestricted(rows []key, path []string, v hujson.Value) bool {
	var names []string
	all := len(rows) > 0
	for _, k := range rows {
		all = all && k.is(restricted)
		name := withName(k.name, path)
		if len(c.warnings) > maxUnknown {
			name = k.name // providers can be named without end; rows cannot
		}
		if k.is(restricted) && !c.ignored[name] {
			c.ignored[name] = true
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: ignored %s, which only user or system settings can set",
			c.at(v), strings.Join(names, ", ")))
	}
	return all
}

// withName puts the name that a path gives in the place of NAME.
func withName(name string, path []string) string {
	if len(path) > 1 && named(path[0]) && isLine(path[1]) {
		return strings.Replace(name, anyName, fmt.Sprintf("%.60s", path[1]), 1)
	}
	return name
}

func (c *checker) accept(k key, path []string, v hujson.Value) error {
	dotted := strings.Join(path, ".")
	if inSkillOptions(path) {
		dotted = strings.ToLower(dotted) // A skill's name has no case.
	}
	if named(path[0]) && (!isLine(path[1]) || len(path[1]) > 100 || path[0] == "providers" && strings.Contains(path[1], ":")) {
		return fmt.Errorf("%s: %.60q cannot be a name in %s; use a short one without a colon", c.at(v), path[1], path[0])
	}
	if !utf8.Valid(c.text[v.StartOffset:v.EndOffset]) {
		return fmt.Errorf("%s: %s is not UTF-8 text; save the file as UTF-8", c.at(v), dotted)
	}
	value, err := k.kind.read(v)
	if err != nil {
		return fmt.Errorf("%s: %s %w", c.at(v), dotted, err)
	}
	if _, ok := k.kind.(rules); ok {
		list, _ := value.([]string)
		if i, err := firstBadRule(list, c.checkRule); err != nil {
			array, _ := v.Value.(*hujson.Array)
			return fmt.Errorf("%s: %s: %w", c.at(array.Elements[i]), dotted, err)
		}
	}
	if earlier, ok := c.values[dotted]; ok && !reflect.DeepEqual(earlier, value) {
		return fmt.Errorf("%s: %s already has another value on line %d; keep one", c.at(v), dotted, c.line(c.places[dotted][0]))
	}
	c.values[dotted] = value
	c.places[dotted] = append(c.places[dotted], v)
	return nil
}

func firstBadRule(list []string, checkRule func(string) error) (int, error) {
	if checkRule == nil {
		return 0, nil
	}
	for i, r := range list {
		if err := checkRule(r); err != nil {
			return i, err
		}
	}
	return 0, nil
}

func (c *checker) warnUnknown(path []string, v hujson.Value) {
	if c.foreign || path[0] == "$schema" || c.passOver(path, v) {
		return
	}
	if c.unknown++; c.unknown > maxUnknown {
		return
	}
	advice := " is ignored; `qed settings` lists the keys in use"
	if near := nearest(pattern(path)); near != "" {
		advice = fmt.Sprintf("; did you mean %q?", withName(near, path))
	}
	c.warnings = append(c.warnings, fmt.Sprintf("%s: unknown key %.100q%s", c.at(v), strings.Join(path, "."), advice))
}

// nearest returns the key or group that a misspelled or misplaced one was probably meant to be, or "".
func nearest(spelled string) string {
	spelled = strings.ToLower(fmt.Sprintf("%.100s", spelled))
	last := spelled[strings.LastIndexByte(spelled, '.')+1:]
	best, least := "", billion
	for _, k := range table {
		steps := strings.Split(k.name, ".")
		for i, step := range steps {
			// A field of a provider or a server means nothing outside its own group.
			outside := i > 0 && named(steps[0]) && !within(spelled, steps[0])
			if outside || !resembles(last, strings.ToLower(step)) {
				continue
			}
			name := strings.Join(steps[:i+1], ".")
			if distance := levenshtein.ComputeDistance(spelled, strings.ToLower(name)); distance < least {
				best, least = name, distance
			}
		}
	}
	return best
}

// resembles allows for a slip in every third letter, for letters that changed places, and for a missing ending.
func resembles(typed, word string) bool {
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	return levenshtein.ComputeDistance(typed, word) <= len(typed)/3 ||
		letters(typed) == letters(word) ||
		2*len(typed) > len(word) && strings.HasPrefix(word, typed)
}
