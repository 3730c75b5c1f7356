package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/settings"
)

// inherited is all that a plugin gets of qed's environment: what it takes to run and to reach a server.
// Its key travels in each request.
var inherited = []string{
	"HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GOCOVERDIR",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
}

// folders say where a plugin may come from, and where it must not.
type folders struct{ home, workspace string }

// command prepares a provider's plugin. Its errors read on from the plugin's name.
func (f folders) command(ctx context.Context, entry settings.Provider) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("could not be started: %w", err)
	}
	if bundled[entry.Plugin] != nil {
		cmd := exec.CommandContext(ctx, self, "__provider", entry.Plugin)
		// A plugin keeps almost nothing between calls, so at the default rate it would collect every few requests.
		// At 400 a long Goal would take over 100 MiB with its host.
		cmd.Env = append([]string{"GOGC=200"}, environment(entry)...)
		return cmd, nil
	}
	path, err := f.find(entry.Plugin, self)
	if err != nil {
		return nil, err
	}
	// A script's interpreter must not come from the workspace either, nor load modules from it.
	cmd := exec.CommandContext(ctx, path)
	cmd.Dir = filepath.Dir(path)
	cmd.Env = append([]string{"PATH=" + strings.Join(f.searchPath(), string(filepath.ListSeparator))}, environment(entry)...)
	return cmd, nil
}

func environment(entry settings.Provider) []string {
	// A trace would push the reason for a panic out of the end of stderr. The entry's env can bring it back.
	env := []string{"GOTRACEBACK=none"}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range entry.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// find locates a plugin. The folders of qed and of the user's settings count even when the workspace
// holds them, as a home folder does: whoever can write there already decides what runs.
func (f folders) find(plugin, self string) (string, error) {
	if filepath.IsAbs(plugin) {
		return plugin, nil
	}
	if strings.ContainsRune(plugin, filepath.Separator) {
		return "", errors.New("is neither a name nor an absolute path")
	}
	installed := filepath.Join(f.home, "plugins")
	name, hint := "qed-provider-"+plugin, ""
	own := []string{filepath.Dir(self), installed}
	for i, dir := range slices.Concat(own, f.searchPath()) {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || i >= len(own) && f.inWorkspace(path) {
			continue
		}
		if _, err := exec.LookPath(path); err == nil {
			return path, nil
		}
		hint = fmt.Sprintf(" (%s is not executable)", path)
	}
	return "", fmt.Errorf("was not found%s: put an executable %s beside qed, in %s, or on PATH outside the workspace", hint, name, installed)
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
