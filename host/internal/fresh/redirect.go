package fresh

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/qed/qed/host/internal/plain"
)

//go:embed sitecustomize.py
var pythonHook string

// spellings adds to the real path of a folder the one that the user's shell knows it by, if that is through a link.
func spellings(folder string) []string {
	names := []string{folder}
	for dir := os.Getenv("PWD"); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if dir != folder && sameFolder(dir, folder) {
			names = append(names, dir)
		}
	}
	return names
}

var (
	// startsPath matches what can stand just before an absolute path: a separator, a flag such as -I, or file://.
	startsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\w./~-]|(^|\s)-\w|://)$`) })
	endsName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^($|[^\w.@+~-])`) })
)

// replacePath replaces the folder from wherever text names it or something in it.
func replacePath(text, from, to string) string {
	parts := strings.Split(text, from)
	var out strings.Builder
	out.WriteString(parts[0])
	for _, after := range parts[1:] {
		if startsPath().MatchString(plain.Tail(out.String(), 8)) && endsName().MatchString(after) {
			out.WriteString(to)
		} else {
			out.WriteString(from)
		}
		out.WriteString(after)
	}
	return out.String()
}

// Redirect makes each path in text that leads into the original lead into the copy.
func (c *Copy) Redirect(text string) string {
	for _, name := range c.names {
		text = replacePath(text, name, c.Root)
	}
	return text
}

// RedirectCheck makes the line that is run in the copy from the one that the user wrote.
func (c *Copy) RedirectCheck(line string) string {
	return c.keepPythonHook(c.redirectShell(line))
}

// keepPythonHook puts the hook into each PYTHONPATH that the line sets, as in `PYTHONPATH=src pytest`.
func (c *Copy) keepPythonHook(line string) string {
	script, parseErr := syntax.NewParser().Parse(strings.NewReader(line), "")
	hook, quoteErr := syntax.Quote(c.pythonHookFolder(), syntax.LangBash)
	if parseErr != nil || quoteErr != nil {
		return line
	}
	var values []uint
	for node := range syntax.Preorder(script) {
		if set, ok := node.(*syntax.Assign); ok && set.Name != nil && set.Name.Value == "PYTHONPATH" && set.Value != nil && !set.Append {
			values = append(values, set.Value.Pos().Offset())
		}
	}
	slices.Sort(values)
	for _, at := range slices.Backward(values) {
		line = line[:at] + hook + ":" + line[at:]
	}
	return line
}

// redirectShell is Redirect for text that a shell may read, which can also name a folder from the home folder,
// and escape its spaces.
func (c *Copy) redirectShell(text string) string {
	escape := strings.NewReplacer(" ", `\ `).Replace
	for _, name := range c.names {
		for _, spelling := range append(fromHome(name), name) {
			if escaped := escape(spelling); escaped != spelling {
				text = replacePath(text, escaped, escape(c.Root))
			}
			text = replacePath(text, spelling, c.Root)
		}
	}
	return text
}

// fromHome lists the ways in which a shell can spell a folder that lies in the home folder.
func fromHome(folder string) (spelled []string) {
	home, _ := os.UserHomeDir()
	for above := filepath.Dir(folder); above != "/"; above = filepath.Dir(above) {
		if sameFolder(above, home) {
			for _, start := range []string{"~", "$HOME", "${HOME}", `"$HOME"`, `"${HOME}"`} {
				spelled = append(spelled, start+strings.TrimPrefix(folder, above))
			}
		}
	}
	return spelled
}

var (
	// dropped would point git or cd at the original.
	dropped = []string{"OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
	// kept name no part of the project, even if they lie in its folder.
	kept = []string{"HOME", "TMPDIR"}
)

// Environment turns that of commands in the workspace into the one for commands in the copy.
func (c *Copy) Environment(original []string) (env []string) {
	pythonPath := c.pythonHookFolder()
	for _, variable := range original {
		name, value, _ := strings.Cut(variable, "=")
		redirected := c.Redirect(value)
		switch {
		case slices.Contains(dropped, name):
			continue
		case slices.Contains(kept, name):
			redirected = value
		case name == "PYTHONPATH":
			pythonPath = strings.TrimSuffix(pythonPath+":"+redirected, ":")
			continue
		case name == "PATH" && c.hasPrograms:
			redirected = c.programsFolder() + ":" + redirected
		case name == "VIRTUAL_ENV" && redirected != value:
			// The active environment is not in the copy, and pip must not turn to the system's in its place.
			env = append(env, "PIP_REQUIRE_VIRTUALENV=1")
		}
		env = append(env, name+"="+redirected)
	}
	return append(env, "PYTHONPATH="+pythonPath)
}

func (c *Copy) pythonHookFolder() string { return filepath.Join(c.folder.path, "python") }

func (c *Copy) writePythonHook() error {
	source := fmt.Sprintf("ORIGINAL = %q\nCOPY = %q\n%s", c.original, c.Root, pythonHook)
	return errors.Join(
		os.Mkdir(c.pythonHookFolder(), 0o700),
		os.WriteFile(filepath.Join(c.pythonHookFolder(), "sitecustomize.py"), []byte(source), 0o600),
	)
}

// LeadingBack returns those of the files, given by their paths in the workspace, that name the original by its
// absolute path. Nothing can redirect such a path, so it may let a check in the copy read what no commit holds.
// A document is left out, since it may well tell its reader where the project is.
func (c *Copy) LeadingBack(files []string) (leading []string) {
	const mostBytes = 1 << 20
	for _, file := range files {
		path := filepath.Join(c.Dir, file)
		if filepath.Ext(file) == ".md" {
			continue
		}
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
			continue
		}
		data, _ := os.ReadFile(path)
		// A program that a check has built holds the paths of its sources.
		if text := string(data); !strings.ContainsRune(text, 0) && c.redirectShell(text) != text {
			leading = append(leading, file)
		}
	}
	return leading
}
