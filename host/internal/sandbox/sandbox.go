// Package sandbox confines a command with Landlock, so that it can write only to chosen folders.
// It knows nothing of modes, rules or who asked for the command.
//
// Landlock only grants: a folder is writable with all that lies in it. So what must stay safe
// has to lie outside every writable folder, and [New] sees to that.
package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// sharedMemory is where the C library keeps named semaphores, without which Python's process pools cannot start.
const sharedMemory = "/dev/shm"

// Options say what commands may do. The paths are absolute, and need not exist.
type Options struct {
	Workspace, Temp string
	Writable        []string
	Network         bool
	// Home holds the settings and the sessions. A command that could write there could grant itself anything.
	Home string
	// Resolve follows the links in a path that need not exist.
	Resolve func(path string) string
}

// A Box confines commands. With the zero value none can start.
type Box struct {
	// temp becomes TMPDIR. It is a private folder if the system's holds Home.
	temp    string
	folders []string
	network bool
}

// New fails where the kernel cannot enforce o, or where o would expose its Home.
func New(o Options) (Box, error) {
	if err := enforceable(kernelABI(), o.Network); err != nil {
		return Box{}, err
	}
	b := Box{temp: o.Temp, network: o.Network}
	if o.exposes(o.Resolve(o.Temp)) {
		b.temp = filepath.Join(o.Home, "tmp")
	}
	named := append([]string{o.Workspace, b.temp}, o.Writable...)
	if _, err := os.Stat(sharedMemory); err == nil && !o.exposes(o.Resolve(sharedMemory)) {
		named = append(named, sharedMemory)
	}
	b.folders = o.roots(named)
	if i := slices.IndexFunc(b.folders, o.exposes); i >= 0 {
		way := "take that folder out of tools.sandbox.writable"
		if b.folders[i] == o.Workspace {
			way = "start qed in a project's own folder"
		}
		return Box{}, fmt.Errorf("sandbox mode would let commands change qed's own settings or sessions (%s), through %s: %s, or set QED_HOME to a folder elsewhere",
			o.Home, b.folders[i], way)
	}
	return b, nil
}

// roots resolves the folders, and leaves out each that is reached through another.
// A command could replace such a one with a link, and the next command would be granted the link's target.
func (o Options) roots(named []string) (roots []string) {
	inner := func(path string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return o.controls(root, filepath.Dir(path)) })
	}
	slices.SortStableFunc(named, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, path := range named {
		if !inner(path) {
			roots = append(roots, o.Resolve(path))
		}
	}
	return slices.DeleteFunc(slices.Clone(roots), func(path string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return path != root && within(root, path) })
	})
}

// exposes looks at the settings file, because that is often a link into a repository of dotfiles.
func (o Options) exposes(root string) bool {
	return o.controls(root, filepath.Join(o.Home, "settings.json"))
}

// controls reports whether writing in root can change path, or where path leads.
func (o Options) controls(root, path string) bool {
	for ; !within(root, o.Resolve(path)); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

func within(root, path string) bool {
	return path == root || strings.HasPrefix(path, strings.TrimSuffix(root, "/")+"/")
}

// Env returns the variables that a confined command needs.
func (b Box) Env() []string {
	// A Gradle daemon builds with the rights that it was started with, whoever asks. The user's would build
	// unconfined, and one that a command left behind could not write to the user's other projects.
	gradle := strings.TrimSpace(os.Getenv("GRADLE_OPTS") + " -Dorg.gradle.daemon=false")
	return []string{"TMPDIR=" + b.temp, "GRADLE_OPTS=" + gradle}
}

// Grants describes what a command would be granted if it started now. A rule binds a folder and not its name,
// so the description changes when a folder is replaced.
func (b Box) Grants() string {
	grants := fmt.Sprint("network ", b.network)
	for _, path := range b.folders {
		var stat syscall.Stat_t
		_ = syscall.Stat(path, &stat) // A missing folder is described by zeros.
		grants += fmt.Sprintf(", %d:%d", stat.Dev, stat.Ino)
	}
	return grants
}
