package lua

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qed/qed/lua/internal/wire"
)

const markdownFile = "SKILL.md"

func (s *Skill) markdown() bool { return strings.EqualFold(filepath.Base(s.Path), markdownFile) }

// expand returns the prompt of a SKILL.md.
func (s *Skill) expand(args string) (string, error) {
	const placeholder, maxPrompt = "$ARGUMENTS", 8 << 20
	_, body, fault := parseMarkdown(s.Source())
	if fault != nil {
		return "", s.blame(fault.Line, fault.Reason)
	}
	if args != "" && !strings.Contains(body, placeholder) {
		body += "\n\nArguments: " + placeholder
	}
	if len(body)+strings.Count(body, placeholder)*len(args) > maxPrompt {
		return "", s.blame(0, "with these arguments the prompt is larger than the limit of 8 MiB")
	}
	return fmt.Sprintf("Folder of the %s skill: %s\n\n%s", s.Name, filepath.Dir(s.Path), strings.ReplaceAll(body, placeholder, args)), nil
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
		return meta, "", &wire.Fault{Line: 1, Reason: "the file must begin with front matter between two lines of ---"}
	}
	var front struct {
		Description string
		Hint        yaml.Node `yaml:"argument-hint"`
		UserOnly    string    `yaml:"disable-model-invocation"`
	}
	// The opening fence is YAML too, and keeping it keeps the line numbers.
	var root yaml.Node
	text := strings.ReplaceAll(strings.Join(lines[:fences[1]], "\n"), "\u00a0", " ")
	err := yaml.Unmarshal([]byte(bareHint.ReplaceAllStringFunc(text, quoteHint)), &root)
	if nodes(&root) > maxNodes {
		return meta, "", &wire.Fault{Line: fences[0] + 1, Reason: fmt.Sprintf("the front matter is over the limit of %d keys and values", maxNodes)}
	}
	if err = cmp.Or(err, root.Decode(&front)); err != nil {
		return meta, "", yamlFault(err)
	}
	body = strings.TrimSpace(strings.Join(lines[fences[1]+1:], "\n"))
	switch {
	case strings.TrimSpace(front.Description) == "":
		return meta, "", &wire.Fault{Line: fences[0] + 1, Reason: "the front matter needs a description"}
	case body == "":
		return meta, "", &wire.Fault{Line: fences[1] + 1, Reason: "there are no instructions after the front matter"}
	}
	if yaml.Unmarshal([]byte(front.UserOnly), &meta.UserOnly) != nil {
		return meta, "", &wire.Fault{Line: fences[0] + 1, Reason: "disable-model-invocation must be true or false"}
	}
	// Descriptions go with every request.
	meta.Description, meta.Hint, meta.Runs = fmt.Sprintf("%.4096s", front.Description), front.Hint.Value, true
	return meta, body, nil
}

// People write [file] [line] with no quotes, and do not mean a list.
var bareHint = regexp.MustCompile(`(?m)^argument-hint: +\[.*\].*$`)

func quoteHint(line string) string {
	key, hint, _ := strings.Cut(line, ":")
	return key + ": '" + strings.ReplaceAll(strings.TrimSpace(hint), "'", "''") + "'"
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
	return &wire.Fault{Line: line, Reason: "bad front matter: " + reason + advice}
}
