package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/settings"
)

// folders say where a plugin may come from, and where it must not.
type folders struct{ home, workspace string }

func foldersOf(s *settings.Settings) folders {
	return folders{home: s.Home, workspace: cmp.Or(s.Workspace, ".")}
}

// filePrefix starts the name of a plugin's file.
const filePrefix = "qed-provider-"

var began = time.Now()

// command prepares a provider's plugin. Its errors read on from the plugin's name.
func (f folders) command(entry settings.Provider) (launch.Command, error) {
	self, err := os.Executable()
	if err != nil {
		return launch.Command{}, fmt.Errorf("could not be started: %w", err)
	}
	if bundled[entry.Plugin] != nil {
		return launch.Bundled(entry.Plugin, entry.Env)
	}
	path, err := f.find(entry.Plugin, self)
	if err != nil {
		return launch.Command{}, err
	}
	// A script's interpreter must not come from the workspace either, nor load modules from it.
	env := append([]string{"PATH=" + strings.Join(f.searchPath(), string(filepath.ListSeparator))}, launch.Environment(entry.Env)...)
	return launch.Command{Path: path, Args: []string{path}, Env: env, Dir: filepath.Dir(path)}, nil
}

// find locates a plugin. The folders of qed and of the user's settings count even when the workspace
// holds them, as a home folder does: whoever could write there before this run already decided what runs.
func (f folders) find(plugin, self string) (string, error) {
	if filepath.IsAbs(plugin) {
		return plugin, nil
	}
	if strings.ContainsRune(plugin, filepath.Separator) {
		return "", errors.New("is neither a name nor an absolute path")
	}
	const besideQed, installed = 0, 1
	name, hint, dirs := filePrefix+plugin, "", f.all(self)
	for i, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || i > installed && f.inWorkspace(path) {
			continue
		}
		if i == besideQed && f.inWorkspace(path) && changedSince(began, path) {
			return "", fmt.Errorf("was not started: %s is in the workspace and has changed since qed began; restart qed if you trust it", path)
		}
		if _, err := exec.LookPath(path); err == nil {
			return path, nil
		}
		hint = fmt.Sprintf(" (%s is not executable)", path)
	}
	return "", fmt.Errorf("was not found%s: put an executable %s beside qed, in %s, or on PATH outside the workspace", hint, name, dirs[installed])
}

// all lists the folders in the order they are searched.
func (f folders) all(self string) []string {
	return append([]string{filepath.Dir(self), filepath.Join(f.home, "plugins")}, f.searchPath()...)
}

// changedSince reads the time that a command cannot set back, of a link and of its target.
func changedSince(t time.Time, path string) bool {
	var link, target unix.Stat_t
	return unix.Lstat(path, &link) != nil || unix.Stat(path, &target) != nil || max(link.Ctim.Nano(), target.Ctim.Nano()) > t.UnixNano()
}

// searchPath is PATH without the entries that the workspace controls.
func (f folders) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || f.inWorkspace(dir)
	})
}

// inWorkspace says whether path is in the workspace, as written or with its links followed.
// The root folder is nobody's project, and would rule out every path.
func (f folders) inWorkspace(path string) bool {
	workspace, err := os.Stat(f.workspace)
	if err != nil {
		return false
	}
	target, _ := filepath.EvalSymlinks(path)
	for _, dir := range []string{path, target} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil && os.SameFile(info, workspace) {
				return true
			}
		}
	}
	return false
}
