//go:build !linux

package tool

func newPending(path string) (pending, error) { return newNamedPending(path) }
