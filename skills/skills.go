// Package skills holds the bundled skills. It knows nothing of how they run.
package skills

import "embed"

// Files are the skills, as NAME.lua. Each ends with `return {` at the start of a line, and gives description,
// argument_hint and tools there as literals, before run: that much is read at every start.
//
//go:embed *.lua
var Files embed.FS
