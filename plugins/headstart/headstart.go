// Package headstart sees to the openai plugin while qed's libraries are still initialising. That takes a third of the
// time to the first request, and as long again in the plugin, so it pays to have the two do it side by side.
// Importing it is what sets it going, so it is for qed's main package alone.
package headstart

import (
	"os"
	"slices"
	"strings"

	"github.com/qed/qed/plugins/internal/launch"
)

// Go initialises a package as soon as its imports are ready, and this one has few.
func init() { //nolint:gochecknoinits // The point is to run before main.
	if launch.InheritShared() {
		return
	}
	// Without a prompt, the plugin starts while the user types. The settings cannot be read yet, so the plugin is a guess.
	if slices.ContainsFunc(os.Args[1:], isPromptFlag) {
		launch.StartEarly("openai")
	}
}

func isPromptFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return name == "-p" || name == "--prompt"
}

// StopUnused ends the plugin if the run did not need it.
func StopUnused() { launch.StopEarly() }
