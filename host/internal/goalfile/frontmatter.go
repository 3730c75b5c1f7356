package goalfile

import (
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/qed/qed/host/internal/goal"
)

// fields are the options of a file, as far as it has been read.
type fields struct {
	goal.Line
	// given has the line of each option.
	given map[string]int
}

func findOption(name string) *goal.Option {
	for _, o := range goal.FileOptions() {
		if o.Name == "--"+name {
			return &o
		}
	}
	return nil
}

// read takes in the front matter, whose first line has the given number.
// YAML gets one entry at a time, because it does not reliably say on which line an error is.
func (f *fields) read(lines []string, number int) error {
	for len(lines) > 0 {
		length := 1
		for length < len(lines) && continues(lines[length]) {
			length++
		}
		if err := f.readEntry(lines[:length], number); err != nil {
			return err
		}
		lines, number = lines[length:], number+length
	}
	return nil
}

func continues(line string) bool {
	return line == "" || strings.ContainsRune(" \t-]#", rune(line[0])) && !strings.HasPrefix(line, "--")
}

func (f *fields) readEntry(lines []string, number int) error {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(asTyped(lines)), &document); err != nil {
		offset, problem := locate(err, lines)
		return mistakeAt(number+offset, "%s. Write name: value, with the whole value in quotes if it starts with a quote or a bracket", problem)
	}
	if len(document.Content) == 0 {
		return nil
	}
	entry := document.Content[0]
	if entry.Kind != yaml.MappingNode {
		return mistakeAt(number+entry.Line-1, "expected an option as name: value, with a space after the colon")
	}
	for i := 0; i+1 < len(entry.Content); i += 2 {
		if err := f.take(entry.Content[i], entry.Content[i+1], lines, number); err != nil {
			return err
		}
	}
	return nil
}

// locate returns the index of the first line from which on the entry cannot be read, and what YAML says is wrong.
func locate(err error, lines []string) (offset int, problem string) {
	const longestSearched = 200
	problem = yamlPrefix().ReplaceAllString(err.Error(), "")
	if len(lines) > longestSearched {
		return 0, problem
	}
	for offset = len(lines) - 1; offset > 0; offset-- {
		if yaml.Unmarshal([]byte(asTyped(lines[:offset])), new(yaml.Node)) == nil {
			break
		}
	}
	return offset, problem
}

