// Package mcp connects to Model Context Protocol servers and offers their tools as our own.
// It asks nobody's permission: it starts the servers that it is given, and a call only says what it would do.
package mcp

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/shell"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/settings"
)

// Limits say how long a server may take.
type Limits struct {
	// Wait is how long after a server's launch Await still waits for it.
	Wait time.Duration
	// Start includes listing the tools.
	Start time.Duration
	Call  time.Duration
}

// Servers are those of one session. Set the exported fields before the first call; all methods may then run at once.
type Servers struct {
	// Dir is where commands run.
	Dir    string
	Limits Limits
	// Withheld names the variables that a command does not inherit.
	Withheld  func() []string
	MaxOutput func() int
	// Notify tells the user of a server that is late or has failed.
	Notify func(text string)

	runner  shell.Runner
	workers sync.WaitGroup

	// mu also guards what changes in each server.
	mu     sync.Mutex
	byName map[string]*server
	// prefixes only grows, so that a permission rule never comes to mean another server.
	prefixes aliases
	closed   bool
}

// Use makes these the servers, and returns at once. One whose entry has not changed runs on.
func (s *Servers) Use(entries map[string]settings.MCPServer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	for name, v := range s.byName {
		if !reflect.DeepEqual(v.entry, entries[name]) {
			v.stop()
			delete(s.byName, name)
		}
	}
	if s.byName == nil {
		s.byName, s.prefixes = map[string]*server{}, aliases{}
	}
	s.prefixes.add(slices.Collect(maps.Keys(entries)), maxServerName, serverWord)
	for name, entry := range entries {
		if s.byName[name] == nil {
			s.launch(name, entry)
		}
	}
}

// Restart starts a server afresh, if it is one of those in use.
func (s *Servers) Restart(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.byName[name]
	if v != nil && !s.closed {
		v.stop()
		s.launch(name, v.entry)
	}
}

// sorted needs s.mu.
func (s *Servers) sorted() (all []*server) {
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		all = append(all, s.byName[name])
	}
	return all
}

// Await gives the servers that are starting what is left of their Wait, and lists again the tools that have changed.
func (s *Servers) Await(ctx context.Context) {
	s.mu.Lock()
	all := s.sorted()
	s.mu.Unlock()
	var wg sync.WaitGroup
	for _, v := range all {
		wg.Go(func() { v.await(ctx) })
	}
	wg.Wait()
}

// Tools are in the order of their servers' names and then their own. A server that has died keeps its tools.
func (s *Servers) Tools() (tools []tool.Tool) {
	for _, status := range s.Statuses() {
		tools = append(tools, status.Tools...)
	}
	return tools
}

// A Status is how a server is doing.
type Status struct {
	Name, State string
	Tools       []tool.Tool
}

// Statuses are in the order of their names.
func (s *Servers) Statuses() (all []Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.sorted() {
		all = append(all, Status{v.name, v.state(), v.tools})
	}
	return all
}

// Close stops the servers and waits for them. No call may be under way.
func (s *Servers) Close() {
	s.mu.Lock()
	s.closed = true
	for _, v := range s.byName {
		v.stop()
	}
	s.mu.Unlock()
	s.workers.Wait()
	s.runner.Close()
}
