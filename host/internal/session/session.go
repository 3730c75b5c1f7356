// Package session owns a conversation's state and runs the effects that the Goal asks for.
// A front end submits text, reads events and answers questions; the session never knows which one it has.
package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/mcp"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// Options say which session to open, and with what.
type Options struct {
	Settings *settings.Settings
	// Reload reads the settings again, once the workspace has been trusted.
	Reload func() (*settings.Settings, error)
	Pool   *plugins.Pool
	// Continue opens the workspace's latest session, and Resume a given one.
	Continue bool
	Resume   string
	// ReadOnly opens a session that another process may be writing. See [ReadsOnly].
	ReadOnly bool
	UI       UI
	// Secret, like the providers' keys, is kept out of the journal and of what commands print.
	Secret string
	// MCPServers come from an editor, and need no approval. They replace the settings' servers of the same names.
	MCPServers map[string]settings.MCPServer
}

// A Session is safe for concurrent use.
type Session struct {
	options Options
	config  atomic.Pointer[config]
	shell   *tool.Shell
	// userShell runs !CMD, which no sandbox confines.
	userShell *tool.Shell
	// tools are those that need nothing of the job that calls them.
	tools  []tool.Tool
	events *stream
	recap  recap
	// serversRaised are the unapproved MCP servers that the user has heard of. It belongs to the running job.
	serversRaised []string
	servers       *mcp.Servers
	// dialog lets one question at a time reach the user.
	dialog  chan struct{}
	workers sync.WaitGroup

	// mu guards the rest. It is never held while waiting for a model, a command or a person.
	mu       sync.Mutex
	journal  *journal.Journal
	state    goal.State
	evidence evidence.Index
	// history changes only in the job that is running, which may therefore read it without mu.
	history agent.History
	// inbox holds input that has not been looked at, and tasks what waits for a job: state.Queued of them.
	inbox []Input
	tasks []task
	// stopReading is set while a goroutine works through the inbox.
	stopReading context.CancelFunc
	// stopAsking ends the question, if any, that the input being read has put to the user.
	stopAsking context.CancelFunc
	// job is the newest job, until it has exited.
	job *job
	// attachment is piped input for the next automatic turn.
	attachment string
	// goalInHistory means that the model may think a Goal unfinished, having heard nothing of its end.
	goalInHistory bool
	// baseline is the latest Goal's, or nil. fingerprint is the workspace at the last look, and like history belongs to the running job.
	baseline    *baseline
	fingerprint string
	// goalChanges counts the stored changes of the Goal.
	goalChanges int
	// unsettled is the end of the last command, until files are sure to be stamped later than that.
	unsettled time.Time
	// jobsMentioned is how many background jobs the user was last told of.
	jobsMentioned int
	// made holds the calls of the Goal's earlier turns.
	made   map[callKey]bool
	usage  provider.Usage
	turns  int
	closed bool
}

// Open starts a session or restores one. Nothing runs until Submit or Wake.
func Open(o Options) (*Session, error) {
	s := &Session{options: o, dialog: make(chan struct{}, 1), made: map[callKey]bool{}}
	c, notices, err := newConfig(o.Settings, o.Pool)
	if err == nil && !o.ReadOnly {
		err = c.enter(c.policy.Mode)
	}
	if err != nil {
		return nil, err
	}
	s.config.Store(c)
	if err := s.restore(); err != nil {
		return nil, err
	}
	s.evidence.Read = s.journal.Read
	s.journal.Hide(o.Secret)
	for _, p := range c.Providers {
		s.journal.Hide(os.Getenv(p.APIKeyEnv))
		s.journal.Hide(p.Env[p.APIKeyEnv])
	}
	s.shell = &tool.Shell{Workspace: c.Workspace, MaxOutput: s.maxOutput, Timeout: s.pinnedTimeout, Wrap: s.confine, ExtraEnv: s.commandEnv}
	s.userShell = &tool.Shell{Workspace: c.Workspace, MaxOutput: s.maxOutput}
	s.tools = append(tool.Files(tool.FileOptions{Workspace: c.Workspace, MaxOutput: s.maxOutput, Hidden: s.hidden}), s.shell.Tools()...)
	s.events = newStream()
	s.notify(notices...)
	s.openServers()
	return s, nil
}

func (s *Session) restore() (err error) {
	var id string
	o := s.options
	home, workspace := o.Settings.Home, o.Settings.Workspace
	switch {
	case o.Resume != "":
		id, err = journal.Find(home, o.Resume)
	case o.Continue:
		id, err = journal.Latest(home, workspace)
	default:
		s.journal = journal.New(home, workspace)
		return nil
	}
	if err != nil {
		return err
	}
	var g *goal.Goal
	s.journal, err = journal.Open(home, id, o.ReadOnly, func(r *journal.Record) {
		g, s.recap = r.After(g), s.recap.after(r)
		s.apply(r)
		if r.Baseline != nil {
			s.baseline = s.readBaseline(r)
		}
	})
	if err != nil {
		return err
	}
	s.state = goal.Restored(g)
	// A session follows its project if that has moved, but its checks must never run in another one.
	if _, gone := os.Stat(s.journal.Workspace); s.journal.Workspace != workspace && gone == nil {
		return errors.Join(refuse("session %s belongs to %s; resume it from there", id, s.journal.Workspace), s.journal.Close())
	}
	return nil
}

// Events returns the ordered, lossless stream of what happens. It must be received from until Close closes it.
func (s *Session) Events() <-chan Event { return s.events.out }

func (s *Session) notify(texts ...string) {
	for _, text := range texts {
		s.events.emit(Notice{text})
	}
}

// Goal returns the Goal as it is now, or nil.
func (s *Session) Goal() *goal.Goal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.At(now())
}

// now has no monotonic reading, which would stand still while the machine sleeps.
func now() time.Time { return time.Now().Round(0) }

// Info describes a session.
type Info struct {
	ID, Workspace string
	// Model is empty if none is set.
	Model   string
	Mode    permit.Mode
	Tools   []string
	Trusted bool
	// Usage and Turns count from when the session was opened.
	Usage provider.Usage
	Turns int
}

// Info describes the session as it is now.
func (s *Session) Info() Info {
	c := s.config.Load()
	info := Info{Workspace: c.Workspace, Mode: c.policy.Mode, Trusted: c.Trusted}
	if c.model.Name != "" {
		info.Model = c.model.String()
	}
	for _, t := range s.toolsFor(&job{Job: goal.Job{Kind: goal.UserTurn}}) {
		info.Tools = append(info.Tools, t.Name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	info.ID, info.Usage, info.Turns = s.journal.ID, s.usage, s.turns
	return info
}

// Close stops all work, pausing a running Goal, and gives the session up.
func (s *Session) Close() {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return
	}
	s.closed = true
	s.interrupt(goal.Pause{Kind: goal.Interrupted, Reason: "qed was closed."})
	s.mu.Unlock()

	s.workers.Wait()
	s.servers.Close()
	s.shell.Close()
	s.userShell.Close()
	if err := errors.Join(s.journal.Sync(), s.journal.Close()); err != nil {
		s.events.emit(Failed{Err: err})
	}
	s.events.close()
}

// A refusal is an error in what the user asked for.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// IsUsage reports whether err is the user's to put right, rather than something that broke.
func IsUsage(err error) bool {
	return errors.As(err, new(refusal)) || errors.Is(err, journal.ErrNotFound) || errors.Is(err, journal.ErrBusy)
}

func (s *Session) fail(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		s.events.emit(Failed{Err: err, Usage: IsUsage(err)})
	}
}
