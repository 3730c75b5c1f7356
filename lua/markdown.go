package lua

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/qed/qed/lua/internal/wire"
)

const markdownFile = "SKILL.md"

// IsMarkdown reports whether the skill is a SKILL.md, and so only a prompt.
func (s *Skill) IsMarkdown() bool { return strings.EqualFold(filepath.Base(s.Path), markdownFile) }

// expand returns the prompt of a SKILL.md.
func (s *Skill) expand(args string) (string, error) {
	const placeholder, maxPrompt = "$ARGUMENTS", 8 << 20
	_, body, fault := parseMarkdown(s.Source())
	if fault != nil {
		return "", s.explain(fault)
	}
	if args != "" && !strings.Contains(body, placeholder) {
		body += "\n\nArguments: " + placeholder
	}
	if len(body)+strings.Count(body, placeholder)*len(args) > maxPrompt {
		return "", s.fail("with these arguments the prompt is larger than the limit of 8 MiB")
	}
	folder := s.Folder()
	fill := strings.NewReplacer(placeholder, args, "${CLAUDE_SKILL_DIR}", folder, "$CLAUDE_SKILL_DIR", folder)
	return fmt.Sprintf("Folder of the %s skill: %s\n\n%s", s.Name, folder, fill.Replace(body)), nil
}

// Abridge shortens a prompt that Run made from a SKILL.md to about most bytes. It keeps the start, and says where to read on.
func (s *Skill) Abridge(prompt, args string, most int) string {
	if len(prompt) <= most {
		return prompt
	}
	source := s.Source()
	_, body, _ := parseMarkdown(source) // Run has accepted it.
	head := prompt[:strings.LastIndexByte(prompt[:most], '\n')+1]
	// The line that names the folder, the blank one after it and those of the arguments are not in the file.
	added := 2 + strings.Count(args, "\n")*strings.Count(body, "$ARGUMENTS")
	before := strings.Count(source[:strings.LastIndex(source, body)], "\n")
	line := before + max(strings.Count(head, "\n")-added, 0) + 1
	note := fmt.Sprintf("[The skill goes on. Before you follow it, read the rest of %s, from line %d.]", s.Path, line)
	if args != "" {
		note += fmt.Sprintf("\nArguments: %.1000s", args)
	}
	return head + note
}

func faultAt(line int, reason string) *wire.Fault {
	return &wire.Fault{Place: wire.Place{Line: line}, Reason: reason}
}

// parseMarkdown reads the Agent Skills format. Fields that we do not use are other agents' business;
// allowed-tools is among them, since a skill grants nothing here.
func parseMarkdown(source string) (meta wire.Meta, body string, fault *wire.Fault) {
	lines := strings.Split(source, "\n")
	var fences []int
	for i, line := range lines {
		if line = strings.TrimRight(line, " \t"); line == "---" {
			fences = append(fences, i)
		} else if len(fences) == 0 && line != "" {
			break
		}
	}
	if len(fences) < 2 {
		return meta, "", faultAt(1, "the file must begin with front matter between two lines of ---")
	}
	var front struct {
		Description string
		Hint        yaml.Node `yaml:"argument-hint"`
		UserOnly    string    `yaml:"disable-model-invocation"`
	}
	// The opening fence is YAML too, and keeping it keeps the line numbers.
	var root yaml.Node
	text := strings.ReplaceAll(strings.Join(lines[:fences[1]], "\n"), "\u00a0", " ")
	text = bareHint().ReplaceAllStringFunc(text, quoteValue)
	err := yaml.Unmarshal([]byte(text), &root)
	if err != nil && yaml.Unmarshal([]byte(bareValue().ReplaceAllStringFunc(text, quoteValue)), &root) == nil {
		err = nil
	}
	if nodes(&root) > maxNodes {
		return meta, "", faultAt(fences[0]+1, fmt.Sprintf("the front matter is over the limit of %d keys and values", maxNodes))
	}
	if err = cmp.Or(err, root.Decode(&front)); err != nil {
		return meta, "", yamlFault(err)
	}
	body = strings.TrimSpace(strings.Join(lines[fences[1]+1:], "\n"))
	switch {
	case strings.TrimSpace(front.Description) == "":
		return meta, "", faultAt(fences[0]+1, "the front matter needs a description")
	case body == "":
		return meta, "", faultAt(fences[1]+1, "there are no instructions after the front matter")
	}
	if yaml.Unmarshal([]byte(front.UserOnly), &meta.UserOnly) != nil {
		return meta, "", faultAt(fences[0]+1, "disable-model-invocation must be true or false")
	}
	// Descriptions go with every request.
	meta.Description, meta.Hint = fmt.Sprintf("%.4096s", front.Description), front.Hint.Value
	meta.Functions = []string{wire.Run}
	return meta, body, nil
}

// People write [file] [line] with no quotes, and do not mean a list.
var bareHint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^argument-hint: +\[.*\].*$`) })

// A value such as "Use when: a bug arrives" is not YAML unless it is quoted, but other agents take it as text.
// It may go on over indented lines. One that begins a block, or that is quoted from end to end, is left alone.
var bareValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\w-]+: +(?:[^\s|>"'#].*(?:\n +\S.*)*|["'].*["'].*[^\s"'] *$)`)
})

func quoteValue(entry string) string {
	key, value, _ := strings.Cut(entry, ":")
	return key + ": '" + strings.ReplaceAll(strings.TrimSpace(value), "'", "''") + "'"
}

// maxNodes bounds the decoder, which compares every key with every other, and does so at start-up.
const maxNodes = 1000

func nodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += nodes(child)
	}
	return count
}

func yamlFault(err error) *wire.Fault {
	reason, advice := strings.TrimPrefix(err.Error(), "yaml: "), "; quote a value that holds a colon or brackets"
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		reason, advice = wrong.Errors[0], ""
	}
	line := 1
	if _, err := fmt.Sscanf(reason, "line %d:", &line); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	return faultAt(line, "bad front matter: "+reason+advice)
}
