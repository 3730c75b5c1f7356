package plugins

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/settings"
)

// A Listing describes a provider, and holds no secret.
type Listing struct {
	Name, Plugin string
	// Path is the plugin's file. It is empty for a bundled plugin, and with a Problem.
	Path    string
	Problem error
	// Endpoint is the base URL without its password and query.
	Endpoint string
	// KeyVariable is the variable that holds the key, or the setting whose command prints it.
	KeyVariable string
	HasKey      bool
}

// List describes the providers of the settings, then the installed plugins that have no entry. It runs nothing.
func List(s *settings.Settings) []Listing {
	var list []Listing
	for _, name := range slices.Sorted(maps.Keys(s.Providers)) {
		list = append(list, describe(s, name))
	}
	for _, name := range foldersOf(s).names() {
		if _, taken := s.Providers[name]; !taken && Installed(s, name) {
			list = append(list, describe(s, name))
		}
	}
	return list
}

// Installed reports whether there is a qed-provider-NAME. One that cannot run counts too, or NAME:MODEL
// would be taken for a model of another provider, and the prompt sent there. A path is never such a name.
func Installed(s *settings.Settings, name string) bool {
	self, _ := os.Executable() // As in describe.
	return name != "" && !strings.ContainsAny(name, "/:") && slices.ContainsFunc(foldersOf(s).all(self), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, filePrefix+name))
		return err == nil && filepath.IsAbs(dir)
	})
}

func describe(s *settings.Settings, name string) Listing {
	entry := s.Providers[name]
	l := Listing{Name: name, Plugin: cmp.Or(entry.Plugin, name), KeyVariable: entry.APIKeyEnv, HasKey: keyInEnvironment(entry) != ""}
	if entry.APIKeyCommand != "" {
		l.KeyVariable, l.HasKey = keyCommandSetting(name), true
	}
	if u, err := url.Parse(entry.BaseURL); err == nil {
		l.Endpoint = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	if bundled[l.Plugin] != nil {
		return l
	}
	self, _ := os.Executable() // Without it, nothing is found beside qed.
	path, err := foldersOf(s).find(l.Plugin, self)
	if err != nil {
		l.Problem = fmt.Errorf("plugin %s %w", l.Plugin, err)
	} else if _, l.Problem = exec.LookPath(path); l.Problem == nil {
		l.Path = path
	}
	return l
}

// names lists the files that are named like a plugin, usable or not.
func (f folders) names() []string {
	self, _ := os.Executable() // As in describe.
	var names []string
	for _, dir := range f.all(self) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name, ok := strings.CutPrefix(entry.Name(), filePrefix); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
