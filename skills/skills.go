// Package skills holds the bundled skills. It knows nothing of how they run.
package skills

import "embed"

// Files are the skills, as NAME.lua, with any modules and tests in a folder NAME. A skill loads its modules as
// require("bundled.NAME.MODULE"). It ends with `return {` at the start of a line, and gives its other fields there as
// literals, before its functions: that much is read at every start.
//
//go:embed *.lua */*.lua
var Files embed.FS
