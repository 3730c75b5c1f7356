package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/settings/textfile"
)

const (
	maxContextFile = 128 << 10
	// maxImported bounds what the context files of one folder may import, all told.
	maxImported = 128 << 10
)

// ContextFileNames are the names of a folder's context file. The first that exists counts.
var ContextFileNames = []string{"AGENTS.md", "QWEN.md", "CLAUDE.md"}

// Sources say where the user's instructions may come from.
type Sources struct {
	// Home is $QED_HOME.
	Home, Workspace string
	Trusted         bool
	// Denied, if not nil, reports whether a rule forbids the model to read a file.
	Denied func(path string) bool
}

// Folder returns the instructions of a folder inside the workspace, which the system prompt does not hold,
// and a notice for each file that could not be read in full.
func (s Sources) Folder(dir string) (text string, notices []string) {
	if !s.Trusted {
		return "", nil
	}
	c := collector{Sources: s}
	c.folder(dir, ContextFileNames...)
	return strings.TrimSpace(c.text.String()), c.notices
}

// A ContextFile is one of the project's, with all that it imports. Its path starts at the workspace.
type ContextFile struct{ Path, Text string }

// Project reads the context files from the repository's root down to the workspace. The user's own is not one of them.
// It gives no notices, since the system prompt has already drawn those.
func (s Sources) Project() (files []ContextFile) {
	for _, dir := range s.projectFolders() {
		c := collector{Sources: s}
		path, _ := filepath.Rel(s.Workspace, c.folder(dir, ContextFileNames...))
		if _, withoutHeading, found := strings.Cut(strings.TrimSpace(c.text.String()), "\n"); found {
			files = append(files, ContextFile{path, withoutHeading})
		}
	}
	return files
}

// A collector gathers context files with all that they import, each file once.
type collector struct {
	Sources
	text    strings.Builder
	notices []string
	// taken lists the real paths of the files so far.
	taken    []string
	imported int
}

// folder adds the first of the named files that dir has, and returns its path. That is empty if there is none.
func (c *collector) folder(dir string, names ...string) string {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			c.imported = 0
			c.file(path, dir)
			return path
		}
	}
	return ""
}

// file adds a file and its imports. They must lie in the workspace, or in top, the folder of the first file.
func (c *collector) file(path, top string) {
	resolved := fspath.Resolve(path)
	if slices.Contains(c.taken, resolved) {
		return
	}
	c.taken = append(c.taken, resolved)
	content, err := readContext(path)
	if err == nil && c.Denied != nil && (c.Denied(path) || c.Denied(resolved)) {
		err = errors.New("a rule denies reading it")
	}
	if err != nil {
		c.notices = append(c.notices, fmt.Sprintf("%s is left out: %v.", path, err))
		return
	}
	if content != "" {
		fmt.Fprintf(&c.text, "\n# The user's instructions in %s\n%s\n", path, content)
	}
	if strings.Contains(content, "\uFFFD") {
		c.notices = append(c.notices, path+" has characters that cannot be read; save it as UTF-8.")
	}
	for _, name := range imports(content) {
		if err := c.follow(name, filepath.Dir(path), top); err != nil {
			c.notices = append(c.notices, fmt.Sprintf("@%.200s in %s is left out: %v.", name, path, err))
		}
	}
}

// follow imports the file that a name means in dir. A name that means none is usually a person or a package.
func (c *collector) follow(name, dir, top string) error {
	path, _ := fspath.ExpandHome(name) // Without a home there is no such file.
	path = fspath.Absolute(dir, path)
	info, err := os.Stat(path)
	switch {
	case err != nil && (strings.HasPrefix(name, "./") || strings.HasSuffix(name, ".md")):
		return errors.New("there is no such file")
	case err != nil, info.IsDir(), slices.Contains(c.taken, fspath.Resolve(path)):
		return nil
	case !within(c.Workspace, path) && !within(top, path):
		return errors.New("it is outside the workspace")
	case c.imported+int(info.Size()) > maxImported:
		return errors.New("the imports would be over their limit of 128 KiB")
	}
	c.imported += int(info.Size())
	c.file(path, top)
	return nil
}

func within(dir, path string) bool {
	_, inside := fspath.Within(fspath.Resolve(dir), fspath.Resolve(path))
	return inside
}

// importPattern matches Markdown's code too, so that an @ inside it is passed over.
var importPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|" + `(?:^|[\s(])@((?:\\ |[^\s` + "`" + `])+)`)
})

// imports lists the names that follow an @ in the text of a context file, each once.
func imports(content string) (names []string) {
	if !strings.Contains(content, "@") {
		return nil
	}
	seen := map[string]bool{"": true}
	for _, match := range importPattern().FindAllStringSubmatch(content, -1) {
		name := strings.ReplaceAll(strings.TrimRight(match[1], `.,;:!?)'"`), `\ `, " ")
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}

func readContext(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxContextFile:
		return "", errors.New("it is over the limit of 128 KiB")
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := bytes.ToValidUTF8(textfile.Decode(raw), []byte("\uFFFD"))
	if bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("it is not text; save it as UTF-8")
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), nil
}
