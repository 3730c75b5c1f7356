-- Skills run on Lua 5.1 with json added and everything that reaches outside removed.
std = "lua51"
read_globals = { "json" }
not_globals = { "io", "os", "debug", "package", "module", "dofile", "loadfile" }
max_line_length = 140
exclude_files = { ".ci/tools", "**/testdata" }
