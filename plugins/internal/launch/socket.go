package launch

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

const (
	socketPrefix = "qed-socket-"
	// sweepAge is how old a socket's folder must be for any qed to take it for abandoned.
	sweepAge = time.Minute
)

// makeSocketDir makes a private folder in the temporary one, if that can hold a socket: its path may have only about 100 bytes.
func makeSocketDir() (string, error) {
	parent := os.TempDir()
	if info, err := os.Stat(parent); err != nil || !info.IsDir() || len(parent) > 60 || parent[0] != '/' {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, socketPrefix)
	if err != nil {
		return "", fmt.Errorf("could not be started: %w", err)
	}
	return dir, nil
}

// RemoveSocket is for when qed has connected. Then nobody else can, and no crash leaves anything behind.
func (p *Process) RemoveSocket() { _ = os.RemoveAll(p.SocketDir) }

// socketWillLast reports whether there is time to connect before another qed may sweep the socket away.
// A plugin that was started early can wait for minutes, as it does while a large worktree is made.
func (p *Process) socketWillLast() bool {
	info, err := os.Stat(p.SocketDir)
	return err == nil && time.Since(info.ModTime()) < sweepAge/2
}

// SweepOldSockets removes the folders of runs that were killed before their plugin could clean up.
// One that is still needed is younger, since a plugin gets only seconds to start.
func (p *Process) SweepOldSockets() {
	parent := path.Dir(p.SocketDir)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), socketPrefix)
		if !ours || !entry.IsDir() {
			continue
		}
		if _, err := strconv.ParseUint(number, 10, 64); err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > sweepAge {
			_ = os.RemoveAll(path.Join(parent, entry.Name()))
		}
	}
}
