package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workdir"
)

const (
	// replyTime is how long a call that waits for no work may take. After it the session is given up for lost.
	replyTime = 10 * time.Second
	// peekTime is enough for a session on a busy machine. A suspended one never answers, and costs a listing this long.
	peekTime = time.Second
)

// ErrNotListening means that no process serves the session, or that it is closing.
var ErrNotListening = errors.New("the session is not running")

var errLost = errors.New("the session has ended, or does not answer")

func greet(home, id string, patience time.Duration) (c connection, g greeting, err error) {
	err = withAddress(socketPath(home, id), func(address string) (err error) {
		c.Conn, err = net.DialTimeout("unix", address, patience)
		return err
	})
	// A recent kernel keeps a command in the sandbox from the socket itself.
	if errors.Is(err, os.ErrPermission) {
		return c, g, refusal.New("%s (%w)", notTheUser, err)
	}
	if err != nil {
		return c, g, ErrNotListening
	}
	c.in = json.NewDecoder(c.Conn)
	_ = c.SetReadDeadline(time.Now().Add(patience)) // Decode reports a closed connection.
	if err = c.in.Decode(&g); errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("session %s does not answer; its process may be suspended", id)
	} else if err != nil {
		err = ErrNotListening
	}
	if err != nil {
		c.Close()
	}
	return c, g, err
}

// Peek returns the state of a session, or nothing if it does not tell at once. It needs no right to drive it.
func Peek(home, id string) State {
	c, g, err := greet(home, id, peekTime)
	if err == nil {
		c.Close()
	}
	return g.State
}

// MayDrive refuses a process that one of the model's commands started. Outside the sandbox such a command has all
// of the user's rights and could hide where it comes from, so this stops only what is done openly.
func MayDrive() error {
	if os.Getenv(workdir.CommandMark) != "" {
		return refusal.New("a command that the model runs may not drive a session")
	}
	return nil
}

// A Client is a session in another process. Closing it leaves the session running.
type Client struct {
	conn   connection
	events <-chan event.Event
	status atomic.Pointer[status]
	// lost is closed once nothing more will come.
	lost chan struct{}

	mu          sync.Mutex
	lastRequest int
	replies     map[int]chan message
}

// Dial connects to a running session.
func Dial(home, id string, hello Hello) (*Client, error) {
	if err := MayDrive(); err != nil {
		return nil, err
	}
	conn, g, err := greet(home, id, helloTime)
	if err != nil {
		return nil, err
	}
	first, err := introduce(conn, home, g, hello)
	if err != nil {
		conn.Close()
		return nil, err
	}
	c := &Client{conn: conn, lost: make(chan struct{}), replies: map[int]chan message{}}
	reader, events := event.NewReader(context.Background(), nil)
	c.events = events
	c.take(first, reader)
	go c.read(reader)
	return c, nil
}

// introduce returns the session's first news.
func introduce(conn connection, home string, g greeting, hello Hello) (first message, err error) {
	if g.Version != version {
		return first, refusal.New("the session runs a qed that speaks protocol %d, and this one speaks %d; use that qed", g.Version, version)
	}
	proof := proofPath(home, filepath.Base(g.Proof))
	if err := os.WriteFile(proof, nil, 0o600); err != nil {
		return first, refusal.New("%s (%w)", notTheUser, err)
	}
	defer os.Remove(proof)
	if conn.send(hello) != nil || conn.in.Decode(&first) != nil {
		return first, ErrNotListening
	}
	if first.Failure != nil {
		return first, first.Failure.Err()
	}
	return first, conn.SetReadDeadline(time.Time{})
}

// read ends when the connection does, and with it the events.
func (c *Client) read(reader *event.Reader) {
	defer reader.End()
	defer close(c.lost)
	for {
		var m message
		if c.conn.in.Decode(&m) != nil {
			return
		}
		c.take(m, reader)
	}
}

func (c *Client) take(m message, reader *event.Reader) {
	if m.Status != nil {
		c.status.Store(m.Status)
	}
	reader.Send(m.Events...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply := c.replies[m.Reply]; reply != nil {
		reply <- m
		delete(c.replies, m.Reply)
	}
}

func (c *Client) call(ctx context.Context, r request) (message, error) {
	reply := make(chan message, 1)
	c.mu.Lock()
	c.lastRequest++
	r.ID = c.lastRequest
	c.replies[r.ID] = reply
	c.mu.Unlock()
	if c.conn.send(r) != nil {
		return message{}, errLost
	}
	var m message
	select {
	case m = <-reply:
	case <-c.lost:
		// The reply may have come just before the end.
		if len(reply) == 0 {
			return m, errLost
		}
		m = <-reply
	case <-ctx.Done():
		return m, ctx.Err()
	}
	if m.Failure != nil {
		return m, m.Failure.Err()
	}
	return m, nil
}

// quickCall hangs up on a session that does not answer, so that the front end sees its events end.
func (c *Client) quickCall(r request) (message, error) {
	impatience := time.AfterFunc(replyTime, c.Close)
	defer impatience.Stop()
	return c.call(context.Background(), r)
}

// Submit returns zero if the session is lost.
func (c *Client) Submit(in event.Input) event.InputID {
	reply, _ := c.quickCall(request{Op: "submit", Input: &in})
	return reply.Input
}

// Answer settles the open dialog.
func (c *Client) Answer(a event.Answer) error {
	_, err := c.quickCall(request{Op: "answer", Answer: &a})
	return err
}

// Interrupt stops the session's work.
func (c *Client) Interrupt(kind goal.PauseKind, reason string) {
	_, _ = c.quickCall(request{Op: "interrupt", Pause: &goal.Pause{Kind: kind, Reason: reason}}) // A lost session ends the events.
}

// Wake shows the Goal, and lets a restored one go on.
func (c *Client) Wake() { _, _ = c.quickCall(request{Op: "wake"}) }

// Commands lists the slash commands.
func (c *Client) Commands() []event.Command {
	reply, _ := c.quickCall(request{Op: "commands"})
	return reply.Commands
}

// Report returns the Goal's receipt.
func (c *Client) Report(ctx context.Context) (string, error) {
	reply, err := c.call(ctx, request{Op: "report"})
	return reply.Text, err
}

// Diff returns the Goal's patch.
func (c *Client) Diff(ctx context.Context) (string, error) {
	reply, err := c.call(ctx, request{Op: "diff"})
	return reply.Text, err
}

// Events end when the session does, or the client is closed.
func (c *Client) Events() <-chan event.Event { return c.events }

// Info is as of the latest news.
func (c *Client) Info() event.Info { return c.status.Load().Info }

// Goal is as of the latest news.
func (c *Client) Goal() *goal.Goal { return c.status.Load().Goal }

// Close hangs up. The events that had come are still delivered.
func (c *Client) Close() {
	c.conn.Close()
	<-c.lost
}

// Leave is Close for one who does not want those events.
func (c *Client) Leave() {
	c.Close()
	// Draining them ends the goroutine that delivers them.
	for range c.events {
	}
}
