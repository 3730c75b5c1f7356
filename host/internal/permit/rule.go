package permit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A rule is Tool or Tool(spec).
type rule struct {
	text string
	kind Kind
	// tool is empty when the rule is about every action of its kind.
	tool string
	// spec is empty when the rule is about every call.
	spec string
	// pattern is the spec of a Command rule.
	pattern command
}

const mcpPrefix = "mcp__"

// CheckRule says what is wrong with a rule, if anything.
func CheckRule(rule string) error {
	_, err := parseRules([]string{rule})
	return err
}

// parseRules returns the rules that are well formed, and the fault of one that is not.
func parseRules(texts []string) (rules []rule, fault error) {
	for _, text := range texts {
		r, err := parseRule(strings.TrimSpace(text))
		if err != nil {
			fault = fmt.Errorf("permission rule %q: %w", text, err)
			continue
		}
		rules = append(rules, r)
	}
	return rules, fault
}

func parseRule(text string) (r rule, err error) {
	name, spec, hasSpec := strings.Cut(text, "(")
	spec, closed := strings.CutSuffix(spec, ")")
	r = rule{text: text, spec: strings.TrimSpace(spec)}
	if hasSpec && (!closed || r.spec == "") {
		return r, errors.New("write Tool or Tool(spec), such as Bash(go test *) or Edit(src/**)")
	}
	// Only a skill knows the names of its tools, so they have a form of their own that a mistyped name cannot fall into.
	if hasSpec && strings.EqualFold(strings.TrimSpace(name), "tool") {
		return rule{text: text, kind: Harmless, tool: r.spec}, nil
	}
	if r.kind, r.tool, err = subject(strings.TrimSpace(name)); err != nil {
		return r, err
	}
	if err = invisibleMistake(r.spec); err != nil {
		return r, err
	}
	switch {
	case r.spec == "" || r.spec == "*":
		r.spec = ""
	case r.kind == Command:
		if r.pattern, err = parsePattern(r.spec); err == nil {
			err = commandMistake(r.pattern)
		}
	case r.kind != Read && r.kind != Edit:
		err = fmt.Errorf("only file and shell tools take a spec: write just %s", r.tool)
	case !doublestar.ValidatePattern(r.spec):
		err = errors.New(`the path is not a valid glob: close each [ and {, or escape it with \`)
	default:
		err = pathMistake(r.spec)
	}
	return r, err
}

// subject refuses a name that it does not know, because a mistyped deny rule would protect nothing in silence.
func subject(name string) (kind Kind, tool string, err error) {
	switch tool = strings.ToLower(name); tool {
	case "bash", "run_shell_command":
		return Command, "", nil
	case "read":
		return Read, "", nil
	case "edit", "write":
		if name == "edit" {
			return Edit, tool, nil
		}
		return Edit, "", nil
	case "read_file", "glob", "grep_search":
		return Read, tool, nil
	case "write_file":
		return Edit, tool, nil
	case "shell_job", "agent", "skill", "ask_user_question", "get_goal", "update_goal", "propose_goal":
		return Harmless, tool, nil
	}
	if strings.HasPrefix(name, mcpPrefix) && name != mcpPrefix {
		return Remote, name, nil
	}
	return 0, "", fmt.Errorf("no tool is called %q: use Bash, Read, Edit, Write, a tool's own name such as read_file, Tool(NAME) for a skill's, mcp__SERVER or mcp__SERVER__TOOL", name)
}

// names reports whether the rule is about the action's tool.
func (r rule) names(a Action) bool {
	switch {
	case r.tool == "":
		return r.kind == a.Kind
	case r.kind == Remote:
		isServer := !strings.Contains(r.tool[len(mcpPrefix):], "__")
		return wildcard(r.tool, a.Tool) || isServer && strings.HasPrefix(a.Tool, r.tool+"__")
	}
	return r.tool == a.Tool
}

// wildcard matches s against a pattern in which * is any text and all else is literal.
func wildcard(pattern, s string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	s, ok := strings.CutPrefix(s, head)
	if !ok || !starred {
		return ok && s == ""
	}
	for {
		piece, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(s, piece)
		}
		if _, s, ok = strings.Cut(s, piece); !ok {
			return false
		}
		pattern = rest
	}
}

func oneOf(s string, list ...string) bool { return slices.Contains(list, s) }
