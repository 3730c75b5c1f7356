package mcp

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/settings"
)

// reference matches ${NAME}, ${NAME:-default}, ${env:NAME} and ${input:ID}. A bare $NAME counts only as the last
// word, so that a dollar inside a password stays what it is.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*|input:[\w.-]+)(:-[^}]*)?\}|(^| )\$([A-Z_][A-Z0-9_]*)$`)
})

// An expanded entry has its variables filled in, so that the file that holds it need hold no secret.
type expanded struct {
	settings.MCPServer
	// secrets are the values that were filled in, which no message may quote.
	secrets []string
	// unset lists the references that were left in the arguments as they were written.
	unset []string

	workspace string
	// own holds the entry's env, once that is filled in. The other fields may refer to it.
	own map[string]string
	err error
}

func expand(entry settings.MCPServer, workspace string) (*expanded, error) {
	e := &expanded{MCPServer: entry, workspace: workspace}
	e.Env = e.pairs(entry.Env)
	e.own = e.Env
	e.Headers = e.pairs(entry.Headers)
	e.HTTPURL = e.required("url", entry.HTTPURL)
	e.Command = withHome(e.required("command", entry.Command))
	e.Cwd = fspath.Absolute(workspace, withHome(e.required("cwd", entry.Cwd)))
	e.Args = nil
	// Some tools take the whole command line as the command.
	if words := strings.Fields(e.Command); len(words) > 1 && !strings.Contains(words[0], "/") {
		e.Command, e.Args = words[0], words[1:]
	}
	for _, arg := range entry.Args {
		e.Args = append(e.Args, e.argument(arg))
	}
	return e, e.err
}

func (e *expanded) pairs(values map[string]string) map[string]string {
	filled := map[string]string{}
	for key, value := range values {
		filled[key] = e.required(key, value)
	}
	return filled
}

// required fills in a field, and fails the entry if a variable is not set.
func (e *expanded) required(field, text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		value, name, ok := e.resolve(match)
		if strings.HasPrefix(name, "input:") {
			e.err = fmt.Errorf("its entry takes %s from %s, which only VS Code asks for; name an environment variable, as in ${TOKEN}", field, match)
		} else if !ok {
			e.err = fmt.Errorf("its entry takes %s from $%s, which is not set", field, name)
		}
		return value
	})
}

// argument leaves alone what it cannot fill in, because an argument may be a script with variables of its own.
func (e *expanded) argument(text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, " ") {
			return match
		}
		value, _, ok := e.resolve(match)
		if !ok {
			e.unset = append(e.unset, match)
			return match
		}
		return value
	})
}

// resolve returns the text that takes the place of one reference.
func (e *expanded) resolve(match string) (value, name string, ok bool) {
	parts := reference().FindStringSubmatch(match)
	name, space := cmp.Or(parts[1], parts[4]), parts[3]
	if value, ok = e.own[name]; !ok {
		value, ok = os.LookupEnv(name)
	}
	fallback, hasFallback := strings.CutPrefix(parts[2], ":-")
	switch {
	case name == "workspaceFolder", name == "CLAUDE_PROJECT_DIR":
		return space + e.workspace, name, true
	case name == "userHome":
		return withHome("~"), name, true
	case value == "" && hasFallback:
		return fallback, name, true
	}
	// A short value is a port or a switch, and hiding it would garble a message.
	const shortestSecret = 8
	if len(value) >= shortestSecret {
		e.secrets = append(e.secrets, value)
	}
	return space + value, name, ok
}

func withHome(path string) string {
	path, _ = fspath.ExpandHome(path) // Without a home, the server's start says what is missing.
	return path
}