var (
	yamlPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (line \d+: )?`) })
	valueLine  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\s*(?:-|[\w-]+:)[ \t]+)(\S.*?)\s*$`) })
	// misread matches the commands and globs that YAML would take for its own syntax: it drops the ! of "! grep x",
	// reads **/*.js as an alias, splits "echo a: b" in two, and sees a comment in "grep ' #x'".
	misread = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^[*!&{@%`]|:\\s|:$|['\"].*\\s#") })
)

// asTyped joins the lines of an entry, with quotes around each plain value that YAML would misread.
func asTyped(lines []string) string {
	var b strings.Builder
	// The lines of a block, which | or > opens, are indented further than the line that opens it.
	blockIndent := -1
	for _, line := range lines {
		text := strings.TrimLeft(line, " \t")
		indent := len(line) - len(text)
		if blockIndent >= 0 && (indent > blockIndent || text == "") {
			b.WriteString(line + "\n")
			continue
		}
		blockIndent = -1
		// YAML forbids the tab that many editors indent with.
		line = strings.Repeat(" ", indent) + text
		if match := valueLine().FindStringSubmatch(line); match != nil {
			switch value := match[2]; {
			case value[0] == '|' || value[0] == '>':
				blockIndent = indent
			case !strings.ContainsRune(`'"[#`, rune(value[0])) && misread().MatchString(value):
				line = match[1] + "'" + strings.ReplaceAll(withoutComment(value), "'", "''") + "'"
			}
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

// withoutComment leaves alone a # that follows a quote, since it may be inside that. The shell knows a comment too.
func withoutComment(value string) string {
	if before, _, found := strings.Cut(value, " #"); found && !strings.ContainsAny(before, `'"`) {
		return strings.TrimSpace(before)
	}
	return value
}

// take gives the Goal one option of the entry whose lines start at the given number.
func (f *fields) take(key, value *yaml.Node, lines []string, number int) error {
	name, line := key.Value, number+key.Line-1
	option := findOption(name)
	if option == nil {
		var names []string
		for _, o := range goal.FileOptions() {
			names = append(names, strings.TrimPrefix(o.Name, "--"))
		}
		return mistakeAt(line, "unknown option %.60q; a Goal file takes %s", name, strings.Join(names, ", "))
	}
	if earlier := f.given[name]; earlier != 0 && !option.Repeats {
		return mistakeAt(line, "%s is already given on line %d", name, earlier)
	}
	f.given[name] = line

	values := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		values = value.Content
		isShellTest := len(values) == 1 && values[0].Style == 0 && strings.HasPrefix(typedAt(lines, value), "[ ")
		if isShellTest && name != "protect" {
			return mistakeAt(line, "[ … ] could be a list or a shell test; put the command in quotes")
		}
	}
	if len(values) > 1 && !option.Repeats {
		return mistakeAt(line, "%s takes one value, not a list", name)
	}
	for _, v := range values {
		// Inside brackets, YAML drops the ! that inverts a command, and leaves no trace of it in the node.
		if strings.HasPrefix(typedAt(lines, v), "!") && v.Style == 0 {
			return mistakeAt(number+v.Line-1, "%s has a value that starts with !; put it in quotes", name)
		}
		// YAML joins such lines with a space, which would make one command of two.
		if v.Style == 0 && !strings.HasPrefix(typedAt(lines, v), v.Value) {
			return mistakeAt(number+v.Line-1, "%s has a value that runs over several lines; start each value of a list with \"- \"", name)
		}
		// A script exits as its last line does, so a failure before that would go unnoticed.
		isScript := v.Style == yaml.LiteralStyle && strings.Contains(strings.TrimSpace(v.Value), "\n")
		if isScript && (name == "check" || name == "setup") {
			v.Value = "set -e\n" + v.Value
		}
		if problem := f.takeValue(option, v); problem != "" {
			return mistakeAt(number+min(v.Line, len(lines))-1, "%s %s", name, problem)
		}
	}
	return nil
}

// typedAt returns the rest of the line from where the node starts.
func typedAt(lines []string, n *yaml.Node) string {
	if n.Line > len(lines) {
		return ""
	}
	line := []rune(lines[n.Line-1])
	return string(line[min(n.Column-1, len(line)):])
}

// takeValue returns what is wrong with v, or nothing.
func (f *fields) takeValue(option *goal.Option, v *yaml.Node) (problem string) {
	text := strings.TrimSpace(v.Value)
	switch {
	case v.Kind != yaml.ScalarNode || v.Anchor != "" || v.Style&yaml.TaggedStyle != 0:
		return "takes one value or a list of them; put this value in quotes"
	case text == "":
		return "has no value"
	case strings.ContainsRune("‘’“”", []rune(text)[0]):
		return `has a typographic quote; use ' or "`
	case strings.HasPrefix(text, "`") && strings.HasSuffix(text, "`"):
		// The shell would run what the command prints, and pass if that is nothing.
		return "is in backticks; write it without them"
	case option.Flag != nil:
		flag := option.Flag(&f.Line)
		if v.Decode(flag) != nil || v.Tag == "!!null" {
			return "takes true or false"
		}
		// An edit keeps what its file does not mention, so "fresh: false" must be told from silence.
		f.NoFresh = f.NoFresh || flag == &f.Fresh && !f.Fresh
	default:
		if err := option.Take(&f.Line, text); err != nil {
			return err.Error()
		}
	}
	return ""
}
