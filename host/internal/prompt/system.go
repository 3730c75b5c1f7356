// Package prompt words what the working model is told. It keeps no state and calls no model.
package prompt

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

//go:embed system.md
var system string

// System returns the system prompt, and a notice for each context file that could not be read in full.
func System(s Sources) (text string, notices []string) {
	c := collector{Sources: s}
	fmt.Fprintf(&c.text, "%s\nWorkspace: %s (%s). Today is %s.\n", system, c.Workspace, runtime.GOOS, time.Now().Format(time.DateOnly))
	c.folder(c.Home, "AGENTS.md")
	for _, folder := range s.projectFolders() {
		c.folder(folder, ContextFileNames...)
	}
	return c.text.String(), c.notices
}

// projectFolders lists the folders from the repository's root down to the workspace, or only the workspace if it is
// in no repository. One that is not trusted has none.
func (s Sources) projectFolders() (folders []string) {
	if !s.Trusted {
		return nil
	}
	for at := s.Workspace; ; at = filepath.Dir(at) {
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

// Subagent follows the system prompt in a subagent's conversation.
//
//go:embed subagent.md
var Subagent string

// Skill follows the system prompt in a skill's conversation.
//
//go:embed skill.md
var Skill string
