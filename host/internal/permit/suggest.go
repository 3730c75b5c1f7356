package permit

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Nobody reads more than this in a dialog.
const (
	maxSuggestions   = 8
	maxSuggestionLen = 200
)

// suggestFile returns a rule for just this file, or this folder and its content.
func (p Policy) suggestFile(a Action) []string {
	spec := "/" + a.Path
	if rel, ok := below(p.Workspace, a.Path); ok {
		spec = "./" + rel
	} else if rel, ok := below(p.UserHome, a.Path); ok {
		spec = "~/" + rel
	}
	_, aboveHome := below(a.Path, p.UserHome)
	_, aboveWorkspace := below(a.Path, p.Workspace)
	if aboveHome || aboveWorkspace || a.Path == "" || spec != strings.TrimSpace(spec) || strings.ContainsFunc(spec, unicode.IsControl) {
		return nil
	}
	name := "Edit"
	if a.Kind == Read {
		name = "Read"
	}
	text := name + "(" + strings.ReplaceAll(escapeGlob(spec), ", ", `\, `) + ")"
	if CheckRule(text) != nil {
		return nil
	}
	return []string{text}
}

// suggestCommand returns a rule with open arguments for a routine command, the exact command for any other,
// and "" when even that would allow more than it seems to.
func suggestCommand(c command, fed bool) string {
	n := routine(c.words)
	words := c.words
	if n > 0 {
		words = words[:n]
	} else if fed || runsItsInput(words) {
		return ""
	}
	var spec []string
	for i, w := range slices.Concat(c.assigns, words) {
		name, value := "", w.text
		if i < len(c.assigns) {
			at := strings.Index(value, "=") + 1
			name, value = value[:at], value[at:]
		}
		text, err := syntax.Quote(value, syntax.LangBash)
		if err != nil || !w.literal() || strings.Contains(value, "*") {
			return ""
		}
		spec = append(spec, name+text)
	}
	if n > 0 {
		spec = append(spec, "*")
	}
	text := "Bash(" + strings.Join(spec, " ") + ")"
	if r, err := parseRule(text); err != nil || len(text) > maxSuggestionLen || !r.pattern.covers(c) {
		return ""
	}
	return text
}

// routine returns how many leading words name a task that is much the same whatever its arguments, or 0.
func routine(words []word) int {
	at := func(i int) string {
		if i < len(words) {
			return words[i].text
		}
		return ""
	}
	switch at(0) {
	case "ls", "pwd", "echo", "wc", "head", "tail", "grep", "which", "pytest", "gofmt", "tsc":
		return 1
	case "git":
		if oneOf(at(1), "status", "diff", "log", "show", "blame", "add", "commit", "ls-files", "rev-parse") {
			return 2
		}
	case "go", "cargo", "npm", "pnpm", "yarn", "bun", "deno", "dotnet", "swift", "mvn", "gradle", "./gradlew", "ruff":
		if oneOf(at(1), "test", "build", "vet", "check", "clippy", "fmt", "lint", "list", "doc") {
			return 2
		}
		if at(1) == "run" && oneOf(at(0), "npm", "pnpm", "yarn") && at(2) != "" && !words[2].option() {
			return 3
		}
	case "python", "python3":
		if at(1) == "-m" && oneOf(at(2), "pytest", "unittest") {
			return 3
		}
	}
	return 0
}

// runsItsInput reports whether what the command does is up to whatever is piped into it.
func runsItsInput(words []word) bool {
	for i, w := range words {
		name := strings.TrimRight(w.program(), "0123456789.")
		if oneOf(name, "xargs", "parallel") {
			return true
		}
		if isShell(name) || oneOf(name, "python", "node", "ruby", "perl", "php", "lua") {
			rest := words[i+1:]
			script := slices.IndexFunc(rest, func(w word) bool { return !w.option() || oneOf(w.text, "-", "-s") })
			return script < 0 || oneOf(rest[script].text, "-", "-s", "/dev/stdin")
		}
	}
	return false
}
