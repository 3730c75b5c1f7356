// Package prompt words what the working model is told. It keeps no state and calls no model.
package prompt

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/settings/textfile"
)

//go:embed system.md
var system string

const maxContextFile = 128 << 10

// System returns the system prompt, and a notice for each context file that could not be read in full.
func System(home, workspace string, trusted bool) (text string, notices []string) {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nWorkspace: %s (%s). Today is %s.\n", system, workspace, runtime.GOOS, time.Now().Format(time.DateOnly))
	add := func(folder string, names ...string) {
		for _, name := range names {
			path := filepath.Join(folder, name)
			content, err := readContext(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				notices = append(notices, fmt.Sprintf("%s is left out: %v.", path, err))
			} else if content != "" {
				fmt.Fprintf(&b, "\n# The user's instructions in %s\n%s\n", path, content)
			}
			if strings.Contains(content, "\uFFFD") {
				notices = append(notices, path+" has characters that cannot be read; save it as UTF-8.")
			}
			return
		}
	}
	add(home, "AGENTS.md")
	if trusted {
		for _, folder := range fromRoot(workspace) {
			add(folder, "AGENTS.md", "QWEN.md", "CLAUDE.md")
		}
	}
	return b.String(), notices
}

// fromRoot lists the folders from the repository's root down to dir, or only dir if it is in none.
func fromRoot(dir string) []string {
	var folders []string
	for at := dir; ; at = filepath.Dir(at) {
		folders = append(folders, at)
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			slices.Reverse(folders)
			return folders
		}
		if at == filepath.Dir(at) {
			return folders[:1]
		}
	}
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

// Subagent follows the system prompt in a subagent's conversation.
//
//go:embed subagent.md
var Subagent string

// Skill follows the system prompt in a skill's conversation.
//
//go:embed skill.md
var Skill string
