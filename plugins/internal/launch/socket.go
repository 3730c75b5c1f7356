package launch

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

const socketPrefix = "qed-socket-"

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

// SweepOldSockets removes the folders of runs that were killed before their plugin could clean up.
// One in use is no older than the time that a plugin gets to start.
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
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.RemoveAll(path.Join(parent, entry.Name()))
		}
	}
}
