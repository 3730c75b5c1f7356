package plugins

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/settings"
)

// Each of these tests also fails if a socket's folder or a goroutine is left behind.

func TestAPluginThatWasStartedEarlyIsUsed(t *testing.T) {
	p := newPool(t, nil)
	useTemp(t)
	launch.StartEarly("replay")
	folder := must(filepath.Glob(filepath.Join(os.TempDir(), "*")))
	in := must(p.await(t.Context(), "replay"))
	if len(folder) != 1 || in.process.SocketDir != folder[0] {
		t.Errorf("the early plugin had %q, and the one in use has %s", folder, in.process.SocketDir)
	}
	p.Close()
}

func TestAWrongGuessAtThePluginIsPutRight(t *testing.T) {
	for name, entry := range map[string]settings.Provider{
		"another plugin":      {Plugin: "openai"},
		"another environment": {Plugin: "replay", Env: map[string]string{"HTTPS_PROXY": "http://127.0.0.1:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, map[string]settings.Provider{"mine": entry})
			useTemp(t)
			launch.StartEarly("replay")
			folder := must(filepath.Glob(filepath.Join(os.TempDir(), "*")))
			in := must(p.await(t.Context(), "mine"))
			if len(folder) != 1 || in.process.SocketDir == folder[0] {
				t.Errorf("the early plugin had %q, and the one in use has %s", folder, in.process.SocketDir)
			}
			p.Close()
		})
	}
}

func TestAnEarlyPluginWhoseSocketWasSweptAwayIsReplaced(t *testing.T) {
	p := newPool(t, nil)
	useTemp(t)
	launch.StartEarly("replay")
	folder := must(filepath.Glob(filepath.Join(os.TempDir(), "*")))[0]
	// Unlike removing the folder, moving it cannot fail because the plugin is just making its socket.
	if err := os.Rename(folder, folder+"-swept"); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder + "-swept")
	if _, err := p.await(t.Context(), "replay"); err != nil {
		t.Errorf("the first call failed: %v", err)
	}
	p.Close()
}

func TestAnEarlyPluginThatIsNotNeededLeavesNothing(t *testing.T) {
	useTemp(t)
	launch.StartEarly("replay")
	before := must(os.ReadDir(os.TempDir()))
	launch.StopEarly()
	if after := must(os.ReadDir(os.TempDir())); len(before) != 1 || len(after) != 0 {
		t.Errorf("the temporary folder held %v, and then %v", before, after)
	}
}

func TestAProvidersVariableReplacesAnInheritedOne(t *testing.T) {
	p := newPool(t, map[string]settings.Provider{"probe": {Env: map[string]string{"TZ": "mine"}}})
	t.Setenv("TZ", "inherited")
	if env := must(ask(p, "probe", "env")); !strings.Contains(env, "TZ=mine") || strings.Contains(env, "TZ=inherited") {
		t.Errorf("the plugin got:\n%s", env)
	}
}
