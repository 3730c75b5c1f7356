package workdir

import (
	"path/filepath"
	"slices"

	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workspace"
)

// The functions in this file give a model the content of files by other ways than a tool, under the same rules.

// Withhold makes an account of the changes fit for a model: keys are masked, and a file that a rule denies reading
// is listed without its lines.
func (w *Workdir) Withhold(changes *workspace.Changes) {
	for i := range changes.Files {
		f := &changes.Files[i]
		if f.Diff != "" && w.hidden("read_file", filepath.Join(w.Path, workspace.Unquoted(f.Path))) {
			f.Diff, f.Whole, f.Note = "", false, "its lines are not shown, because a rule denies reading it"
		}
		f.Diff = w.mask(f.Diff)
	}
}

// FoldersTo lists the folders from just below the directory down to path, or nothing if path is outside it.
func (w *Workdir) FoldersTo(path string) (folders []string) {
	if rel, err := filepath.Rel(w.Path, path); err != nil || !filepath.IsLocal(rel) {
		return nil
	}
	for ; path != w.Path; path = filepath.Dir(path) {
		folders = append(folders, path)
	}
	slices.Reverse(folders)
	return folders
}

// Instructions returns what the context file of a folder inside the directory tells the model, if it has one.
// One in an ignored folder, such as node_modules, is a stranger's and not the user's.
func (w *Workdir) Instructions(folder string) (text string, notices []string) {
	c := w.project.Config()
	denied := func(path string) bool { return w.hidden("read_file", path) }
	text, notices = prompt.Sources{Home: c.Home, Workspace: w.Path, Trusted: c.Trusted, Denied: denied}.Folder(folder)
	if text == "" && notices == nil || tool.Ignored(w.Path, folder) {
		return "", nil
	}
	return w.mask(text), notices
}
