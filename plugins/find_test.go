package plugins

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func TestPluginGetsOnlyItsOwnEnvironment(t *testing.T) {
	p := newPool(t, map[string]settings.Provider{"probe": {Env: map[string]string{"OWN": "1"}}})
	t.Setenv("OPENAI_API_KEY", "dummy")
	t.Setenv("no_proxy", "localhost")
	t.Setenv("PATH", ".:/usr/bin::"+must(filepath.Abs("bin")))
	env := strings.Split(must(ask(p, "probe", "env")), "\n")
	for entry, want := range map[string]bool{"OWN=1": true, "no_proxy=localhost": true, "PATH=/usr/bin": true, "OPENAI_API_KEY=dummy": false} {
		if slices.Contains(env, entry) != want {
			t.Errorf("has %s: %v, want %v", entry, !want, want)
		}
	}
}

func TestDiscoveryOrder(t *testing.T) {
	p := newPool(t, nil)
	beside, onPath := t.TempDir(), t.TempDir()
	installProbe(t, beside)
	installProbe(t, onPath)
	t.Setenv("PATH", onPath)
	for _, dir := range []string{beside, filepath.Join(os.Getenv("QED_HOME"), "plugins"), onPath} {
		got, err := p.folders.find("probe", filepath.Join(beside, "qed"))
		if err != nil || filepath.Dir(got) != dir {
			t.Fatalf("got %s, %v; want it in %s", got, err, dir)
		}
		check(t, os.Remove(got))
	}
}

func TestWorkspaceCannotSupplyAPlugin(t *testing.T) {
	p := newPool(t, nil)
	workspace, outside := must(os.Getwd()), t.TempDir()
	check(t, os.Mkdir("bin", 0o700))
	for _, path := range []string{"qed-provider-local", "bin/qed-provider-local"} {
		check(t, os.WriteFile(path, []byte("#!/bin/sh\n"), 0o700))
	}
	check(t, os.Symlink(workspace+"/bin", outside+"/link"))
	check(t, os.Symlink(workspace+"/qed-provider-local", outside+"/qed-provider-local"))
	for _, path := range []string{"", ":", ".", "bin", workspace, workspace + "/bin/", outside + "/link", outside} {
		t.Setenv("PATH", path)
		_, err := ask(p, "local", "pid")
		wantError(t, err, provider.BadRequest, "plugin local was not found", "qed-provider-local", "outside the workspace")
	}
	_, err := ask(p, "bin/qed-provider-local", "pid")
	wantError(t, err, provider.BadRequest, "neither a name nor an absolute path")
}

func TestPluginNamedByPath(t *testing.T) {
	dir := t.TempDir()
	installProbe(t, dir)
	p := newPool(t, map[string]settings.Provider{"here": {Plugin: dir + "/qed-provider-probe"}, "gone": {Plugin: dir + "/gone"}})
	_, err := ask(p, "here", "pid")
	check(t, err)
	_, err = ask(p, "gone", "pid")
	wantError(t, err, provider.BadRequest, dir+"/gone could not be started", "no such file")
}

func TestPluginThatIsNotExecutable(t *testing.T) {
	p := newPool(t, nil)
	check(t, os.WriteFile(filepath.Join(os.Getenv("QED_HOME"), "plugins", "qed-provider-text"), nil, 0o600))
	_, err := ask(p, "text", "pid")
	wantError(t, err, provider.BadRequest, "qed-provider-text is not executable")
}
