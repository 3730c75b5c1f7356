package prompt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A ContextFile is one of the project's, with all that it imports. Its path starts at the workspace.
type ContextFile struct{ Path, Text string }

// ContextFileNames are the names of a folder's context file. The first that exists counts.
func ContextFileNames() []string { return slices.Clone(projectFiles) }

// Project reads the context files from the repository's root down to the workspace. The user's own is not one of them.
func (s Sources) Project() (files []ContextFile) {
	for _, dir := range fromRoot(s.Workspace) {
		i := slices.IndexFunc(projectFiles, func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		})
		// The system prompt has already drawn the notices.
		text, _ := s.Folder(dir)
		if i < 0 || text == "" {
			continue
		}
		_, withoutHeading, _ := strings.Cut(text, "\n")
		path, _ := filepath.Rel(s.Workspace, filepath.Join(dir, projectFiles[i]))
		files = append(files, ContextFile{path, withoutHeading})
	}
	return files
}
