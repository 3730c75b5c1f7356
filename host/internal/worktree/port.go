package worktree

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The ports lie below those that the system gives to outgoing connections, so one that is free tends to stay free.
const (
	firstPort = 20_000
	portCount = 12_000
)

// choosePort keeps the worktree's port if that is still free, so that an address in a browser's tab goes on working.
func (e *edit) choosePort() error {
	if e.Port != 0 && isFree(e.Port) {
		return nil
	}
	// The worktrees of other projects choose from the same ports.
	all := filepath.Dir(e.folder)
	lock, err := waitForLock(context.Background(), filepath.Join(all, "ports.lock"))
	if err != nil {
		return err
	}
	defer release(lock)
	taken := map[int]bool{}
	projects, _ := os.ReadDir(all)
	for _, project := range projects {
		for _, w := range recordedIn(filepath.Join(all, project.Name())) {
			r, _ := w.read() // A damaged record holds no port.
			taken[r.Port] = true
		}
	}
	start := rand.IntN(portCount)
	for i := range portCount {
		if port := firstPort + (start+i)%portCount; !taken[port] && isFree(port) {
			e.Port = port
			return e.save()
		}
	}
	return errors.New("no port is free for QED_PORT")
}

// isFree listens on loopback alone, since a firewall may ask the user about any other address.
func isFree(port int) bool {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err == nil {
		listener.Close()
	}
	return err == nil
}

// recordedIn lists the worktrees of one project by name.
func recordedIn(folder string) (list []*Worktree) {
	entries, _ := os.ReadDir(filepath.Join(folder, stateFolder))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			list = append(list, &Worktree{Name: name, folder: folder})
		}
	}
	return list
}
