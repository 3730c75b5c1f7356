package sandbox

import (
	"slices"
	"strings"
)

// Explain returns a note for a command that the sandbox seems to have stopped, and otherwise nothing.
// The kernel tells only the command, so its output is all there is to go by.
func (b Box) Explain(output string, failed bool) string {
	output = strings.ToLower(output)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool {
			// A command that succeeded may just be showing these words, unless they end a line as an error does.
			return failed && strings.Contains(output, phrase) || strings.Contains(output, ": "+phrase+"\n")
		})
	}
	var limits []string
	denied := says("permission denied", "eacces", "invalid cross-device link")
	if denied {
		limits = append(limits, "write only to the workspace, to $TMPDIR ("+b.temp+") and to the folders in the user's setting tools.sandbox.writable")
	}
	if says("operation not permitted", "eperm") {
		limits = append(limits, "not use sudo or signal a process that it did not start (shell_job stops a job)")
	}
	if !b.network && (denied || says("connect", "resolv", "network", "getaddrinfo")) {
		limits = append(limits, "not use the network, localhost included, while tools.sandbox.network is false")
	}
	if len(limits) == 0 {
		return ""
	}
	return "The sandbox may have stopped this: a command can " + strings.Join(limits, ", and can ") + "."
}
