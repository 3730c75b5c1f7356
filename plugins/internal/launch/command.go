// Package launch starts and ends the processes of plugins. It knows nothing of what is said to them.
// Package headstart uses it before the other libraries have initialised, so it imports only what Go initialises first.
// That rules out os/exec and path/filepath.
package launch

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// These variables tell a plugin that qed started it, and where to listen. provider.proto describes them.
const (
	CookieName    = "QED_PLUGIN"
	CookieValue   = "provider"
	socketDirName = "PLUGIN_UNIX_SOCKET_DIR"
)

// inherited is all that a plugin gets of qed's environment: what it takes to run and to reach a server.
// Its key travels in each request.
var inherited = []string{
	"HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GOCOVERDIR", "GORACE",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
}

// A Command says how to start a plugin.
type Command struct {
	Path string
	// Args begin with the program's name.
	Args []string
	Env  []string
	Dir  string
}

// Bundled is the command for a plugin that is built into qed. The variables in env are added to its environment.
func Bundled(plugin string, env map[string]string) (Command, error) {
	self, err := os.Executable()
	c := Command{Path: self, Args: []string{self, "__provider", plugin}}
	if runtime.GOOS == "linux" {
		c.Path = "/proc/self/exe" // This is the running program, even if its file has been replaced.
	}
	// It only passes bytes along, which takes one thread less time and memory than handing them between several.
	c.Env = append([]string{"GOMAXPROCS=1"}, Environment(env)...)
	return c, err
}

// Environment is what any plugin gets, with the variables in added last, so that they win.
func Environment(added map[string]string) []string {
	// A trace would push the reason for a panic out of the end of stderr. A provider's env can bring it back.
	env := []string{"GOTRACEBACK=none"}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range added {
		env = append(env, name+"="+value)
	}
	return env
}

// lastOfEach drops a variable that is set again later, since a process would read the first.
func lastOfEach(env []string) (kept []string) {
	for i, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		if !slices.ContainsFunc(env[i+1:], func(later string) bool { return strings.HasPrefix(later, name+"=") }) {
			kept = append(kept, variable)
		}
	}
	return kept
}
