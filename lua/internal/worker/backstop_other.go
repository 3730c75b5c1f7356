//go:build !linux || race

package worker

// backstop leaves memory to the watch: macOS does not apply RLIMIT_DATA to mapped memory,
// and the race detector cannot run under it.
func backstop() error { return nil }
